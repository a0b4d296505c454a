/* Rules for products in which only the weights are quantised. They end in MatMulNBits, in the form
 * that has a tuned kernel. */
#include <string.h>

#include "plugins/qdq/rules.h"
#include "sdk/op/nbits.h"

/* A column with one scale is cut into blocks of this. Any other block is a multiple of the second.
 */
enum { USUAL_BLOCK = 128, LEAST_BLOCK = 16 };

/* A constant matrix of bytes, in which `fields` gives the levels of each row. */
typedef struct packer {
    int64_t rows, length, row_bytes, bits;
    int32_t (*field)(const struct packer *p, int64_t row, int64_t index);
    const void *source;
    uint8_t *bytes;
} packer;

static void pack_row(void *arg, int64_t row, int32_t worker) {
    const packer *p = arg;
    uint8_t *to = memset(p->bytes + row * p->row_bytes, 0, p->row_bytes);
    for (int64_t i = 0; i < p->length; i++)
        to[i * p->bits >> 3] |= p->field(p, row, i) << (i * p->bits & 7);
}

/* `blocks` is the size of the middle axis, or 0 for none. */
static plait_value *packed(plait_builder b, packer p, int64_t blocks) {
    if (!(p.bytes = host->allocate(p.rows * p.row_bytes)))
        return NULL;
    host->parallel_for(p.rows, pack_row, &p);
    int64_t dims[] = {p.rows, blocks ? blocks : p.row_bytes, blocks ? p.row_bytes / blocks : 0};
    plait_tensor tensor = plait_tensor_make(PLAIT_U8, blocks ? 3 : 2, dims, p.bytes);
    return host->graph_add_constant(b.graph, NULL, &tensor, PLAIT_DATA_ADOPT);
}

static plait_value *packed_levels(plait_builder b, const plait_nbits *f, packer p) {
    p = (packer){f->columns, f->depth, plait_nbits_level_bytes(f), f->bits, p.field, p.source};
    return packed(b, p, plait_nbits_blocks(f));
}

/* ---- Weights behind a DequantizeLinear */

/* Integers, seen with a row for each of the product's columns. */
typedef struct {
    const uint8_t *data;
    int64_t row_stride, stride;
    int32_t flip; /* makes a signed one unsigned */
} integers;

static int32_t integer_at(const packer *p, int64_t row, int64_t index) {
    const integers *from = p->source;
    return from->data[row * from->row_stride + index * from->stride] ^ from->flip;
}

/* `across` is the weights' axis of columns. */
static bool read_integers(const plait_value *value, int32_t across, integers *to) {
    static const uint8_t zero;
    const plait_tensor *t = value ? host->value_constant(value) : NULL;
    *to = (integers){t ? t->data : &zero, .flip = to->flip};
    if (t && plait_tensor_count(t) > 1) {
        to->row_stride = t->rank == 1 ? 1 : t->strides[across];
        to->stride = t->rank == 1 ? 0 : t->strides[1 - across];
    }
    return t || !value;
}

static bool is_packable(const quantised *q, int32_t across) {
    plait_dtype dtype = dtype_of(q->levels);
    const plait_type *type = host->value_type(q->levels);
    bool is_by_column = q->block
                            ? q->axis != across && q->block % LEAST_BLOCK == 0 && q->block < 1 << 20
                            : q->axis == across;
    return (plait_is_byte(dtype) || plait_is_narrow_integer(dtype)) && type->rank == 2 &&
           plait_is_constant(q->levels) && plait_is_constant(q->scale) &&
           (!q->zero_point || plait_is_constant(q->zero_point)) &&
           (q->axis == PER_TENSOR || is_by_column) && PLAIT_MIN(type->dims[0], type->dims[1]) > 0 &&
           PLAIT_MAX(type->dims[0], type->dims[1]) <= INT32_MAX / 2;
}

static plait_value *block_scales(plait_builder b, const quantised *q, const plait_nbits *f) {
    plait_value *scales = plait_cast_to(b, as_parameter(b, q->scale), PLAIT_F32);
    if (q->block)
        return q->axis == 0 ? MAKE(Transpose, scales) : scales;
    return MAKE(Expand, with_trailing_axes(b, scales, 1), INTS(f->columns, plait_nbits_blocks(f)));
}

static bool is_all_zero(const plait_value *value) {
    const plait_tensor *t = value ? host->value_constant(value) : NULL;
    for (int64_t i = 0; t && i < plait_tensor_count(t); i++)
        if (((const uint8_t *)t->data)[i])
            return false;
    return true;
}

/* Constant integers with scales by column, or by block of a column, stay as small as they are. Not
 * so in half floats, which round each weight. */
