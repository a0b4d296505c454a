#include "tools/bisect/slice.h"

#include <inttypes.h>
#include <string.h>

#include "tools/bisect/copier.h"
#include "tools/open.h"

/* What is known of a value of the whole model. */
typedef struct {
    const plait_tensor *tensor; /* the reference's */
    int32_t last_read; /* the place of the last node that reads it; INT32_MAX for an output */
    bool is_fed;       /* it depends on an input's numbers */
    bool is_variable;  /* or on those of something that gradients are taken by */
} facts;

struct plait_slicer {
    plait_arena arena;
    plait_model *model;
    plait_results values; /* as outputs, after the model's own */
    int32_t n_outputs;
    PLAIT_ARRAY(plait_node *) nodes;
    facts *facts; /* by value_index */
    bool trains;
};

static facts *facts_of(const plait_slicer *s, const plait_value *value) {
    return &s->facts[host->value_index(value)];
}

/* ---- The whole model */

static plait_status expose_all(void *arg, plait_graph *graph) {
    ((plait_slicer *)arg)->n_outputs = host->graph_output_count(graph);
    for (int32_t i = 0; i < host->graph_input_count(graph); i++)
        host->graph_add_output(graph, "", host->graph_input(graph, i), NULL);
    PLAIT_EACH_NODE (node, graph)
        for (int32_t i = 0; i < host->node_output_count(node); i++)
            host->graph_add_output(graph, "", host->node_output(node, i), NULL);
    return host->graph_status(graph);
}

static void trace_node(plait_slicer *s, const plait_node *node, const plait_words *variables) {
    bool is_fed = false, is_variable = false;
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        if (!input)
            continue;
        facts *read = facts_of(s, input);
        read->last_read = s->nodes.count;
        if (!host->value_producer(input, NULL)) {
            read->is_fed = !plait_is_constant(input);
            read->is_variable = plait_find_word(variables, host->value_name(input)) >= 0;
        }
        is_fed |= read->is_fed;
        is_variable |= read->is_variable;
    }
    bool reads_numbers = !(host->node_op(node)->flags & PLAIT_OP_SHAPE_ONLY);
    for (int32_t i = 0; i < host->node_output_count(node); i++) {
        facts *made = facts_of(s, host->node_output(node, i));
        made->is_fed = is_fed && reads_numbers;
        made->is_variable =
            is_variable && reads_numbers && plait_is_float(plait_output_type(node, i)->dtype);
    }
}

static plait_status survey(plait_slicer *s, const plait_words *variables) {
    plait_graph *graph = plait_model_graph(s->model);
    if (!(s->facts = PLAIT_NEW(&s->arena, facts, host->graph_value_limit(graph))))
        return PLAIT_FAILED;
    PLAIT_EACH_NODE (node, graph) {
        trace_node(s, node, variables);
        PLAIT_TRY(PLAIT_PUSH(&s->arena, s->nodes, node));
    }
    for (int32_t i = 0; i < host->graph_output_count(graph); i++) {
        facts *output = facts_of(s, host->graph_output(graph, i));
        output->tensor = &s->values.outputs.at[i].tensor;
        output->last_read = i < s->n_outputs ? INT32_MAX : output->last_read;
    }
    return PLAIT_OK;
}

plait_slicer *plait_slicer_create(const plait_subject *subject, const plait_config *reference,
                                  const plait_words *variables) {
    plait_slicer *s = host->allocate(sizeof *s);
    if (!s)
        return NULL;
    *s = (plait_slicer){.trains = variables->count > 0};
    plait_config config = *reference;
    config.edit = expose_all;
    config.edit_arg = s;
    if ((s->model = plait_open_model(subject->path, &config)) &&
        plait_results_compute(&s->values, s->model, subject->inputs) == PLAIT_OK &&
        survey(s, variables) == PLAIT_OK)
        return s;
    plait_slicer_free(s);
    return NULL;
}

void plait_slicer_free(plait_slicer *slicer) {
    if (!slicer)
        return;
    plait_results_free(&slicer->values);
    plait_model_free(slicer->model);
    plait_arena_free(&slicer->arena);
    host->free(slicer);
}

