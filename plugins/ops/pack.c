/* Pack and Unpack. A group of codes is the digits of one number, and the numbers of a line lie end
 * to end in its words. The least significant digit, and bit, comes first. */
#include <inttypes.h>

#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"

#define WORD_SET (PLAIT_ONLY(PLAIT_U8) | PLAIT_ONLY(PLAIT_U32))

typedef struct {
    int64_t radix, group_size;
    int32_t group_bits;
} coding;

static plait_status read_coding(const plait_node *node, coding *c) {
    int64_t bits = plait_attr_int(node, "bits"), numbers = 1;
    bool has_bits = plait_attr_of(node, "bits");
    if (has_bits == !!plait_attr_of(node, "radix") ||
        has_bits == !!plait_attr_of(node, "group_size"))
        return PLAIT_FAIL("it needs either bits, or both radix and group_size");
    PLAIT_TRY(has_bits ? need_int_attr(node, "bits", 1, 8) : need_int_attr(node, "radix", 2, 256));
    PLAIT_TRY(need_int_attr(node, "group_size", !has_bits, INT64_MAX));
    c->radix = has_bits ? INT64_C(1) << bits : plait_attr_int(node, "radix");
    c->group_size = has_bits ? 1 : plait_attr_int(node, "group_size");

    for (int64_t i = 0; i < c->group_size; i++)
        if (__builtin_mul_overflow(numbers, c->radix, &numbers))
            return PLAIT_FAIL("a group of %" PRId64 " codes of radix %" PRId64 " exceeds 63 bits",
                              c->group_size, c->radix);
    c->group_bits = 64 - __builtin_clzll(numbers - 1);
    return PLAIT_OK;
}

static plait_dim words_for(plait_graph *graph, const coding *c, plait_dim codes, plait_dtype word) {
    if (!word)
        return PLAIT_DIM_UNKNOWN;
    int32_t word_bits = plait_dtype_bits(word);
    plait_dim groups = DIM(DIV, DIM(ADD, codes, c->group_size - 1), c->group_size);
    return DIM(DIV, DIM(ADD, DIM(MUL, groups, c->group_bits), word_bits - 1), word_bits);
}

static plait_status pack_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    coding c;
    int32_t axis;
    PLAIT_TRY(read_coding(call->node, &c));
    PLAIT_TRY(need_axis_attr(call, &axis));
    PLAIT_TRY(keep_shape(call, PLAIT_ONLY(PLAIT_U8)));
    PLAIT_TRY(need_dtype_attr(call->node, "output_type", WORD_SET, &out->dtype));
    if (axis >= 0)
        out->dims[axis] = words_for(call->graph, &c, out->dims[axis], out->dtype);
    return PLAIT_OK;
}

static plait_status unpack_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    coding c;
    int32_t axis;
    plait_dim count = 0;
    PLAIT_TRY(read_coding(call->node, &c));
    PLAIT_TRY(need_axis_attr(call, &axis));
    PLAIT_TRY(keep_shape(call, WORD_SET));
    PLAIT_TRY(read_size(call, 1, &count));
    out->dtype = PLAIT_U8;
    if (axis < 0)
        return PLAIT_OK;
    out->dims[axis] = count;
    if (plait_dim_differs(in->dims[axis], words_for(call->graph, &c, count, in->dtype)))
        return PLAIT_FAIL("axis %d of %s does not hold just the words for %" PRId64 " codes", axis,
                          plait_type_text(in).text, count);
    return PLAIT_OK;
}

/* ---- Kernels */

typedef struct {
    coding coding;
    plait_tensor codes, words; /* with the axis last */
    int64_t n_codes, n_words;
    int32_t word_bits;
} packing;

