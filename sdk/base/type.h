/* Types and symbolic sizes. */
#ifndef PLAIT_SDK_TYPE_H
#define PLAIT_SDK_TYPE_H

#include "sdk/base/dtype.h"

#define PLAIT_UNKNOWN_TYPE                                                                         \
    ((plait_type){.size = sizeof(plait_type), .rank = -1, .n_contents = -1, .item_rank = -1})

static inline bool plait_dim_is_number(plait_dim dim) {
    return PLAIT_DIM_IS_NUMBER(dim);
}

/* Whether two sizes are the same in every run. */
static inline bool plait_dim_same(plait_dim a, plait_dim b) {
    return a == b && a != PLAIT_DIM_UNKNOWN;
}

/* Whether two sizes are the same in no run. */
static inline bool plait_dim_differs(plait_dim a, plait_dim b) {
    return a != b && plait_dim_is_number(a) && plait_dim_is_number(b);
}

/* Whether the ranks are known and all sizes are the same in every run. */
bool plait_same_shape(const plait_type *a, const plait_type *b);
/* Whether the dtype, the rank and all sizes are known as numbers. */
bool plait_type_is_fixed(const plait_type *type);
/* The product of the sizes of axes from `first` up to, but without, `end`. */
plait_dim plait_dim_product(plait_graph *graph, const plait_type *type, int32_t first, int32_t end);
/* The dtype and shape of a tensor. It carries no contents. */
plait_type plait_type_of(const plait_tensor *tensor);
/* A sequence or an optional of such tensors. */
plait_type plait_list_type(int32_t kind, plait_dtype item_dtype, int32_t item_rank);

/* For messages: "float32[2,?,4]", with ? for whatever is not a number. */
plait_text plait_type_text(const plait_type *type);

#endif
