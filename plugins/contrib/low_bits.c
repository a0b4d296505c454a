/* Weights of a few bits each, in blocks: MatMulNBits, MatMulBnb4 and GatherBlockQuantized. */
#include <inttypes.h>

#include "plugins/contrib/pieces.h"
#include "sdk/op/nbits.h"
#include "sdk/op/tasks.h"

static plait_status need_sizes(const plait_node *node, const char *names, int64_t least) {
    for (plait_text name; plait_next_word(&names, &name);)
        PLAIT_TRY(need_int_attr(node, name.text, least, INT32_MAX / 2));
    return PLAIT_OK;
}

static plait_status need_bits(const plait_node *node) {
    int64_t bits = plait_attr_int(node, "bits");
    if (bits != 2 && bits != 4 && bits != 8)
        return PLAIT_FAIL("bits is %" PRId64 ", but must be 2, 4 or 8", bits);
    return PLAIT_OK;
}

static plait_dim count_of(const plait_shape *call, int32_t index) {
    const plait_type *type = call->inputs[index];
    return type->rank < 0 ? PLAIT_DIM_UNKNOWN : plait_dim_product(call->graph, type, 0, type->rank);
}

/* Files differ in how they shape these, so only the number of elements counts. */
static plait_status need_count(const plait_shape *call, int32_t index, int64_t count) {
    if (plait_shape_input(call, index) && plait_dim_differs(count_of(call, index), count))
        return PLAIT_FAIL("input %d is %s, but the attributes call for %" PRId64 " elements", index,
                          plait_type_text(call->inputs[index]).text, count);
    return PLAIT_OK;
}

/* Input 0 times a matrix of these sizes. */
static plait_status product_shape(const plait_shape *call, int64_t depth, int64_t columns) {
    PLAIT_TRY(plait_need_dtype(call, 0, PLAIT_FLOAT_SET));
    plait_type b = {.dtype = call->inputs[0]->dtype, .rank = 2, .dims = {depth, columns}};
    PLAIT_TRY(plait_need_rank(call, 0, 1, PLAIT_MAX_RANK));
    if (plait_dim_differs(dim_of(call->inputs[0], -1), depth))
        return PLAIT_FAIL("input 0 is %s, but the weights have %" PRId64 " rows",
                          plait_type_text(call->inputs[0]).text, depth);
    return shape_as(call, "MatMul", (const plait_type *[]){call->inputs[0], &b}, 2);
}

/* ---- MatMulNBits. Without any levels, the product is left out. */

static plait_status check_weights(const plait_shape *call, const plait_nbits *f) {
    const plait_type *zeros = plait_shape_input(call, PLAIT_NBITS_ZEROS);
    int64_t blocks = f->columns * plait_nbits_blocks(f);
    PLAIT_TRY(need_count(call, PLAIT_NBITS_LEVELS, f->columns * plait_nbits_level_bytes(f)));
    PLAIT_TRY(need_count(call, PLAIT_NBITS_SCALES, blocks));
    if (zeros && zeros->dtype)
        PLAIT_TRY(
            need_count(call, PLAIT_NBITS_ZEROS,
                       zeros->dtype == PLAIT_U8 ? f->columns * plait_nbits_zero_bytes(f) : blocks));
    if (plait_shape_input(call, PLAIT_NBITS_GROUPS) &&
        count_of(call, PLAIT_NBITS_GROUPS) != plait_nbits_blocks(f) * f->block)
        PLAIT_TRY(need_count(call, PLAIT_NBITS_GROUPS, f->depth));
    return PLAIT_OK;
}

