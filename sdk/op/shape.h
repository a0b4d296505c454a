/* Pieces for shape rules. Each lets pass what is not yet known, and fails on what cannot be right,
 * with a message that shows both sides. */
#ifndef PLAIT_SDK_SHAPE_H
#define PLAIT_SDK_SHAPE_H

#include "sdk/base/graph.h"

/* Sets of dtypes. */
#define PLAIT_ONLY(dtype) (UINT32_C(1) << (dtype))
enum {
    PLAIT_FLOAT_SET = PLAIT_ONLY(PLAIT_F16) | PLAIT_ONLY(PLAIT_BF16) | PLAIT_ONLY(PLAIT_F32) |
                      PLAIT_ONLY(PLAIT_F64),
    PLAIT_INDEX_SET = PLAIT_ONLY(PLAIT_I32) | PLAIT_ONLY(PLAIT_I64),
    PLAIT_INTEGER_SET = PLAIT_INDEX_SET | PLAIT_ONLY(PLAIT_I8) | PLAIT_ONLY(PLAIT_I16) |
                        PLAIT_ONLY(PLAIT_U8) | PLAIT_ONLY(PLAIT_U16) | PLAIT_ONLY(PLAIT_U32) |
                        PLAIT_ONLY(PLAIT_U64),
    PLAIT_NUMBER_SET = PLAIT_FLOAT_SET | PLAIT_INTEGER_SET,
    PLAIT_BOOL_SET = PLAIT_ONLY(PLAIT_BOOL),
    PLAIT_COMPUTABLE_SET = PLAIT_NUMBER_SET | PLAIT_BOOL_SET,
    PLAIT_NARROW_SET = 2 * PLAIT_ONLY(PLAIT_F6E3M2) - PLAIT_ONLY(PLAIT_F8E4M3FN),
    PLAIT_STRING_SET = PLAIT_ONLY(PLAIT_STRING),
    /* For an operator that only moves elements. */
    PLAIT_ANY_SET = PLAIT_COMPUTABLE_SET | PLAIT_NARROW_SET | PLAIT_STRING_SET
};

/* NULL for an input that is left out or past the end. */
static inline const plait_type *plait_shape_input(const plait_shape *call, int32_t index) {
    return index < call->n_inputs ? call->inputs[index] : NULL;
}

/* ---- Checks on inputs. One that is left out passes. */

/* The input is a tensor with a dtype in the set. */
plait_status plait_need_dtype(const plait_shape *call, int32_t index, uint32_t set);
/* So are the inputs from `first` up to, but without, `end`, and all have one dtype, which output 0
 * is given. */
plait_status plait_share_dtype(const plait_shape *call, int32_t first, int32_t end, uint32_t set);
plait_status plait_need_rank(const plait_shape *call, int32_t index, int32_t least, int32_t most);
/* The input has one element, whatever its rank. */
plait_status plait_need_scalar(const plait_shape *call, int32_t index);
/* The input broadcasts to `target` without enlarging it. */
plait_status plait_need_broadcast(const plait_shape *call, int32_t index, const plait_type *target);
/* Fails with "A and B WHAT", where A and B are the types of the two inputs. */
plait_status plait_conflict(const plait_shape *call, int32_t a, int32_t b, const char *what);

/* ---- Axes */

/* Counts a negative axis from the end. */
static inline int32_t plait_axis(int64_t axis, int32_t rank) {
    return (int32_t)(axis < 0 && rank > 0 ? axis + rank : axis);
}

/* The same, for an axis that has not been checked yet. */
plait_status plait_check_axis(int64_t axis, int32_t rank, int32_t *checked);

/* ---- Size inputs */

/* The elements of a size input. Those that are not known are PLAIT_DIM_UNKNOWN. */
typedef struct plait_sizes {
    int32_t count; /* -1 if even that is unknown */
    bool known;    /* all are numbers */
    plait_dim at[PLAIT_MAX_CONTENTS];
} plait_sizes;

/* Checks that the input is a short list of integers, and reads it. One left out is empty. */
plait_status plait_read_sizes(const plait_shape *call, int32_t index, plait_sizes *sizes);
/* The same for a kernel or a view rule, whose input has passed. */
plait_sizes plait_sizes_of(const plait_tensor *tensor);
/* Known axes as a mask. Fails if one is out of range or comes twice. */
plait_status plait_axes_mask(const plait_sizes *axes, int32_t rank, uint32_t *mask);

/* ---- Results */

/* Gives the type a rank, with sizes that are unknown. Fails past PLAIT_MAX_RANK. */
plait_status plait_set_rank(plait_type *type, int64_t rank);
void plait_copy_shape(plait_type *to, const plait_type *from);
/* Broadcasts the shape of `to` with another, and tells whether they can be. */
bool plait_broadcast_shapes(plait_graph *graph, plait_type *to, const plait_type *other);
/* Gives output 0 the shape that all inputs broadcast to. */
plait_status plait_broadcast_inputs(const plait_shape *call);

/* Whether it has one element in every run, whatever its rank. */
static inline bool plait_is_single(const plait_type *type) {
    for (int32_t axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] != 1)
            return false;
    return type->rank >= 0;
}

/* Whether two shapes are the same in no run. */
bool plait_shapes_differ(const plait_type *a, const plait_type *b);
/* Of two sizes that must be equal, the one that says more. */
plait_dim plait_dim_merge(plait_dim a, plait_dim b);

#endif
