/* The weights of com.microsoft.MatMulNBits. Each column of the matrix is cut into blocks, which
 * have a scale and a zero point. Its levels are unsigned, and fill each byte from the low bits up.
 */
#ifndef PLAIT_SDK_NBITS_H
#define PLAIT_SDK_NBITS_H

#include "sdk/base/graph.h"

#define PLAIT_NBITS_OP "com.microsoft.MatMulNBits"

/* Its inputs. */
enum {
    PLAIT_NBITS_A,
    PLAIT_NBITS_LEVELS,
    PLAIT_NBITS_SCALES,
    PLAIT_NBITS_ZEROS,
    PLAIT_NBITS_GROUPS, /* for each row, the block whose scale and zero point it has */
    PLAIT_NBITS_BIAS
};

typedef struct plait_nbits {
    int64_t depth, columns, bits, block;
} plait_nbits;

static inline plait_nbits plait_nbits_of(const plait_node *node) {
    return (plait_nbits){plait_attr_int(node, "K"), plait_attr_int(node, "N"),
                         plait_attr_int(node, "bits"), plait_attr_int(node, "block_size")};
}

/* These three are of one column. */
static inline int64_t plait_nbits_blocks(const plait_nbits *f) {
    return plait_ceil_div(f->depth, f->block);
}

static inline int64_t plait_nbits_level_bytes(const plait_nbits *f) {
    return plait_nbits_blocks(f) * (f->block * f->bits / 8);
}

static inline int64_t plait_nbits_zero_bytes(const plait_nbits *f) {
    return plait_ceil_div(plait_nbits_blocks(f) * f->bits, 8);
}

static inline int32_t plait_nbits_field(const plait_nbits *f, const uint8_t *bytes, int64_t index) {
    return bytes[index * f->bits >> 3] >> (index * f->bits & 7) & ((1 << f->bits) - 1);
}

/* `zeros` holds floats, or is packed like the levels, or is NULL for the middle level. */
static inline float plait_nbits_zero(const plait_nbits *f, const plait_tensor *zeros,
                                     int64_t column, int64_t block) {
    if (!zeros)
        return (float)(1 << (f->bits - 1));
    if (zeros->dtype != PLAIT_U8)
        return (float)plait_load_double(zeros->dtype, zeros->data,
                                        column * plait_nbits_blocks(f) + block);
    const uint8_t *own = (const uint8_t *)zeros->data + column * plait_nbits_zero_bytes(f);
    return (float)plait_nbits_field(f, own, block);
}

#endif
