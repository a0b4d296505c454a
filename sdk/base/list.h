/* The types of sequences and optionals. */
#ifndef PLAIT_SDK_LIST_H
#define PLAIT_SDK_LIST_H

#include "sdk/base/deep.h"

/* A value of which nothing is known may still turn out to be a list. */
static inline bool plait_may_be(const plait_type *type, int32_t kind) {
    return type->kind == kind || (type->kind == PLAIT_TENSOR && !type->dtype && type->rank < 0);
}

static inline bool plait_is_optional(const plait_type *type) {
    return type->kind == PLAIT_OPTIONAL || type->kind == PLAIT_OPTIONAL_SEQUENCE;
}

/* Of what a list holds: a tensor of unknown sizes or, in an optional sequence, the sequence. */
static inline plait_type plait_item_type(const plait_type *list) {
    if (list->kind == PLAIT_OPTIONAL_SEQUENCE)
        return plait_list_type(PLAIT_SEQUENCE, list->item_dtype, list->item_rank);
    plait_type item = PLAIT_UNKNOWN_TYPE;
    item.dtype = list->item_dtype;
    item.rank = PLAIT_MAX(list->item_rank, -1);
    for (int32_t axis = 0; axis < item.rank; axis++)
        item.dims[axis] = PLAIT_DIM_UNKNOWN;
    return item;
}

#endif
