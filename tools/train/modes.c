/* Dropout and batch norm, which do one thing in training and another in inference. */
#include "sdk/op/gradient.h"
#include "tools/train/edits.h"

enum { DROPOUT_RATIO = 1, DROPOUT_MODE = 2 };

static plait_status set_dropout(plait_node *node, bool trains) {
    plait_builder b = plait_builder_at(node);
    plait_value *inputs[] = {host->node_input(node, 0), host->node_input(node, DROPOUT_RATIO),
                             plait_build_scalar(b, PLAIT_BOOL, trains)};
    const plait_node *twin = plait_build_node(b, "Dropout", host->node_attrs(node), inputs,
                                              PLAIT_COUNT(inputs), host->node_output_count(node));
    if (!twin)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        PLAIT_TRY(host->value_replace(host->node_output(node, i), host->node_output(twin, i)));
    return host->node_remove(node);
}

static plait_node *batch_norm_like(plait_node *node, bool trains, double momentum) {
    plait_value *inputs[PLAIT_NORM_VARIANCE + 1];
    for (int32_t i = 0; i < PLAIT_COUNT(inputs); i++)
        inputs[i] = host->node_input(node, i);
    const plait_attr *attrs =
        PLAIT_ATTRS(*plait_attr_of(node, "epsilon"), PLAIT_FLOAT("momentum", momentum),
                    PLAIT_INT("training_mode", trains));
    return plait_build_node(plait_builder_at(node), "BatchNormalization", attrs, inputs,
                            PLAIT_COUNT(inputs), trains ? 3 : 1);
}

static plait_status use_running_statistics(plait_node *node) {
    const plait_node *twin = batch_norm_like(node, false, plait_attr_float(node, "momentum"));
    if (!twin)
        return PLAIT_FAILED;
    return plait_replace_node(node, (plait_value *[]){host->node_output(twin, 0),
                                                      host->node_input(node, PLAIT_NORM_MEAN),
                                                      host->node_input(node, PLAIT_NORM_VARIANCE)});
}

plait_status plait_use_inference_mode(plait_graph *graph) {
    PLAIT_EACH_NODE (node, graph) {
        if (plait_is_op(node, "Dropout") && host->node_input(node, DROPOUT_MODE))
            PLAIT_TRY(set_dropout(node, false));
        else if (plait_is_op(node, "BatchNormalization") && plait_attr_int(node, "training_mode"))
            PLAIT_TRY(use_running_statistics(node));
    }
    return PLAIT_OK;
}

/* ---- Running statistics */

typedef struct {
    plait_graph *graph;
    plait_value *share;
    bool pools; /* the ranks' rows are one batch */
    plait_values statistics;
    plait_value **latest; /* by a statistic's index, since one norm may be applied twice */
    plait_arena *arena;
} tracker;

static plait_value *mean_over_ranks(const tracker *t, plait_builder b, plait_value *own) {
    plait_value *share = own ? plait_cast_to(b, t->share, host->value_type(own)->dtype) : NULL;
    return PLAIT_BUILD(b, "plait.AllReduce", NULL, PLAIT_BUILD(b, "Mul", NULL, own, share));
}

/* n / (n - 1) for n elements in a channel. PyTorch tracks the unbiased variance, and ONNX
 * does not. */
static plait_value *unbiasing(const tracker *t, plait_builder b, plait_value *x,
                              const plait_value *variance) {
    plait_value *channels = plait_build_scalar(b, PLAIT_I64, host->value_type(variance)->dims[0]);
    plait_value *n = PLAIT_BUILD(b, "Div", NULL, PLAIT_BUILD(b, "Size", NULL, x), channels);
    n = plait_cast_to(b, n, PLAIT_F64);
    if (t->pools) {
        /* A rank without a share only runs a row to keep in step. */
        plait_value *counts = plait_cast_to(b, PLAIT_BUILD(b, "Sign", NULL, t->share), PLAIT_F64);
        n = PLAIT_BUILD(b, "plait.AllReduce", NULL, PLAIT_BUILD(b, "Mul", NULL, n, counts));
    }
    plait_value *one = plait_build_scalar(b, PLAIT_F64, 1);
    plait_value *fewer = PLAIT_BUILD(b, "Max", NULL, PLAIT_BUILD(b, "Sub", NULL, n, one), one);
    return plait_cast_to(b, PLAIT_BUILD(b, "Div", NULL, n, fewer),
                         host->value_type(variance)->dtype);
}