static plait_status nbits_shape(const plait_shape *call) {
    PLAIT_TRY(need_sizes(call->node, "K N block_size", 1));
    PLAIT_TRY(need_bits(call->node));
    plait_nbits f = plait_nbits_of(call->node);
    if (f.block * f.bits % 8)
        return PLAIT_FAIL("a block of %" PRId64 " levels is no whole number of bytes", f.block);
    if (plait_attr_int(call->node, "weight_prepacked"))
        return PLAIT_FAIL("weights that are prepacked for another runtime are not supported");
    PLAIT_TRY(plait_need_dtype(call, PLAIT_NBITS_LEVELS, PLAIT_ONLY(PLAIT_U8)));
    PLAIT_TRY(plait_need_dtype(call, PLAIT_NBITS_SCALES, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_dtype(call, PLAIT_NBITS_ZEROS, PLAIT_FLOAT_SET | PLAIT_ONLY(PLAIT_U8)));
    PLAIT_TRY(plait_need_dtype(call, PLAIT_NBITS_GROUPS, PLAIT_ONLY(PLAIT_I32)));
    PLAIT_TRY(need_tensor(call, PLAIT_NBITS_BIAS, PLAIT_FLOAT_SET, 1));
    PLAIT_TRY(need_count(call, PLAIT_NBITS_BIAS, f.columns));
    plait_dim levels = count_of(call, PLAIT_NBITS_LEVELS);
    if (plait_dim_is_number(levels) && levels != 0)
        PLAIT_TRY(check_weights(call, &f));
    return product_shape(call, f.depth, f.columns);
}

typedef struct {
    const plait_run *run;
    plait_nbits format;
    int64_t depth; /* 0 if the product is left out */
    const int32_t *groups;

} nbits_job;

static void unpack_column(const nbits_job *job, int64_t column, plait_wide *to) {
    const plait_nbits *f = &job->format;
    const plait_tensor *scales = job->run->inputs[PLAIT_NBITS_SCALES];
    const plait_tensor *zeros = plait_run_input(job->run, PLAIT_NBITS_ZEROS);
    const uint8_t *levels = job->run->inputs[PLAIT_NBITS_LEVELS]->data;
    float scale = 0, zero = 0;
    for (int64_t k = 0, known = -1; k < job->depth; k++) {
        int64_t block = job->groups ? job->groups[k] : k / f->block;
        if (block != known) {
            scale = (float)plait_number_at(scales, column * plait_nbits_blocks(f) + block);
            zero = plait_nbits_zero(f, zeros, column, known = block);
        }
        int32_t level = plait_nbits_field(f, levels + column * plait_nbits_level_bytes(f), k);
        to[k].f = ((float)level - zero) * scale;
    }
}

/* The scratch holds a column of B, and then a row of A. */
static plait_status multiply_column(const void *arg, int64_t column, plait_wide *weights,
                                    meter *m) {
    const nbits_job *job = arg;
    const plait_tensor *a = job->run->inputs[PLAIT_NBITS_A], *y = job->run->outputs[0];
    const plait_tensor *bias = plait_run_input(job->run, PLAIT_NBITS_BIAS);
    plait_wide *row = weights + job->depth;
    unpack_column(job, column, weights);
    for (int64_t i = 0; i < plait_tensor_span(y, 0, y->rank - 1); i++) {
        plait_wide_load(row, a->dtype, plait_element(a, i * job->depth), 1, job->depth);
        double sum = bias ? plait_number_at(bias, column) : 0;
        for (int64_t k = 0; k < job->depth; k++)
            sum += row[k].f * weights[k].f;
        plait_store_double(y->dtype, y->data, i * job->format.columns + column, sum);
        PLAIT_TRY(spend(m, job->depth));
    }
    return PLAIT_OK;
}

static plait_status nbits_run(const plait_run *run) {
    const plait_tensor *groups = plait_run_input(run, PLAIT_NBITS_GROUPS);
    nbits_job job = {run, plait_nbits_of(run->node), .groups = groups ? groups->data : NULL};
    job.depth = plait_tensor_count(run->inputs[PLAIT_NBITS_LEVELS]) ? job.format.depth : 0;
    for (int64_t k = 0; groups && k < job.depth; k++)
        if (job.groups[k] < 0 || job.groups[k] >= plait_nbits_blocks(&job.format))
            return PLAIT_FAIL("g_idx holds %d, which is not a block", job.groups[k]);
    return for_each_costly_line(run, job.format.columns,
                                plait_tensor_count(run->inputs[PLAIT_NBITS_A]), 2 * job.depth + 1,
                                multiply_column, &job);
}

static int64_t nbits_flops(const plait_shape *call) {
    plait_graph *graph = call->graph;
    return DIM(MUL, count_of(call, PLAIT_NBITS_A), 2 * plait_attr_int(call->node, "N"));
}

/* ---- MatMulBnb4 is a MatMul by plait.DequantizeBnb4, which gives the N by K matrix. Two codes
 * share a byte, the first in its high half, and blocks run on across rows. */

static plait_status check_codes(const plait_shape *call, int32_t first) {
    PLAIT_TRY(need_sizes(call->node, "K N block_size", 1));
    if ((uint64_t)plait_attr_int(call->node, "quant_type") > 1)
        return PLAIT_FAIL("quant_type must be 0, for FP4, or 1, for NF4");
    int64_t count = plait_attr_int(call->node, "K") * plait_attr_int(call->node, "N");
    PLAIT_TRY(plait_need_dtype(call, first, PLAIT_ONLY(PLAIT_U8)));
    PLAIT_TRY(plait_need_dtype(call, first + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(need_count(call, first, plait_ceil_div(count, 2)));
    return need_count(call, first + 1,
                      plait_ceil_div(count, plait_attr_int(call->node, "block_size")));
}

static plait_status codes_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    out->dtype = PLAIT_F32;
    out->rank = 2;
    out->dims[0] = plait_attr_int(call->node, "N");
    out->dims[1] = plait_attr_int(call->node, "K");
    return check_codes(call, 0);
}

static void decode_row(void *arg, int64_t row, int32_t worker) {
    static const float numbers[2][16] = {
        {0, 1 / 192.0F, 2 / 3.0F, 1, 1 / 3.0F, 0.5F, 1 / 6.0F, 0.25F, -0.0F, -1 / 192.0F, -2 / 3.0F,
         -1, -1 / 3.0F, -0.5F, -1 / 6.0F, -0.25F},
        {-1, -0.696192801F, -0.525073051F, -0.394917488F, -0.284441382F, -0.18477343F,
         -0.0910500363F, 0, 0.0795802996F, 0.160930201F, 0.246112302F, 0.337915242F, 0.440709829F,
         0.562617004F, 0.722956836F, 1}};
    const plait_run *run = arg;
    const float *table = numbers[plait_attr_int(run->node, "quant_type")];
    const uint8_t *codes = run->inputs[0]->data;
    const plait_tensor *scales = run->inputs[1];
    float *to = run->outputs[0]->data;
    int64_t block = plait_attr_int(run->node, "block_size"), length = run->outputs[0]->dims[1];
    for (int64_t i = row * length, end = i + length; i < end;) {
        float scale = (float)plait_number_at(scales, i / block);
        for (int64_t stop = PLAIT_MIN(end, (i / block + 1) * block); i < stop; i++)
            to[i] = table[codes[i >> 1] >> (i & 1 ? 0 : 4) & 15] * scale;
    }
}

static plait_status codes_run(const plait_run *run) {
    host->parallel_for(run->outputs[0]->dims[0], decode_row, (void *)run);
    return PLAIT_OK;
}

static plait_status bnb_shape(const plait_shape *call) {
    PLAIT_TRY(check_codes(call, 1));
    bool transposes = plait_attr_int(call->node, "transB");
    return product_shape(call, plait_attr_int(call->node, transposes ? "K" : "N"),
                         plait_attr_int(call->node, transposes ? "N" : "K"));
}

static plait_status bnb_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *a = widened(b, operand(b, 0));
    plait_value *weights = PLAIT_BUILD(b, "plait.DequantizeBnb4", host->node_attrs(node),
                                       operand(b, 1), operand(b, 2));
    weights = plait_attr_int(node, "transB") ? MAKE(Transpose, weights) : weights;
    return give(b, results, 0, MAKE(MatMul, a, plait_cast_to(b, weights, dtype_of(a))));
}

/* ---- GatherBlockQuantized */

enum { DATA, INDICES, SCALES, ZEROS };

/* How many levels share each element of the data, along its last axis. */
static int64_t levels_in_element(const plait_node *node, plait_dtype dtype) {
    return dtype == PLAIT_U8 ? 8 / plait_attr_int(node, "bits") : 1;
}

static plait_status gather_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    plait_type levels = *call->inputs[DATA], *out = call->outputs[0];
    const plait_type *indices = call->inputs[INDICES];
    PLAIT_TRY(need_bits(call->node));
    PLAIT_TRY(need_sizes(call->node, "block_size", 0));
    PLAIT_TRY(plait_need_dtype(call, DATA, PLAIT_ONLY(PLAIT_U8) | PLAIT_NARROW_SET));
    PLAIT_TRY(plait_need_dtype(call, INDICES, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_share_dtype(call, SCALES, SCALES + 1, PLAIT_FLOAT_SET));
    if (!levels.dtype || levels.rank < 0 || indices->rank < 0)
        return PLAIT_OK;
    int32_t axis, quantised;
    PLAIT_TRY(plait_need_dtype(call, ZEROS, PLAIT_ONLY(levels.dtype)));
    PLAIT_TRY(plait_need_rank(call, SCALES, levels.rank, levels.rank));
    PLAIT_TRY(plait_need_rank(call, ZEROS, levels.rank, levels.rank));
    PLAIT_TRY(plait_check_axis(plait_attr_int(call->node, "gather_axis"), levels.rank, &axis));
    PLAIT_TRY(
        plait_check_axis(plait_attr_int(call->node, "quantize_axis"), levels.rank, &quantised));
    int64_t packed = levels_in_element(call->node, levels.dtype);
    if (packed > 1 && (quantised != levels.rank - 1 || axis == quantised))
        return PLAIT_FAIL("packed levels must be quantised along their last axis, and gathered "
                          "along another");
    levels.dims[quantised] = DIM(MUL, levels.dims[quantised], packed);
    PLAIT_TRY(plait_set_rank(out, levels.rank + indices->rank - 1));
    for (int32_t i = 0; i < out->rank; i++)
        out->dims[i] = i < axis                   ? levels.dims[i]
                       : i < axis + indices->rank ? indices->dims[i - axis]
                                                  : levels.dims[i - indices->rank + 1];
    return PLAIT_OK;
}

static plait_value *gathered(plait_builder b, plait_value *x, plait_value *indices, int32_t axis) {
    return PLAIT_BUILD(b, "Gather", PLAIT_ATTRS(PLAIT_INT("axis", axis)), x, indices);
}

/* The levels that share the bytes of x, as a longer last axis. */
static plait_value *unpacked(plait_builder b, plait_value *x) {
    int64_t bits = plait_attr_int(b.origin, "bits"),
            count = levels_in_element(b.origin, dtype_of(x));
    if (count == 1)
        return x;
    plait_value *shifts =
        plait_build_ints(b, (int64_t[]){0, bits, 2 * bits, 3 * bits}, (int32_t)count);
    plait_value *fields =
        PLAIT_BUILD(b, "BitShift", PLAIT_ATTRS(PLAIT_STRING("direction", "RIGHT")),
                    with_trailing_axes(b, x, 1), plait_cast_to(b, shifts, PLAIT_U8));
    fields = MAKE(BitwiseAnd, fields, number_like(b, x, (1 << bits) - 1));
    plait_value *length = MAKE(Mul, size_of(b, x, rank_of(x) - 1), INTS(count));
    return reshaped(b, fields, JOIN(sizes_between(b, x, 0, rank_of(x) - 1), length));
}

/* The scales or zero points that go with the gathered levels, as floats. */
static plait_value *parameters_for(plait_builder b, plait_value *given, plait_value *indices,
                                   plait_value *levels) {
    int32_t rank = rank_of(given), axis = plait_axis(plait_attr_int(b.origin, "gather_axis"), rank);
    int32_t quantised = plait_axis(plait_attr_int(b.origin, "quantize_axis"), rank);
    int64_t size = plait_attr_int(b.origin, "block_size");
    plait_value *block = number_like(b, indices, size ? (double)size : 0x1p60);
    if (axis == quantised)
        return plait_cast_to(b, gathered(b, given, MAKE(Div, indices, block), axis), PLAIT_F32);
    if (host->value_type(given)->dims[axis] == 1)
        indices = MAKE(Sub, indices, indices);
    plait_value *own = plait_cast_to(b, unpacked(b, gathered(b, given, indices, axis)), PLAIT_F32);
    quantised += quantised > axis ? rank_of(indices) - 1 : 0;
    return gathered(b, own, MAKE(Div, positions_along(b, levels, quantised), block), quantised);
}

/* An index out of range gives zeros. */
static plait_status gather_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *data = operand(b, DATA),
                *indices = plait_cast_to(b, operand(b, INDICES), PLAIT_I64);
    int32_t axis = plait_axis(plait_attr_int(node, "gather_axis"), rank_of(data));
    plait_value *size = MAKE(Squeeze, size_of(b, data, axis)), *zero = number_like(b, indices, 0);
    indices = MAKE(Where, MAKE(Less, indices, zero), MAKE(Add, indices, size), indices);
    plait_value *exists = MAKE(And, MAKE(GreaterOrEqual, indices, zero), MAKE(Less, indices, size));
    indices = MAKE(Where, exists, indices, zero);

    plait_value *levels = unpacked(b, gathered(b, data, indices, axis));
    plait_value *y = plait_cast_to(b, levels, PLAIT_F32);
    if (operand(b, ZEROS))
        y = MAKE(Sub, y, parameters_for(b, operand(b, ZEROS), indices, levels));
    else if (dtype_of(data) == PLAIT_U8)
        y = MAKE(Sub, y, number_like(b, y, 1 << (plait_attr_int(node, "bits") - 1)));
    y = MAKE(Mul, y, parameters_for(b, operand(b, SCALES), indices, levels));
    exists = with_trailing_axes(b, exists, rank_of(data) - 1 - axis);
    return give(b, results, 0, MAKE(Where, exists, y, number_like(b, y, 0)));
}

