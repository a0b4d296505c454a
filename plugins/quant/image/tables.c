/* Pointwise nodes that make bytes from one tensor of bytes and some constants are a table of 256.
 * The operators' plain kernels fill it, so it changes no result. */
#include "plugins/quant/image/forms.h"
#include "plugins/quant/image/image.h"
#include "sdk/op/compose.h"
#include "sdk/op/plain.h"

enum { MOST_VALUES = 32, MOST_INPUTS = 4 };

/* What each value is for each byte of the source. */
typedef struct {
    plait_arena *arena;
    const plait_type *shape;
    plait_value *source;
    struct {
        const plait_value *value;
        plait_tensor tensor;
    } * known;
    int32_t count;
} tabulation;

/* A table that only these nodes read becomes a part of theirs. */
static bool is_private_table(const plait_value *bytes, byte_step *step) {
    return plait_only_user(bytes) && plait_made_by(bytes, "Gather") &&
           read_step(bytes, NULL, &(form_nodes){0}, step);
}

static plait_status read_bytes(tabulation *t, plait_value *value, uint8_t *bytes) {
    byte_step step;
    bool looks_up = is_private_table(value, &step);
    plait_value *source = looks_up ? step.x : value;
    if (t->source && t->source != source)
        return PLAIT_DECLINED;
    t->source = source;
    for (int32_t i = 0; i < TABLE_SIZE; i++)
        bytes[i] = looks_up ? step.table[i] : i;
    return PLAIT_OK;
}

static plait_status evaluate(tabulation *t, plait_value *value, const plait_tensor **result);

static plait_status run_producer(tabulation *t, const plait_value *value, plait_tensor *result) {
    const plait_node *node = host->value_producer(value, NULL);
    if (!node || !host->node_op(node)->expr || host->node_op(node)->flags & PLAIT_OP_IMPURE ||
        host->node_input_count(node) > MOST_INPUTS || host->node_output_count(node) > 1)
        return PLAIT_DECLINED;
    const plait_tensor *inputs[MOST_INPUTS] = {0};
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (host->node_input(node, i))
            PLAIT_TRY(evaluate(t, host->node_input(node, i), &inputs[i]));
    if (host->node_op(node)->run && (!inputs[0] || inputs[0]->rank == 0))
        return PLAIT_DECLINED; /* a plain kernel need not broadcast that one */
    return plait_plain_run(&(plait_run){.size = sizeof(plait_run),
                                        .node = node,
                                        .n_inputs = host->node_input_count(node),
                                        .n_outputs = 1,
                                        .inputs = inputs,
                                        .outputs = &result,
                                        .requests = &(int32_t){PLAIT_WRITE},
                                        .threads = 1});
}

static plait_status read_number(const plait_value *value, plait_tensor *number) {
    if (!plait_is_single(host->value_type(value)))
        return PLAIT_DECLINED;
    const plait_tensor *constant = host->value_constant(value);
    if (constant)
        *number = plait_tensor_make(constant->dtype, 0, NULL, constant->data);
    return constant ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status evaluate(tabulation *t, plait_value *value, const plait_tensor **result) {
    for (int32_t i = 0; i < t->count; i++)
        if (t->known[i].value == value) {
            *result = &t->known[i].tensor;
            return PLAIT_OK;
        }
    const plait_type *type = host->value_type(value);
    if (t->count == MOST_VALUES || !plait_is_computable(type->dtype))
        return PLAIT_DECLINED;
    bool is_result = t->count == 0;
    t->known[t->count].value = value;
    plait_tensor *tensor = &t->known[t->count++].tensor;
    *result = tensor;
    if (plait_is_constant(value))
        return read_number(value, tensor);
    if (!plait_same_shape(type, t->shape))
        return PLAIT_DECLINED;
    *tensor = plait_tensor_make(type->dtype, 1, &(int64_t){TABLE_SIZE},
                                PLAIT_NEW(t->arena, plait_wide, TABLE_SIZE));
    if (!tensor->data)
        return PLAIT_FAILED;
    return plait_is_byte(type->dtype) && !is_result ? read_bytes(t, value, tensor->data)
                                                    : run_producer(t, value, tensor);
}

static bool changes_nothing(const tabulation *t, const plait_tensor *table) {
    for (int32_t i = 0; i < TABLE_SIZE; i++)
        if (((const uint8_t *)table->data)[i] != i)
            return false;
    return table->dtype == dtype_of(t->source);
}

/* A signed byte below 0 counts from the table's end, which is where its bits lead too. */
plait_status tabulate(plait_node *node) {
    if (!plait_is_op(node, "QuantizeLinear") || !plait_is_byte(plait_output_type(node, 0)->dtype))
        return PLAIT_DECLINED;
    PLAIT_SCOPED_ARENA(arena);
    tabulation t = {.arena = &arena, .shape = plait_output_type(node, 0)};
    if (!(t.known = plait_arena_allocate(&arena, MOST_VALUES, sizeof *t.known)))
        return PLAIT_FAILED;
    const plait_tensor *table;
    PLAIT_TRY(evaluate(&t, host->node_output(node, 0), &table));
    if (!t.source || !host->may_rewrite(node, "table"))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *result = t.source;
    if (!changes_nothing(&t, table))
        result = MAKE(Gather, host->graph_add_constant(b.graph, NULL, table, PLAIT_DATA_COPY),
                      plait_cast_to(b, t.source, PLAIT_I32));
    return plait_replace_node(node, &result);
}