static plait_status track(tracker *t, plait_value *running, plait_value *seen, double kept) {
    plait_builder b = {.graph = t->graph, .phase = PLAIT_BACKWARD};
    plait_dtype dtype = host->value_type(running)->dtype;
    if (t->share && !t->pools)
        seen = mean_over_ranks(t, b, seen);
    plait_value **latest = &t->latest[host->value_index(running)];
    if (!*latest)
        PLAIT_TRY(PLAIT_PUSH(t->arena, t->statistics, *latest = running));
    b.phase = PLAIT_UPDATE;
    *latest = PLAIT_BUILD(
        b, "Add", NULL, PLAIT_BUILD(b, "Mul", NULL, *latest, plait_build_scalar(b, dtype, kept)),
        PLAIT_BUILD(b, "Mul", NULL, seen, plait_build_scalar(b, dtype, 1 - kept)));
    return host->graph_status(t->graph);
}

/* Each of these two gives the normalised input, and the batch's mean and variance. With a momentum
 * of 0, those are the node's own outputs. */
static plait_status normalise_alone(plait_node *node, plait_value **results) {
    const plait_node *twin = batch_norm_like(node, true, 0);
    for (int32_t i = 0; twin && i < 3; i++)
        results[i] = host->node_output(twin, i);
    return twin ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status normalise_with_others(const tracker *t, plait_node *node,
                                          plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *x = host->node_input(node, 0);
    const plait_node *own = plait_build_node(b, "plait.ChannelMoments", NULL, &x, 1, 2);
    if (!own)
        return PLAIT_FAILED;
    plait_value *mean = mean_over_ranks(t, b, host->node_output(own, 0));
    plait_value *apart = PLAIT_BUILD(b, "Sub", NULL, host->node_output(own, 0), mean);
    plait_value *spread = PLAIT_BUILD(b, "Add", NULL, host->node_output(own, 1),
                                      PLAIT_BUILD(b, "Mul", NULL, apart, apart));
    plait_dtype dtype = plait_input_type(node, PLAIT_NORM_MEAN)->dtype;
    results[1] = plait_cast_to(b, mean, dtype);
    results[2] = plait_cast_to(b, mean_over_ranks(t, b, spread), dtype);
    results[0] = PLAIT_BUILD(b, "BatchNormalization", PLAIT_ATTRS(*plait_attr_of(node, "epsilon")),
                             x, host->node_input(node, PLAIT_NORM_SCALE),
                             host->node_input(node, PLAIT_NORM_BIAS), results[1], results[2]);
    return host->graph_status(t->graph);
}

static plait_status use_batch_statistics(tracker *t, plait_node *node) {
    plait_value *mean = host->node_input(node, PLAIT_NORM_MEAN);
    plait_value *variance = host->node_input(node, PLAIT_NORM_VARIANCE);
    plait_value *seen[3];
    PLAIT_TRY(t->pools ? normalise_with_others(t, node, seen) : normalise_alone(node, seen));
    plait_builder b = {.graph = t->graph, .phase = t->share ? PLAIT_BACKWARD : PLAIT_UPDATE};
    plait_value *unbiased =
        PLAIT_BUILD(b, "Mul", NULL, seen[2], unbiasing(t, b, host->node_input(node, 0), variance));
    double kept = plait_attr_float(node, "momentum");
    PLAIT_TRY(track(t, mean, seen[1], kept));
    PLAIT_TRY(track(t, variance, unbiased, kept));
    return plait_replace_node(node, (plait_value *[]){seen[0], NULL, NULL});
}

plait_status plait_use_training_mode(plait_graph *graph, const plait_map *tracked,
                                     plait_value *share, bool pools) {
    PLAIT_SCOPED_ARENA(arena);
    tracker t = {.graph = graph, .share = share, .pools = share && pools, .arena = &arena};
    if (!(t.latest = PLAIT_NEW(&arena, plait_value *, host->graph_value_limit(graph))))
        return PLAIT_FAILED;
    PLAIT_EACH_NODE (node, graph) {
        if (plait_is_op(node, "Dropout"))
            PLAIT_TRY(set_dropout(node, true));
        else if (plait_is_op(node, "BatchNormalization") &&
                 plait_value_named(tracked,
                                   host->value_name(host->node_input(node, PLAIT_NORM_MEAN))))
            PLAIT_TRY(use_batch_statistics(&t, node));
    }
    for (int32_t i = 0; i < t.statistics.count; i++) {
        plait_value *running = t.statistics.at[i];
        PLAIT_TRY(host->graph_add_update(graph, running, t.latest[host->value_index(running)]));
    }
    return PLAIT_OK;
}
