/* Dropout. It expands to a view, or in training mode to a random mask and pointwise nodes: so it is
 * fused with its neighbours, and its gradient reads the same mask. */
#include <string.h>

#include "plugins/ops/shared/lines.h"
#include "sdk/op/compose.h"
#include "sdk/op/random.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

enum { DATA, RATIO, TRAINING_MODE };

/* The ratio used to be an attribute, and before opset 10 the mask had the data's dtype. */
static plait_status dropout_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                    plait_value **results) {
    draft d;
    PLAIT_TRY(opset < 12 ? draft_start(&d, graph, old) : PLAIT_DECLINED);
    plait_builder b = d.builder;
    plait_attr ratio = draft_take(&d, "ratio", PLAIT_ATTR_FLOAT);
    draft_take(&d, "is_test", PLAIT_ATTR_INT);
    draft_take(&d, "consumed_inputs", PLAIT_ATTR_INTS);
    if (ratio.size)
        draft_set_input(&d, RATIO, plait_build_scalar(b, PLAIT_F32, ratio.f));
    PLAIT_TRY(draft_finish(&d, results));
    if (opset < 10 && old->n_outputs == 2)
        results[1] = MAKE(CastLike, results[1], old->inputs[DATA]);
    return host->graph_status(graph);
}

static plait_status dropout_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_dtype(call, RATIO, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_dtype(call, TRAINING_MODE, PLAIT_BOOL_SET));
    PLAIT_TRY(plait_need_scalar(call, RATIO));
    PLAIT_TRY(plait_need_scalar(call, TRAINING_MODE));
    set_output(call, 1, PLAIT_BOOL, call->inputs[DATA]);
    return keep_shape(call, PLAIT_FLOAT_SET);
}

static plait_value *as_scalar(plait_builder b, plait_value *value) {
    return rank_of(value) == 0 ? value : MAKE(Reshape, value, plait_build_ints(b, NULL, 0));
}

static plait_status dropout_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *x = host->node_input(node, DATA), *ratio = host->node_input(node, RATIO);
    plait_value *trains = host->node_input(node, TRAINING_MODE);
    if (!trains || is_number(trains, 0) || is_number(ratio, 0)) {
        results[0] = MAKE(Identity, x);
        if (plait_is_used(host->node_output(node, 1)))
            results[1] = plait_expand_like(b, plait_build_scalar(b, PLAIT_BOOL, 1), x);
        return host->graph_status(b.graph);
    }
    if (!dtype_of(x))
        return PLAIT_DECLINED;
    ratio = ratio ? plait_cast_to(b, as_scalar(b, ratio), PLAIT_F64)
                  : plait_build_scalar(b, PLAIT_F64, 0.5);
    if (!plait_is_constant(trains))
        ratio = MAKE(Where, as_scalar(b, trains), ratio, number_like(b, ratio, 0));
    plait_value *mask =
        PLAIT_BUILD(b, "plait.DropoutMask", host->node_attrs(node), plait_shape_of(b, x), ratio);
    plait_value *scale = MAKE(Reciprocal, MAKE(Sub, number_like(b, ratio, 1), ratio));
    x = widened(b, x);
    plait_value *kept = MAKE(Where, mask, x, number_like(b, x, 0));
    PLAIT_TRY(give(b, results, 1, mask));
    return give(b, results, 0, MAKE(Mul, kept, plait_cast_to(b, scale, dtype_of(x))));
}

/* ---- DropoutMask(shape, ratio) is false with that probability, to within 2^-17. An element
 * depends only on the seed and its position, so threads make no difference. */

static plait_status mask_shape(const plait_shape *call) {
    call->outputs[0]->dtype = PLAIT_BOOL;
    PLAIT_TRY(plait_need_dtype(call, RATIO, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_scalar(call, RATIO));
    return read_shape(call, 0, call->outputs[0]);
}

enum { TILE = 1024 };

typedef struct {
    bool *mask;
    int64_t count;
    plait_mask_draws draws;
} masking;

static void mask_tile(const void *job, int64_t tile, plait_wide *scratch) {
    const masking m = *(const masking *)job;
    uint64_t words[TILE / PLAIT_DRAWS_PER_NUMBER];
    uint16_t draws[TILE];
    bool keeps[TILE];
    for (int64_t i = 0; i < PLAIT_COUNT(words); i++)
        words[i] = plait_random_bits(m.draws.seed, tile * PLAIT_COUNT(words) + i);
    memcpy(draws, words, sizeof draws);
    for (int64_t i = 0; i < TILE; i++)
        keeps[i] = draws[i] >= m.draws.least_kept;
    memcpy(m.mask + tile * TILE, keeps, PLAIT_MIN(TILE, m.count - tile * TILE));
}

static plait_status mask_run(const plait_run *run) {
    double ratio = plait_number_at(run->inputs[RATIO], 0);
    if (!(ratio >= 0 && ratio < 1))
        return PLAIT_FAIL("the ratio is %g, but must be at least 0 and less than 1", ratio);
    masking m = {run->outputs[0]->data, plait_tensor_count(run->outputs[0]),
                 plait_mask_draws_of(run->seed, plait_attr_int(run->node, "seed"), ratio)};
    return for_each_line(plait_ceil_div(m.count, TILE), TILE / PLAIT_DRAWS_PER_NUMBER, 0, mask_tile,
                         &m);
}

#define SEED PLAIT_ATTRS(PLAIT_OMITTABLE(INT, "seed"))

const plait_op dropout_ops[] = {
    PLAIT_OP_WITH_OUTPUTS("Dropout", 1, 3, 2, .flags = PLAIT_OP_IMPURE, .attrs = SEED,
                          .upgrade = dropout_upgrade, .shape = dropout_shape,
                          .reverse = reverse_type, .expand = dropout_expand),
    PLAIT_OP("DropoutMask", 2, 2, .domain = "plait", .flags = PLAIT_OP_IMPURE, .size_inputs = 1,
             .attrs = SEED, .shape = mask_shape, .run = mask_run),
    {0},
};
