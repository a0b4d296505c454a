/* Writes a model's own file with some weights replaced. It is copied field by field, and only the
 * messages that lead to a tensor or to a declared size are opened, so whatever Plait does not know
 * comes through as it was. */
#include <string.h>

#include "plugins/onnx/changes.h"
#include "sdk/base/graph.h"

/* As in the parser. Functions and unknown attributes have not been through it. */
enum { DEEPEST = 110 };

typedef struct {
    const plait_source *source;
    const plait_new_weight *weights;
} request;

typedef struct {
    writer *writer;
    reader reader; /* for external data */
    changes changes;
} rewriting;

/* The message that is being copied, and what is known on the way down to it. */
typedef struct {
    rewriting *all;
    int32_t depth;
    message out;
    const plait_tensor *tensor; /* what replaces the value of this Constant node */
    const plait_type *type;     /* what a declaration is to say */
    const plait_node *twin;     /* this node, in the graph */
    int32_t position;           /* of a size in its shape, or an input in its node */
} copier;

static plait_status keep(copier *c, const field *f) {
    put_field(&c->out, f);
    return PLAIT_OK;
}

static copier inside(const copier *c) {
    return (copier){.all = c->all, .depth = c->depth + 1, .out = {c->out.arena}, .type = c->type};
}

static plait_status copy_with(copier *c, const field *f, field_visitor visit, copier inner) {
    if (inner.depth > DEEPEST)
        return PLAIT_FAIL("its graphs are nested too deeply");
    PLAIT_TRY(visit_fields(f->bytes, visit, &inner));
    put_message(&c->out, f->number, &inner.out);
    return PLAIT_OK;
}

static plait_status copy(copier *c, const field *f, field_visitor visit) {
    return copy_with(c, f, visit, inside(c));
}

static plait_status note_field(void *context, const field *f) {
    field *sought = context;
    if (f->number == sought->number && !sought->bytes.length)
        *sought = *f;
    return PLAIT_OK;
}

/* The first field of that number, or an empty one. Damage is reported when the message is copied.
 */
static field field_of(span proto, uint32_t number) {
    field sought = {number, .bytes = {(const uint8_t *)"", 0}};
    visit_fields(proto, note_field, &sought);
    return sought;
}

static bool spells(span text, const char *word) {
    return text.length == strlen(word) && memcmp(text.at, word, text.length) == 0;
}

/* ---- Tensors */

/* The fields before the name and those after it, up to the doc string, are sizes and data. */
static plait_status label_field(void *context, const field *f) {
    bool is_label = f->number == TENSOR_NAME || f->number == TENSOR_DOC_STRING ||
                    f->number > TENSOR_DATA_LOCATION;
    return is_label ? keep(context, f) : PLAIT_OK;
}

static plait_status check_replacement(rewriting *all, const tensor_proto *old,
                                      const plait_tensor *tensor) {
    if (old->dtype != tensor->dtype)
        return PLAIT_FAIL("it is %s, and cannot become %s", plait_dtype_name(old->dtype),
                          plait_dtype_name(tensor->dtype));
    all->changes.resizes |= old->dims.count != tensor->rank;
    for (int32_t axis = 0; axis < PLAIT_MIN(old->dims.count, tensor->rank); axis++)
        all->changes.resizes |= old->dims.at[axis] != tensor->dims[axis];
    return PLAIT_OK;
}

/* External data comes inside. So, in a model that is too large, does the raw data that then goes
 * beside it. */
static plait_status copy_tensor(copier *c, const field *f, const plait_tensor *tensor) {
    rewriting *all = c->all;
    tensor_proto *old;
    plait_tensor moved;
    PLAIT_TRY(parse_tensor_message(c->out.arena, f->bytes, &old));
    bool moves = old->is_external || (all->writer->weights_go_beside && old->raw.length > 0);
    if (!tensor && !moves)
        return keep(c, f);
    if ((tensor ? check_replacement(all, old, tensor)
                : read_tensor(&all->reader, old, &moved, &(int32_t){0})) != PLAIT_OK)
        return PLAIT_FAIL_IN("the weight '%s'", old->name);
    copier inner = inside(c);
    put_tensor(all->writer, &inner.out, tensor ? tensor : &moved);
    return copy_with(c, f, label_field, inner);
}

