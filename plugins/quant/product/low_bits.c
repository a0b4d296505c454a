/* MatMulNBits in float32 on constant weights, without groups or a bias. The qdq pass brings the
 * operator's other forms to this one. */
#include "plugins/quant/product/low_bits.h"

#include "plugins/quant/product/product.h"
#include "sdk/op/compose.h"

#define KERNELS PLAIT_SIMD_CHOOSE(quant_low_kernels)

/* The accuracy_level that allows A to be quantised. */
enum { INT8_ACCURACY = 4 };

static bool takes(const plait_node *node) {
    if (!plait_is_op(node, PLAIT_NBITS_OP))
        return false;
    const plait_value *levels = host->node_input(node, PLAIT_NBITS_LEVELS);
    const plait_value *zeros = host->node_input(node, PLAIT_NBITS_ZEROS);
    bool is_plain = knows_inputs(node) && plait_input_type(node, A)->dtype == PLAIT_F32 &&
                    !host->node_input(node, PLAIT_NBITS_GROUPS) &&
                    !host->node_input(node, PLAIT_NBITS_BIAS);
    if (is_plain && plait_nbits_of(node).block % LEAST_BLOCK == 0 && plait_is_constant(levels) &&
        plait_dim_product(NULL, host->value_type(levels), 0, rank_of(levels)) > 0 &&
        plait_is_constant(host->node_input(node, PLAIT_NBITS_SCALES)) &&
        (!zeros || plait_is_constant(zeros)))
        return true;
    host->explain(node, "it needs constant weights in blocks of a multiple of 16, in the form that "
                        "the qdq pass gives them");
    return false;
}

/* ---- Packing. Each of the three inputs goes to the store by itself, as nodes may share one. */

typedef struct {
    plait_nbits format;
    int32_t input;
    const plait_tensor *from;
    void *to;
} packing;

static int64_t panel_bytes(const plait_nbits *f, int32_t input, plait_dtype dtype) {
    int64_t each = dtype == PLAIT_U8 ? 1 : sizeof(float);
    return KERNELS->panel_columns * (input == PLAIT_NBITS_LEVELS ? plait_nbits_level_bytes(f)
                                                                 : plait_nbits_blocks(f) * each);
}

static void pack_panel(void *arg, int64_t index, int32_t worker) {
    const packing *job = arg;
    const plait_nbits *f = &job->format;
    int64_t width = KERNELS->panel_columns, first = index * width;
    int64_t columns = PLAIT_MIN(f->columns - first, width), blocks = plait_nbits_blocks(f);
    void *to = (char *)job->to + index * panel_bytes(f, job->input, job->from->dtype);
    if (job->input == PLAIT_NBITS_LEVELS) {
        KERNELS->pack(to, f, (const uint8_t *)job->from->data + first * plait_nbits_level_bytes(f),
                      columns);
        return;
    }
    for (int64_t j = 0; j < width; j++)
        for (int64_t i = 0; i < blocks; i++) {
            /* Scales are laid out as zero points in floats are. */
            float number = j < columns ? plait_nbits_zero(f, job->from, first + j, i) : 0;
            if (job->from->dtype == PLAIT_U8)
                ((uint8_t *)to)[i * width + j] = (uint8_t)number;
            else
                ((float *)to)[i * width + j] = number;
        }
}

static plait_status pack(void *arg, const plait_tensor *from, void *to) {
    packing *job = arg;
    job->from = from;
    job->to = to;
    host->parallel_for(plait_ceil_div(job->format.columns, KERNELS->panel_columns), pack_panel,
                       job);
    return PLAIT_OK;
}

static const void *packed(kernel *k, const plait_node *outer, int32_t input) {
    const plait_value *value = host->node_input(outer, k->ports[input]);
    plait_nbits f = plait_nbits_of(k->product);
    plait_text name = {""};
    plait_text_add(&name, "quant.low_bits.%d.%d.%dx%d.%d.%d", input, (int)KERNELS->panel_columns,
                   (int)f.depth, (int)f.columns, (int)f.bits, (int)f.block);
    int64_t panels = plait_ceil_div(f.columns, KERNELS->panel_columns);
    k->ports[input] = NONE;
    return host->value_pack(value, name.text, panels * panel_bytes(&f, input, dtype_of(value)),
                            pack, &(packing){f, input});
}

static plait_status compile(kernel *k, const plait_node *outer) {
    const plait_value *zeros = host->node_input(k->product, PLAIT_NBITS_ZEROS);
    low_weights *w = PLAIT_NEW(&k->base.arena, low_weights, 1);
    if (!w || !(w->words = packed(k, outer, PLAIT_NBITS_LEVELS)) ||
        !(w->scales = packed(k, outer, PLAIT_NBITS_SCALES)) ||
        (zeros && !(w->zeros = packed(k, outer, PLAIT_NBITS_ZEROS))))
        return PLAIT_FAILED;
    w->format = plait_nbits_of(k->product);
    w->has_float_zeros = plait_is_float(dtype_of(zeros));
    w->quantises_a = plait_attr_int(k->product, "accuracy_level") == INT8_ACCURACY &&
                     w->format.bits < 8 && KERNELS->multiplies_bytes;
    k->weights = w;
    return PLAIT_OK;
}

/* ---- Running */

/* Each block quantises its rows of A anew, or unpacks its columns of B. */
static blocking blocking_of(const kernel *k, const schedule *s) {
    const low_weights *w = k->weights;
    if (w->quantises_a)
        return (blocking){KERNELS->panel_columns, .most_rows = 24, .most_columns = 2048,
                          .tasks_per_thread = 2};
    return (blocking){KERNELS->panel_columns, .most_rows = 192,
                      .most_columns = s->stack.rows > 8 ? 192 : 1024, .tasks_per_thread = 4};
}

static int64_t room(const kernel *k, const schedule *s) {
    return KERNELS->room(k->weights, s->block_rows);
}

static void multiply(const kernel *k, const schedule *s, const block *b) {
    KERNELS->multiply(&(low_product){k->weights, b->rows, b->first_column, b->columns,
                                     b->tiles[A].data, b->tiles[A].row_stride, b->sums.data,
                                     b->sums.row_stride},
                      b->room);
}

const head low_bits_head = {takes, compile, NULL, blocking_of, room, multiply};
