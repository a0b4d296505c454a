/* The graphs that a trainer runs, each an edited copy of its model's. */
#include "sdk/op/gradient.h"
#include "tools/train/edits.h"
#include "tools/train/gradients.h"
#include "tools/train/trainer.h"

/* Drops the model's own outputs, which are the first, and all that only they needed. */
static plait_status drop_outputs(const plait_trainer *trainer, plait_graph *graph) {
    for (int32_t i = plait_model_output_count(trainer->model) - 1; i >= 0; i--)
        PLAIT_TRY(host->graph_remove_output(graph, i));
    PLAIT_EACH_NODE_BACKWARDS (node, graph)
        PLAIT_TRY(plait_prune(node));
    return PLAIT_OK;
}

/* ---- Buffers for each weight */

/* Each list ends with NULL. */
static const char *const *state_names(const plait_training *how) {
    static const char *const adamw[] = {"mean", "square", NULL}, *const sgd[] = {"velocity", NULL};
    return how->optimizer == PLAIT_ADAMW ? adamw : how->momentum != 0 ? sgd : sgd + 1;
}

static plait_status add_buffer(plait_graph *graph, const char *kind, plait_named_tensor like) {
    PLAIT_SCOPED_ARENA(arena);
    const char *name = plait_format(&arena, "%s/%s", kind, like.name);
    if (!name)
        return PLAIT_FAILED;
    plait_value *buffer = plait_add_parameter(graph, name, &like.tensor);
    return buffer ? host->graph_add_output(graph, name, buffer, NULL) : PLAIT_FAILED;
}

static plait_status hold_state(void *arg, plait_graph *graph) {
    const plait_trainer *trainer = arg;
    for (int32_t i = 0; i < trainer->weights.count; i++) {
        plait_named_tensor like = trainer->weights.at[i];
        if (plait_is_half(like.tensor.dtype))
            like.tensor.dtype = PLAIT_F32;
        for (const char *const *kind = state_names(&trainer->how); *kind; kind++)
            PLAIT_TRY(add_buffer(graph, *kind, like));
    }
    return drop_outputs(trainer, graph);
}

static plait_status hold_gradients(void *arg, plait_graph *graph) {
    const plait_trainer *trainer = arg;
    for (int32_t i = 0; i < trainer->weights.count; i++)
        PLAIT_TRY(add_buffer(graph, "gradient", trainer->weights.at[i]));
    return drop_outputs(trainer, graph);
}

