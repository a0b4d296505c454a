/* Operators that move blocks between an image's channels and its pixels, and Trilu. */
#include <inttypes.h>
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"

/* ---- DepthToSpace and SpaceToDepth */

#define BLOCK_ORDERS "DCR CRD"

static plait_status blocks_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    plait_type *out = call->outputs[0];
    int64_t block = plait_attr_int(call->node, "blocksize");
    bool to_space = plait_is_op(call->node, "DepthToSpace");
    PLAIT_TRY(need_int_attr(call->node, "blocksize", 1, INT32_MAX));
    PLAIT_TRY(need_choice(call->node, "mode", BLOCK_ORDERS));
    PLAIT_TRY(plait_need_rank(call, 0, 4, 4));
    PLAIT_TRY(keep_shape(call, PLAIT_ANY_SET));
    learn_rank(out, 4);
    for (int32_t axis = 1; axis < 4; axis++) {
        int64_t factor = axis == 1 ? block * block : block;
        plait_dim *size = &out->dims[axis];
        bool shrinks = (axis == 1) == to_space;
        if (shrinks && plait_dim_is_number(*size) && *size % factor)
            return PLAIT_FAIL("axis %d of %s is no multiple of %" PRId64, axis,
                              plait_type_text(call->inputs[0]).text, factor);
        *size = shrinks ? DIM(DIV, *size, factor) : DIM(MUL, *size, factor);
    }
    return PLAIT_OK;
}

/* Both sides show the same six axes, in an order of their own. */
static plait_status blocks_run(const plait_run *run) {
    bool to_space = plait_is_op(run->node, "DepthToSpace");
    const plait_tensor *space = to_space ? run->outputs[0] : run->inputs[0];
    const plait_tensor *depth = to_space ? run->inputs[0] : run->outputs[0];
    int64_t block = plait_attr_int(run->node, "blocksize");
    bool channels_first = choice_of(run->node, "mode", BLOCK_ORDERS) == 1;
    int64_t dims[] = {space->dims[0], space->dims[1], depth->dims[2], block, depth->dims[3], block};
    const int64_t *s = space->strides, *d = depth->strides;
    int64_t column = channels_first ? d[1] : d[1] * space->dims[1];
    int64_t channel = channels_first ? d[1] * block * block : d[1];
    plait_tensor views[2] = {plait_tensor_make(space->dtype, 6, dims, space->data),
                             plait_tensor_make(space->dtype, 6, dims, depth->data)};
    memcpy(views[0].strides, (int64_t[]){s[0], s[1], s[2] * block, s[2], s[3] * block, s[3]},
           sizeof dims);
    memcpy(views[1].strides, (int64_t[]){d[0], channel, d[2], column * block, d[3], column},
           sizeof dims);
    plait_copy(&views[!to_space], &views[to_space]);
    return PLAIT_OK;
}

GRADIENT(blocks_gradient) {
    const char *inverse = plait_is_op(b.origin, "DepthToSpace") ? "SpaceToDepth" : "DepthToSpace";
    return PLAIT_BUILD(b, inverse, host->node_attrs(b.origin), dy);
}

/* ---- Trilu */

static plait_status triangle_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_rank(call, 0, 2, PLAIT_MAX_RANK));
    PLAIT_TRY(plait_need_dtype(call, 1, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_need_scalar(call, 1));
    return keep_shape(call, PLAIT_ANY_SET);
}

static plait_status triangle_run(const plait_run *run) {
    const plait_tensor *out = run->outputs[0], *k = plait_run_input(run, 1);
    int64_t rows = out->dims[out->rank - 2], columns = out->dims[out->rank - 1];
    int64_t diagonal = k ? plait_integer_at(k, 0) : 0;
    bool upper = plait_attr_int(run->node, "upper");
    diagonal = PLAIT_MAX(-rows, PLAIT_MIN(diagonal, columns));
    plait_copy(out, run->inputs[0]);
    for (int64_t row = 0; row < plait_tensor_span(out, 0, out->rank - 1); row++) {
        int64_t edge = PLAIT_MAX(0, PLAIT_MIN(row % rows + diagonal + !upper, columns));
        plait_tensor cut =
            plait_tensor_make(out->dtype, 1, &(int64_t){upper ? edge : columns - edge},
                              plait_element(out, row * columns + (upper ? 0 : edge)));
        fill_blank(&cut);
    }
    return PLAIT_OK;
}

GRADIENT(triangle_gradient) {
    return PLAIT_BUILD(b, "Trilu", host->node_attrs(b.origin), dy, host->node_input(b.origin, 1));
}

#define BLOCKS(name)                                                                               \
    PLAIT_OP(name, 1, 1, .flags = PLAIT_OP_ANY_STRIDES,                                            \
             .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(INT, "blocksize"), PLAIT_STRING("mode", "DCR")),  \
             .shape = blocks_shape, .reverse = reverse_dtype, .run = blocks_run,                   \
             .gradient = blocks_gradient)

const plait_op rearrange_ops[] = {
    BLOCKS("DepthToSpace"),
    BLOCKS("SpaceToDepth"),
    PLAIT_OP("Trilu", 1, 2, .attrs = PLAIT_ATTRS(PLAIT_INT("upper", 1)), .shape = triangle_shape,
             .reverse = reverse_type, .run = triangle_run, .gradient = triangle_gradient),
    {0},
};
