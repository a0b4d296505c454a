/* The pointwise nodes that follow a matrix product or a convolution, applied to each tile of its
 * result while that is still in cache. No compiler is needed. */
#ifndef PLAIT_SDK_EPILOGUE_H
#define PLAIT_SDK_EPILOGUE_H

#include "sdk/loop/loop.h"

/* For a pass: whether `node`, which reads `value`, can join the epilogue that gives `value`. It is
 * pointwise, and its result has that shape in every run. Its dtypes may be any. */
bool plait_epilogue_takes(const plait_node *node, const plait_value *value);

typedef struct plait_epilogue {
    /* The values that the nodes read and do not compute, the product among them, each once and
     * without the constants of one element. The results follow them. */
    plait_value *const *operands;
    int32_t n_read, n_operands;
    size_t scratch_bytes; /* a multiple of 64 */
    plait_loop loop;
    const struct plait_program *program;
} plait_epilogue;

/* The nodes are pointwise, or reshapes, which count as their input. They come in any order, and
 * there may be none. The epilogue lives in the arena. Gives OK, DECLINED or FAILED. */
plait_status plait_epilogue_compile(plait_arena *arena, plait_node *const *nodes, int32_t n_nodes,
                                    plait_value *const *results, int32_t n_results,
                                    plait_epilogue *epilogue);

/* An epilogue that a kernel can do in registers: MIN(MAX((product + first) + second, low), high).
 */
typedef struct plait_simple_epilogue {
    int32_t n_addends;  /* 0, 1 or 2 */
    int32_t addends[2]; /* by their places among the operands */
    bool clamps;
    float low, high; /* infinite where there is no bound */
} plait_simple_epilogue;

/* Whether the epilogue has one result, of that form, and all in float32. */
bool plait_epilogue_is_simple(const plait_epilogue *epilogue, const plait_value *product,
                              plait_simple_epilogue *simple);

/* An operand's part of a tile. The strides count elements, and may be 0 for one that is read. */
typedef struct plait_tile {
    void *data;
    int64_t row_stride, column_stride;
    int32_t request; /* of a result: PLAIT_WRITE, PLAIT_ADD or PLAIT_SKIP */
} plait_tile;

/* Takes a tile of any size for each operand. A result may lie exactly over one that is read.
 * `scratch` is the calling thread's, and aligned to 64 bytes.
 *
 * A call costs some tens of nanoseconds, so give it hundreds of elements. It is fastest where
 * column strides are 1, and rows are either long or follow each other without a gap. */
void plait_epilogue_apply(const plait_epilogue *epilogue, int64_t rows, int64_t columns,
                          const plait_tile *tiles, void *scratch);

#endif
