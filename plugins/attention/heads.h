/* What the forward and the backward kernel share: where each head's matrices lie, and which keys a
 * block of queries can leave out. */
#ifndef PLAIT_ATTENTION_HEADS_H
#define PLAIT_ATTENTION_HEADS_H

#include "plugins/attention/softmax.h"
#include "sdk/base/tensor.h"
#include "sdk/provider/nodes.h"

enum { MOST_BLOCK_ROWS = 96, NONE = PLAIT_NO_PORT };

/* Every input and output may have any strides. */
void declare_ports(plait_claim *claim);

/* Takes the number of a matrix, counted in row-major order over some batch axes, to an offset. */
typedef struct batch {
    int32_t rank;
    int64_t dims[PLAIT_MAX_RANK], strides[PLAIT_MAX_RANK];
} batch;

typedef struct matrices {
    batch offsets;
    int64_t row_stride, column_stride;
} matrices;

/* The tensor, broadcast to the shape of `frame`. If that is empty, any number leads to offset 0,
 * since a Reshape can make any number of empty matrices out of any other. */
matrices matrices_of(const plait_tensor *tensor, const plait_tensor *frame);

static inline int64_t offset_in(const batch *b, int64_t number) {
    int64_t offset = 0;
    for (int32_t axis = b->rank - 1; number > 0; axis--) {
        offset += number % b->dims[axis] * b->strides[axis];
        number /= b->dims[axis];
    }
    return offset;
}

/* Gives the offset of room for so many more floats. */
size_t reserve(size_t *bytes, int64_t floats);
/* Of rows of scores in scratch, which have room for whole panels. */
int64_t score_stride(int64_t n_keys);

/* A score within this bound, once it is ruled out, lies far below any top that stands out. Its
 * weight in such a row is exactly 0. */
#define MODEST_SCORE 1e30F
bool tops_stand_out(const float *tops, int64_t count);

typedef struct key_range {
    int64_t first, end;
} key_range;

/* What is left without the whole panels, at both ends, that the masks rule out in all the rows. */
key_range open_keys(const masks *added, int64_t n_rows, int64_t n_keys);

#endif