plait_status plait_trainer_make_state(plait_trainer *trainer) {
    trainer->state = plait_model_derive(trainer->model, hold_state, trainer);
    return trainer->state ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- The parts of a program */

typedef struct {
    const plait_trainer *trainer;
    plait_program which;
    plait_arena arena;
    plait_graph *graph;
    plait_value *feeds[PLAIT_FEED_COUNT];
    plait_values weights;
    plait_value **gradients; /* of the weights */
    bool *is_lazy;
} draft;

static plait_value *shared_buffer(const draft *d, const plait_model *holder, int32_t index) {
    return host->graph_share_weight(d->graph, host->graph_output(plait_model_graph(holder), index));
}

static bool is_embedding(const plait_value *weight) {
    const plait_node *user = plait_only_user(weight);
    return plait_is_op(user, "Gather") && plait_attr_int(user, "axis") == 0;
}

static plait_status find_weights(draft *d) {
    plait_leaves leaves = {0};
    plait_map by_name = {0};
    PLAIT_TRY(plait_find_leaves(&d->arena, d->graph, &leaves));
    for (int32_t i = 0; i < leaves.count; i++)
        PLAIT_TRY(plait_map_value(&d->arena, &by_name, leaves.at[i].value));
    for (int32_t i = 0; i < d->trainer->weights.count; i++)
        PLAIT_TRY(PLAIT_PUSH(&d->arena, d->weights,
                             plait_value_named(&by_name, d->trainer->weights.at[i].name)));
    d->gradients = PLAIT_NEW(&d->arena, plait_value *, d->weights.count);
    d->is_lazy = PLAIT_NEW(&d->arena, bool, d->weights.count);
    for (int32_t i = 0; d->is_lazy && i < d->weights.count; i++)
        d->is_lazy[i] = d->trainer->how.lazy_embeddings && is_embedding(d->weights.at[i]);
    return d->gradients && d->is_lazy ? PLAIT_OK : PLAIT_FAILED;
}

static void add_feed(draft *d, int32_t feed, const char *name, plait_dtype dtype, int32_t rank) {
    plait_type type = PLAIT_UNKNOWN_TYPE;
    type.dtype = dtype;
    type.rank = rank;
    for (int32_t axis = 0; axis < rank; axis++)
        type.dims[axis] = PLAIT_DIM_UNKNOWN;
    d->feeds[feed] = host->graph_add_input(d->graph, name, &type);
}

static plait_status add_feeds(draft *d) {
    const plait_loss *loss = &d->trainer->loss;
    add_feed(d, PLAIT_FEED_RATE, "learning_rate", d->trainer->precision, 0);
    add_feed(d, PLAIT_FEED_STEP_NUMBER, "step_number", PLAIT_I64, 0);
    if (d->which == PLAIT_PROGRAM_UPDATE)
        return host->graph_status(d->graph);
    add_feed(d, PLAIT_FEED_ADDS, "adds_gradients", PLAIT_BOOL, 0);
    add_feed(d, PLAIT_FEED_SHARE, "rank_share", d->trainer->precision, 0);
    add_feed(d, PLAIT_FEED_FACTORS, "loss_factors", plait_loss_dtype(loss), loss->target.rank);
    if (loss->kind != PLAIT_OUTPUT_IS_LOSS)
        add_feed(d, PLAIT_FEED_TARGET, "target", loss->target.dtype, loss->target.rank);
    return host->graph_status(d->graph);
}

static plait_status add_loss(draft *d) {
    plait_value *accuracy = NULL;
    plait_value *loss = plait_build_loss(&d->trainer->loss, d->graph,
                                         host->graph_output(d->graph, d->trainer->output),
                                         d->feeds[PLAIT_FEED_TARGET], d->feeds[PLAIT_FEED_FACTORS],
                                         d->which == PLAIT_PROGRAM_EVALUATE ? &accuracy : NULL);
    PLAIT_TRY(host->graph_add_output(d->graph, "loss", loss, NULL));
    return accuracy ? host->graph_add_output(d->graph, "accuracy", accuracy, NULL) : PLAIT_OK;
}

static plait_status add_gradients(draft *d) {
    plait_value *share = d->trainer->n_ranks > 1 ? d->feeds[PLAIT_FEED_SHARE] : NULL;
    PLAIT_TRY(
        plait_use_training_mode(d->graph, &d->trainer->tracked, share, !d->trainer->fixed_rows));
    const plait_node *node =
        plait_build_gradients(d->graph, host->graph_output(d->graph, 0), &d->weights);
    for (int32_t i = 0; node && i < d->weights.count; i++)
        d->gradients[i] = host->node_output(node, i);
    return node ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status accumulate_gradients(draft *d) {
    plait_builder b = {.graph = d->graph, .phase = PLAIT_UPDATE};
    for (int32_t i = 0; i < d->weights.count; i++) {
        plait_value *buffer = shared_buffer(d, d->trainer->gradients, i);
        plait_value *sum = PLAIT_BUILD(b, "Add", NULL, buffer, d->gradients[i]);
        sum = PLAIT_BUILD(b, "Where", NULL, d->feeds[PLAIT_FEED_ADDS], sum, d->gradients[i]);
        PLAIT_TRY(host->graph_add_update(d->graph, buffer, sum));
    }
    return PLAIT_OK;
}

/* ---- The optimiser */

/* What all gradients must be multiplied by, for their norm to stay within bounds. */
static plait_value *clipping_scale(const draft *d) {
    plait_builder b = {.graph = d->graph, .name = "clip", .phase = PLAIT_UPDATE};
    plait_value *total = NULL;
    for (int32_t i = 0; i < d->weights.count; i++) {
        plait_value *own = PLAIT_BUILD(b, "plait.SquaredNorm", NULL, d->gradients[i]);
        own = plait_cast_to(b, own, d->trainer->precision);
        total = total ? PLAIT_BUILD(b, "Add", NULL, total, own) : own;
    }
    const plait_attr *bound =
        PLAIT_ATTRS(PLAIT_ATTR(FLOAT, "max_norm", .f = d->trainer->how.max_norm));
    return PLAIT_BUILD(b, "plait.ClipScale", bound, total);
}

#define EXACT(name, number) PLAIT_ATTR(FLOAT, name, .f = (number))

static plait_status add_optimiser(draft *d, int32_t index, plait_value *scale) {
    const plait_training *how = &d->trainer->how;
    bool is_adamw = how->optimizer == PLAIT_ADAMW;
    plait_value *inputs[7] = {d->weights.at[index], d->gradients[index], d->feeds[PLAIT_FEED_RATE],
                              scale, d->feeds[PLAIT_FEED_STEP_NUMBER]};
    int32_t first_state = is_adamw ? 5 : 4;
    int32_t n_states = plait_model_output_count(d->trainer->state) / d->weights.count;
    for (int32_t i = 0; i < n_states; i++)
        inputs[first_state + i] = shared_buffer(d, d->trainer->state, index * n_states + i);
    plait_attr decay = EXACT("weight_decay", how->weight_decay),
               lazy = PLAIT_INT("lazy", d->is_lazy[index]);
    const plait_attr *attrs =
        is_adamw ? PLAIT_ATTRS(decay, lazy, EXACT("beta1", how->beta1), EXACT("beta2", how->beta2),
                               EXACT("epsilon", how->epsilon))
                 : PLAIT_ATTRS(decay, lazy, EXACT("momentum", how->momentum));
    plait_builder b = {
        .graph = d->graph, .name = host->value_name(inputs[0]), .phase = PLAIT_UPDATE};
    const plait_node *node = plait_build_node(b, is_adamw ? "plait.AdamW" : "plait.SGD", attrs,
                                              inputs, first_state + n_states, 1 + n_states);
    for (int32_t i = 0; node && i <= n_states; i++)
        host->graph_add_update(d->graph, inputs[i ? first_state + i - 1 : 0],
                               host->node_output(node, i));
    return host->graph_status(d->graph);
}

static plait_status add_update(draft *d) {
    plait_builder b = {.graph = d->graph, .phase = PLAIT_BACKWARD};
    for (int32_t i = 0; d->trainer->n_ranks > 1 && i < d->weights.count; i++)
        d->gradients[i] = PLAIT_BUILD(b, "plait.AllReduce", NULL, d->gradients[i]);
    plait_value *scale = d->trainer->how.max_norm > 0 ? clipping_scale(d) : NULL;
    for (int32_t i = 0; i < d->weights.count; i++)
        PLAIT_TRY(add_optimiser(d, i, scale));
    return PLAIT_OK;
}

/* ---- The programs */

static plait_status build_program(void *arg, plait_graph *graph) {
    draft *d = arg;
    d->graph = graph;
    PLAIT_TRY(find_weights(d));
    PLAIT_TRY(add_feeds(d));
    if (d->which != PLAIT_PROGRAM_UPDATE)
        PLAIT_TRY(add_loss(d));
    PLAIT_TRY(drop_outputs(d->trainer, graph));
    switch (d->which) {
    case PLAIT_PROGRAM_STEP:
        PLAIT_TRY(add_gradients(d));
        return add_update(d);
    case PLAIT_PROGRAM_BACKWARD:
        PLAIT_TRY(add_gradients(d));
        return accumulate_gradients(d);
    case PLAIT_PROGRAM_UPDATE:
        for (int32_t i = 0; i < d->weights.count; i++)
            d->gradients[i] = shared_buffer(d, d->trainer->gradients, i);
        return add_update(d);
    default:
        return PLAIT_OK;
    }
}

plait_model *plait_trainer_program(plait_trainer *trainer, plait_program which) {
    if (trainer->programs[which])
        return trainer->programs[which];
    if (which == PLAIT_PROGRAM_BACKWARD && !trainer->gradients &&
        !(trainer->gradients = plait_model_derive(trainer->model, hold_gradients, trainer)))
        return NULL;
    draft d = {.trainer = trainer, .which = which};
    trainer->programs[which] = plait_model_derive(trainer->model, build_program, &d);
    plait_arena_free(&d.arena);
    return trainer->programs[which];
}