int32_t plait_slicer_node_count(const plait_slicer *slicer) {
    return slicer->nodes.count;
}

int32_t plait_slicer_find_node(const plait_slicer *slicer, const char *name) {
    for (int32_t i = 0; *name && i < slicer->nodes.count; i++)
        if (strcmp(host->node_name(slicer->nodes.at[i]), name) == 0)
            return i;
    return -1;
}

/* ---- Building a slice */

typedef struct {
    plait_arena *arena;
    const plait_slicer *slicer;
    plait_slice *slice;
    PLAIT_ARRAY(const plait_node *) nodes; /* the last first */
    PLAIT_ARRAY(const plait_value *) leaves;
} recipe;

/* Values that an operator's upgrade made have no name. */
static const char *lasting_name(plait_arena *arena, const plait_value *value) {
    const char *name = host->value_name(value);
    return *name ? name : plait_format(arena, "unnamed_%d", host->value_index(value));
}

/* What depends only on constants and shapes is a constant, as it would be after folding. */
static bool becomes_input(const plait_slicer *s, const plait_value *leaf) {
    return !plait_is_constant(leaf) &&
           (facts_of(s, leaf)->is_fed || facts_of(s, leaf)->is_variable);
}

/* Sizes that were open stay so, since passes treat them differently. */
static plait_type input_type(const plait_slicer *s, plait_graph *graph, const plait_value *leaf) {
    const plait_type *known = host->value_type(leaf);
    plait_type type =
        known->kind == PLAIT_TENSOR ? plait_type_of(facts_of(s, leaf)->tensor) : *known;
    for (int32_t axis = 0; axis < type.rank; axis++) {
        plait_dim dim = known->rank < 0 ? PLAIT_DIM_UNKNOWN : known->dims[axis];
        const char *given = plait_model_dim_name(s->model, dim);
        plait_text made = {""};
        plait_text_add(&made, "size_%" PRId64, dim - PLAIT_DIM_UNKNOWN);
        if (!plait_dim_is_number(dim))
            type.dims[axis] = host->dim_symbol(graph, given                      ? given
                                                      : dim == PLAIT_DIM_UNKNOWN ? NULL
                                                                                 : made.text);
    }
    return type;
}