plait_status packed_weights(site s) {
    plait_value *x = host->node_input(s.node, 0), *weights = host->node_input(s.node, 1);
    int32_t across = !is_transposed(s.node, 1);
    quantised q;
    if (!is_dequantised(weights, &q) || dtype_of(weights) != PLAIT_F32 ||
        !is_packable(&q, across) ||
        !host->find_op(host->node_graph(s.node), "com.microsoft", "MatMulNBits") || !may_rewrite(s))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(s.node);
    plait_dtype dtype = dtype_of(q.levels);
    const plait_dim *dims = host->value_type(q.levels)->dims;
    plait_nbits f = {dims[1 - across], dims[across], plait_dtype_bits(dtype),
                     q.block ? q.block : USUAL_BLOCK};
    bool is_signed = dtype == PLAIT_I8 || dtype == PLAIT_I4 || dtype == PLAIT_I2;
    integers levels = {.flip = is_signed << (f.bits - 1)}, zeros = levels;
    if (!read_integers(q.levels, across, &levels) || !read_integers(q.zero_point, across, &zeros))
        return PLAIT_FAILED;
    bool has_zeros = !is_signed || !is_all_zero(q.zero_point);
    packer zero_packer = {
        f.columns, plait_nbits_blocks(&f), plait_nbits_zero_bytes(&f), f.bits, integer_at, &zeros};
    plait_value *inputs[] = {is_transposed(s.node, 0) ? MAKE(Transpose, x) : x,
                             packed_levels(b, &f, (packer){.field = integer_at, .source = &levels}),
                             block_scales(b, &q, &f), has_zeros ? packed(b, zero_packer, 0) : NULL};
    if (has_zeros && !inputs[PLAIT_NBITS_ZEROS])
        return PLAIT_FAILED;
    const plait_attr *attrs =
        PLAIT_ATTRS(PLAIT_INT("K", f.depth), PLAIT_INT("N", f.columns), PLAIT_INT("bits", f.bits),
                    PLAIT_INT("block_size", f.block));
    plait_value *product = plait_build(b, PLAIT_NBITS_OP, attrs, inputs, 3 + has_zeros);
    PLAIT_TRY(plait_replace_node(s.node, &(plait_value *){with_addend(b, with_alpha(b, product))}));
    host->value_discard(q.levels);
    return PLAIT_OK;
}

/* ---- MatMulNBits in its other forms */

typedef struct {
    plait_nbits format;
    const uint8_t *levels;
    int64_t *order; /* the rows, block by block */
} regrouping;

/* Whether each block has as many rows as it would have without groups. */
static bool sort_rows(regrouping *r, const int32_t *groups, int64_t *filled) {
    const plait_nbits *f = &r->format;
    for (int64_t k = 0; k < f->depth; k++) {
        int64_t block = groups[k];
        if (block < 0 || block >= plait_nbits_blocks(f) || filled[block] == f->block ||
            block * f->block + filled[block] >= f->depth)
            return false;
        r->order[block * f->block + filled[block]++] = k;
    }
    return true;
}

static int32_t sorted_level(const packer *p, int64_t column, int64_t k) {
    const regrouping *r = p->source;
    return plait_nbits_field(&r->format, r->levels + column * p->row_bytes, r->order[k]);
}

/* Sorts the weights' rows by their groups, and A's columns likewise. */
static plait_status regroup(plait_builder b, plait_value **inputs) {
    PLAIT_SCOPED_ARENA(arena);
    const plait_tensor *groups =
        host->value_constant(host->node_input(b.origin, PLAIT_NBITS_GROUPS));
    const plait_tensor *levels = host->value_constant(inputs[PLAIT_NBITS_LEVELS]);
    if (!groups || !levels || plait_tensor_count(levels) == 0)
        return PLAIT_DECLINED;
    regrouping r = {plait_nbits_of(b.origin), levels->data};
    int64_t *filled = PLAIT_NEW(&arena, int64_t, plait_nbits_blocks(&r.format));
    if (!filled || !(r.order = PLAIT_NEW(&arena, int64_t, r.format.depth)))
        return PLAIT_FAILED;
    if (!sort_rows(&r, groups->data, filled))
        return PLAIT_DECLINED;
    inputs[PLAIT_NBITS_A] =
        PLAIT_BUILD(b, "Gather", PLAIT_ATTRS(PLAIT_INT("axis", -1)), inputs[PLAIT_NBITS_A],
                    plait_build_ints(b, r.order, (int32_t)r.format.depth));
    inputs[PLAIT_NBITS_LEVELS] =
        packed_levels(b, &r.format, (packer){.field = sorted_level, .source = &r});
    return inputs[PLAIT_NBITS_LEVELS] ? PLAIT_OK : PLAIT_FAILED;
}

/* Half floats compute in float32, the bias is an Add, and groups are blocks in another order. */
plait_status plain_low_bits(site s) {
    plait_value *inputs[PLAIT_NBITS_BIAS + 1];
    for (int32_t i = 0; i < PLAIT_COUNT(inputs); i++)
        inputs[i] = host->node_input(s.node, i);
    plait_value *bias = inputs[PLAIT_NBITS_BIAS], *groups = inputs[PLAIT_NBITS_GROUPS];
    plait_dtype dtype = dtype_of(inputs[PLAIT_NBITS_A]);
    if (!knows_inputs(s.node) || !(plait_is_half(dtype) || bias || groups) || !may_rewrite(s))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(s.node);
    if (groups)
        PLAIT_TRY(regroup(b, inputs));
    for (int32_t i = 0; i < PLAIT_NBITS_GROUPS; i++)
        inputs[i] = widened(b, inputs[i]);
    plait_value *y = plait_build(b, PLAIT_NBITS_OP, host->node_attrs(s.node), inputs,
                                 inputs[PLAIT_NBITS_ZEROS] ? 4 : 3);
    y = bias ? MAKE(Add, y, plait_cast_to(b, bias, dtype_of(y))) : y;
    return plait_replace_node(s.node, &(plait_value *){plait_cast_to(b, y, dtype)});
}