static plait_status sparse_field(void *context, const field *f) {
    return f->number <= SPARSE_INDICES ? copy_tensor(context, f, NULL) : keep(context, f);
}

/* ---- Declared sizes */

static plait_status dim_field(void *context, const field *f) {
    copier *c = context;
    plait_dim size = c->type->dims[c->position];
    if (f->number != DIM_VALUE || (int64_t)f->bits < 0 || !plait_dim_is_number(size))
        return keep(c, f);
    put_int(&c->out, DIM_VALUE, size);
    return PLAIT_OK;
}

static plait_status shape_field(void *context, const field *f) {
    copier *c = context;
    if (f->number != SHAPE_DIM || c->position >= c->type->rank)
        return keep(c, f);
    copier inner = inside(c);
    inner.position = c->position++;
    return copy_with(c, f, dim_field, inner);
}

static plait_status tensor_type_field(void *context, const field *f) {
    return f->number == TENSOR_TYPE_SHAPE ? copy(context, f, shape_field) : keep(context, f);
}

static plait_status type_field(void *context, const field *f) {
    return f->number == TYPE_TENSOR ? copy(context, f, tensor_type_field) : keep(context, f);
}

static plait_status value_field(void *context, const field *f) {
    return f->number == VALUE_TYPE ? copy(context, f, type_field) : keep(context, f);
}

/* A note on an inner value that the graph does not know may have become false, so it is dropped. */
static plait_status copy_declaration(copier *c, const field *f) {
    if (!c->all->changes.resizes)
        return keep(c, f);
    span name = field_of(f->bytes, VALUE_NAME).bytes;
    copier inner = inside(c);
    inner.type = plait_map_get(&c->all->changes.types, name.at, name.length);
    if (inner.type && inner.type->rank >= 0)
        return copy_with(c, f, value_field, inner);
    return f->number == GRAPH_VALUE_INFO ? PLAIT_OK : keep(c, f);
}

/* ---- Nodes and graphs */

static plait_status graph_field(void *context, const field *f);

static plait_status attribute_field(void *context, const field *f) {
    copier *c = context;
    switch (f->number) {
    case ATTRIBUTE_T:
        return copy_tensor(c, f, c->tensor);
    case ATTRIBUTE_G:
        return copy(c, f, graph_field);
    case ATTRIBUTE_SPARSE_TENSOR:
        return copy(c, f, sparse_field);
    default:
        return keep(c, f);
    }
}

/* For a Constant that held its numbers in another way, such as value_floats. */
static plait_status put_value_attribute(copier *c) {
    message attribute = {c->out.arena};
    message tensor = {c->out.arena};
    put_tensor(c->all->writer, &tensor, c->tensor);
    put_string(&attribute, ATTRIBUTE_NAME, "value");
    put_message(&attribute, ATTRIBUTE_T, &tensor);
    put_int(&attribute, ATTRIBUTE_TYPE, HOLDS_TENSOR);
    put_message(&c->out, NODE_ATTRIBUTE, &attribute);
    c->all->changes.resizes = true; /* for all that is known */
    return PLAIT_OK;
}

static plait_status node_field(void *context, const field *f) {
    copier *c = context;
    const char *parted =
        f->number == NODE_INPUT ? parted_input(&c->all->changes, c->twin, c->position++) : NULL;
    if (parted) {
        put_string(&c->out, NODE_INPUT, parted);
        return PLAIT_OK;
    }
    if (f->number != NODE_ATTRIBUTE)
        return keep(c, f);
    if (c->tensor && field_of(f->bytes, ATTRIBUTE_TYPE).bits != HOLDS_TENSOR)
        return put_value_attribute(c);
    copier inner = inside(c);
    inner.tensor = c->tensor;
    return copy_with(c, f, attribute_field, inner);
}