#define SIZE_ATTRS                                                                                 \
    PLAIT_REQUIRED(INT, "K"), PLAIT_REQUIRED(INT, "N"), PLAIT_REQUIRED(INT, "block_size")
#define BNB_ATTRS                                                                                  \
    PLAIT_ATTRS(SIZE_ATTRS, PLAIT_REQUIRED(INT, "quant_type"), PLAIT_INT("transB", 1),             \
                PLAIT_INT("training_mode", 0))

const plait_op low_bits_ops[] = {
    CONTRIB_OP(
        "MatMulNBits", 3, 6,
        .attrs = PLAIT_ATTRS(SIZE_ATTRS, PLAIT_INT("bits", 4), PLAIT_INT("accuracy_level", 0),
                             PLAIT_INT("weight_prepacked", 0)),
        .shape = nbits_shape, .reverse = reverse_dtype, .run = nbits_run, .flops = nbits_flops),
    CONTRIB_OP("MatMulBnb4", 3, 3, .attrs = BNB_ATTRS, .shape = bnb_shape, .reverse = reverse_dtype,
               .expand = bnb_expand),
    PLAIT_OP("DequantizeBnb4", 2, 2, .domain = "plait", .attrs = BNB_ATTRS, .shape = codes_shape,
             .run = codes_run),
    CONTRIB_OP("GatherBlockQuantized", 3, 4,
               .attrs = PLAIT_ATTRS(PLAIT_INT("bits", 4), PLAIT_INT("block_size", 128),
                                    PLAIT_INT("gather_axis", 0), PLAIT_INT("quantize_axis", 1)),
               .shape = gather_shape, .expand = gather_expand),
    {0},
};