static void pack_line(const void *job, int64_t line, plait_wide *codes) {
    const packing *p = job;
    plait_wide *words = codes + p->n_codes, *word = words;
    unsigned __int128 pending = 0;
    int32_t n_pending = 0;
    plait_wide_read(codes, &p->codes, line * p->n_codes, p->n_codes);
    for (int64_t first = 0; first < p->n_codes; first += p->coding.group_size) {
        uint64_t number = 0;
        for (int64_t i = PLAIT_MIN(first + p->coding.group_size, p->n_codes); i-- > first;)
            number = number * p->coding.radix + codes[i].u;
        pending |= (unsigned __int128)number << n_pending;
        for (n_pending += p->coding.group_bits; n_pending >= p->word_bits;) {
            word++->u = (uint64_t)pending;
            pending >>= p->word_bits;
            n_pending -= p->word_bits;
        }
    }
    if (n_pending > 0)
        word->u = (uint64_t)pending;
    plait_wide_write(&p->words, line * p->n_words, words, p->n_words);
}

static void unpack_line(const void *job, int64_t line, plait_wide *codes) {
    const packing *p = job;
    plait_wide *word = codes + p->n_codes;
    unsigned __int128 pending = 0;
    int32_t n_pending = 0;
    plait_wide_read(word, &p->words, line * p->n_words, p->n_words);
    for (int64_t first = 0; first < p->n_codes; first += p->coding.group_size) {
        for (; n_pending < p->coding.group_bits; n_pending += p->word_bits)
            pending |= (unsigned __int128)word++->u << n_pending;
        uint64_t number = (uint64_t)pending & UINT64_MAX >> (64 - p->coding.group_bits);
        pending >>= p->coding.group_bits;
        n_pending -= p->coding.group_bits;
        for (int64_t i = first; i < PLAIT_MIN(first + p->coding.group_size, p->n_codes); i++) {
            codes[i].u = number % p->coding.radix;
            number /= p->coding.radix;
        }
    }
    plait_wide_write(&p->codes, line * p->n_codes, codes, p->n_codes);
}

static plait_status code_lines(const plait_run *run, const plait_tensor *codes,
                               const plait_tensor *words, line_fn fn) {
    int32_t axis = axis_attr(run);
    packing p = {.codes = with_axes_last(codes, 1U << axis),
                 .words = with_axes_last(words, 1U << axis),
                 .n_codes = codes->dims[axis],
                 .n_words = words->dims[axis],
                 .word_bits = plait_dtype_bits(words->dtype)};
    PLAIT_TRY(read_coding(run->node, &p.coding));
    return for_each_line(plait_tensor_count(codes) / p.n_codes, p.n_codes, p.n_codes + p.n_words,
                         fn, &p);
}

static plait_status pack_run(const plait_run *run) {
    const uint8_t *codes = run->inputs[0]->data;
    coding c;
    PLAIT_TRY(read_coding(run->node, &c));
    for (int64_t i = 0, count = plait_tensor_count(run->inputs[0]); i < count; i++)
        if (codes[i] >= c.radix)
            return PLAIT_FAIL("the code %d is not below %" PRId64, codes[i], c.radix);
    return code_lines(run, run->inputs[0], run->outputs[0], pack_line);
}

static plait_status unpack_run(const plait_run *run) {
    return code_lines(run, run->outputs[0], run->inputs[0], unpack_line);
}

#define CODING_ATTRS                                                                               \
    PLAIT_INT("axis", -1), PLAIT_OMITTABLE(INT, "bits"), PLAIT_OMITTABLE(INT, "radix"),            \
        PLAIT_OMITTABLE(INT, "group_size")

const plait_op pack_ops[] = {
    PLAIT_OP("Pack", 1, 1, .attrs = PLAIT_ATTRS(CODING_ATTRS, PLAIT_INT("output_type", PLAIT_U8)),
             .shape = pack_shape, .run = pack_run),
    PLAIT_OP("Unpack", 2, 2, .size_inputs = 2, .attrs = PLAIT_ATTRS(CODING_ATTRS),
             .shape = unpack_shape, .run = unpack_run),
    {0},
};