static plait_status copy_node(copier *c, const field *f) {
    changes *todo = &c->all->changes;
    span op = field_of(f->bytes, NODE_OP_TYPE).bytes;
    span result = field_of(f->bytes, NODE_OUTPUT).bytes;
    bool is_identity = spells(op, "Identity");
    replacement *r = is_identity || spells(op, "Constant") ? claim(todo, result) : NULL;
    if (r && is_identity) {
        r->is_added = todo->resizes = true;
        return PLAIT_OK;
    }
    const plait_node *twin = plait_map_get(&todo->nodes, result.at, result.length);
    copier inner = inside(c);
    inner.tensor = r ? r->weight->tensor : NULL;
    inner.twin = twin && spells(op, host->node_op(twin)->name) ? twin : NULL;
    return copy_with(c, f, node_field, inner);
}

static plait_status copy_initializer(copier *c, const field *f) {
    const replacement *r = claim(&c->all->changes, field_of(f->bytes, TENSOR_NAME).bytes);
    return copy_tensor(c, f, r ? r->weight->tensor : NULL);
}

static plait_status graph_field(void *context, const field *f) {
    copier *c = context;
    switch (f->number) {
    case GRAPH_NODE:
        return copy_node(c, f);
    case GRAPH_INITIALIZER:
        return copy_initializer(c, f);
    case GRAPH_SPARSE_INITIALIZER:
        return copy(c, f, sparse_field);
    case GRAPH_INPUT:
    case GRAPH_OUTPUT:
    case GRAPH_VALUE_INFO:
        return copy_declaration(c, f);
    default:
        return keep(c, f);
    }
}

static plait_status function_field(void *context, const field *f) {
    return f->number == FUNCTION_NODE ? copy(context, f, node_field) : keep(context, f);
}

/* ---- The whole */

static plait_status copy_main_graph(copier *c, const field *f) {
    const changes *todo = &c->all->changes;
    copier graph = inside(c);
    PLAIT_TRY(visit_fields(f->bytes, graph_field, &graph));
    for (int32_t i = 0; i < todo->replacements.count; i++) {
        const replacement *r = &todo->replacements.at[i];
        if (r->is_added)
            put_initializer(c->all->writer, &graph.out, r->weight->name, r->weight->tensor);
    }
    put_message(&c->out, MODEL_GRAPH, &graph.out);
    return PLAIT_OK;
}

/* Until version 4, every initializer had to be an input too. */
static plait_status copy_ir_version(copier *c, const field *f) {
    const changes *todo = &c->all->changes;
    int64_t version = (int64_t)f->bits;
    for (int32_t i = 0; i < todo->replacements.count; i++)
        if (todo->replacements.at[i].is_added)
            version = PLAIT_MAX(version, 4);
    put_int(&c->out, MODEL_IR_VERSION, version);
    return PLAIT_OK;
}

static plait_status model_field(void *context, const field *f) {
    switch (f->number) {
    case MODEL_IR_VERSION:
        return copy_ir_version(context, f);
    case MODEL_GRAPH:
        return copy_main_graph(context, f);
    case MODEL_FUNCTION:
        return copy(context, f, function_field);
    default:
        return keep(context, f);
    }
}

static plait_status copy_model(rewriting *all, const plait_source *source, message *model) {
    copier c = {.all = all, .out = {all->writer->arena}};
    all->writer->beside = c.out;
    PLAIT_TRY(visit_fields((span){source->bytes, source->length}, model_field, &c));
    *model = c.out;
    return PLAIT_OK;
}

/* Fields come in any order, so the first copy only finds out what the file holds. */
static plait_status encode_source(writer *w, const void *arg, message *model) {
    const request *asked = arg;
    rewriting all = {.writer = w,
                     .reader = {.state = w->call->plugin,
                                .arena = w->arena,
                                .model = w->call->graph,
                                .path = asked->source->path}};
    PLAIT_TRY(list_changes(w->arena, w->call->graph, asked->weights, &all.changes));
    PLAIT_TRY(copy_model(&all, asked->source, model));
    end_survey(&all.changes);
    PLAIT_TRY(copy_model(&all, asked->source, model));
    return check_changes(&all.changes);
}

plait_status write_source(const plait_write_call *call, const plait_source *source,
                          const plait_new_weight *weights) {
    return write_model(call, encode_source, &(request){source, weights});
}