static plait_status add_leaf(plait_copier *c, const plait_slicer *s, const plait_value *leaf) {
    const char *name = lasting_name(c->arena, leaf);
    plait_value **image = &c->images[host->value_index(leaf)];
    if (name && becomes_input(s, leaf)) {
        plait_type type = input_type(s, c->graph, leaf);
        *image = host->graph_add_input(c->graph, name, &type);
    } else if (name) {
        *image = plait_borrow_constant(c->graph, name,
                                       plait_is_constant(leaf) ? host->value_constant(leaf)
                                                               : facts_of(s, leaf)->tensor);
    }
    return *image ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status build(void *arg, plait_graph *graph) {
    PLAIT_SCOPED_ARENA(arena);
    const recipe *r = arg;
    plait_copier c;
    PLAIT_TRY(plait_copier_start(&c, &arena, graph, plait_model_graph(r->slicer->model)));
    for (int32_t i = 0; i < r->leaves.count; i++)
        PLAIT_TRY(add_leaf(&c, r->slicer, r->leaves.at[i]));
    for (int32_t i = r->nodes.count - 1; i >= 0; i--)
        PLAIT_TRY(plait_copy_node(&c, r->nodes.at[i]));
    for (int32_t i = 0; i < r->slice->outputs.count; i++) {
        const plait_value *output = r->slice->outputs.at[i];
        const char *name = lasting_name(&arena, output);
        PLAIT_TRY(name ? host->graph_add_output(graph, name, plait_copy_of(&c, output), NULL)
                       : PLAIT_FAILED);
    }
    return PLAIT_OK;
}

/* ---- Choosing what is in it */

static plait_status choose_outputs(recipe *r, plait_cut cut) {
    const plait_slicer *s = r->slicer;
    if (cut.result)
        return PLAIT_PUSH(r->arena, r->slice->outputs, cut.result);
    for (int32_t place = cut.first; place < cut.end; place++)
        for (int32_t i = 0; i < host->node_output_count(s->nodes.at[place]); i++) {
            const plait_value *value = host->node_output(s->nodes.at[place], i);
            const facts *known = facts_of(s, value);
            if (known->last_read < cut.end || (s->trains && !known->is_variable))
                continue;
            r->slice->outputs.count = s->trains ? 0 : r->slice->outputs.count;
            PLAIT_TRY(PLAIT_PUSH(r->arena, r->slice->outputs, value));
        }
    return r->slice->outputs.count > 0 ? PLAIT_OK : PLAIT_DECLINED;
}

static plait_status choose_nodes(recipe *r, plait_cut cut) {
    enum { UNUSED, NEEDED, COMPUTED };
    const plait_slicer *s = r->slicer;
    plait_graph *graph = plait_model_graph(s->model);
    uint8_t *state = PLAIT_NEW(r->arena, uint8_t, host->graph_value_limit(graph));
    if (!state)
        return PLAIT_FAILED;
    PLAIT_ARRAY(const plait_value *) read = {0};
    for (int32_t i = 0; i < r->slice->outputs.count; i++)
        state[host->value_index(r->slice->outputs.at[i])] = NEEDED;
    for (int32_t place = cut.end - 1; place >= cut.first; place--) {
        const plait_node *node = s->nodes.at[place];
        bool is_needed = false;
        for (int32_t i = 0; i < host->node_output_count(node); i++) {
            uint8_t *output = &state[host->value_index(host->node_output(node, i))];
            is_needed |= *output == NEEDED;
            *output = COMPUTED;
        }
        if (is_needed)
            PLAIT_TRY(PLAIT_PUSH(r->arena, r->nodes, node));
        for (int32_t i = host->node_input_count(node) - 1; is_needed && i >= 0; i--) {
            const plait_value *input = host->node_input(node, i);
            if (!input || state[host->value_index(input)] == NEEDED)
                continue;
            state[host->value_index(input)] = NEEDED;
            PLAIT_TRY(PLAIT_PUSH(r->arena, read, input));
        }
    }
    for (int32_t i = read.count - 1; i >= 0; i--)
        if (state[host->value_index(read.at[i])] == NEEDED)
            PLAIT_TRY(PLAIT_PUSH(r->arena, r->leaves, read.at[i]));
    return state[host->value_index(r->slice->outputs.at[0])] == COMPUTED ? PLAIT_OK
                                                                         : PLAIT_DECLINED;
}

static plait_status list_inputs(recipe *r) {
    plait_slice *slice = r->slice;
    PLAIT_ARRAY(const plait_tensor *) tensors = {0};
    plait_words wrt = {0};
    for (int32_t i = 0; i < r->leaves.count; i++) {
        const facts *known = facts_of(r->slicer, r->leaves.at[i]);
        const char *name = lasting_name(r->arena, r->leaves.at[i]);
        if (!name)
            return PLAIT_FAILED;
        if (host->value_producer(r->leaves.at[i], NULL) &&
            !plait_is_computable(known->tensor->dtype))
            return PLAIT_DECLINED;
        if (known->is_variable)
            PLAIT_TRY(plait_add_word(r->arena, &wrt, name));
        if (!becomes_input(r->slicer, r->leaves.at[i]))
            continue;
        PLAIT_TRY(PLAIT_PUSH(r->arena, tensors, known->tensor));
        PLAIT_TRY(PLAIT_PUSH(r->arena, slice->inputs, (plait_named_tensor){name, *known->tensor}));
    }
    slice->subject =
        (plait_subject){.build = build, .build_arg = r, .wrt = wrt.at, .inputs = tensors.at};
    return PLAIT_OK;
}

plait_status plait_slice_make(plait_arena *arena, const plait_slicer *slicer, plait_cut cut,
                              plait_slice *slice) {
    *slice = (plait_slice){0};
    recipe *r = plait_arena_copy(arena, &(recipe){arena, slicer, slice}, 1, sizeof *r);
    if (!r)
        return PLAIT_FAILED;
    PLAIT_TRY(choose_outputs(r, cut));
    PLAIT_TRY(choose_nodes(r, cut));
    slice->n_nodes = r->nodes.count;
    return list_inputs(r);
}
