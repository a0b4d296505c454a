/* DequantizePacked: the block formats of GGUF files. Each is a function from a block's bytes to one
 * of its numbers, in float arithmetic. Those that index a large codebook are refused. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"

static float half(const uint8_t *bytes) {
    return plait_f16_to_float(bytes[0] | bytes[1] << 8);
}

/* Fields come in groups of `width` bytes: first the lowest bits of each byte, then the next. */
static int field(const uint8_t *bytes, int bits, int width, int i) {
    int in_group = width * 8 / bits;
    return bytes[i / in_group * width + i % width] >> (i % in_group / width * bits) &
           ((1 << bits) - 1);
}

static float signed_byte(uint8_t byte) {
    return (float)((byte ^ 0x80) - 0x80);
}

/* ---- One scale to a block */

static float q1_0(const uint8_t *b, int i) {
    return field(b + 2, 1, 1, i) ? half(b) : -half(b);
}

static float q2_0(const uint8_t *b, int i) {
    return half(b) * (float)(field(b + 2, 2, 1, i) - 1);
}

static float q4_0(const uint8_t *b, int i) {
    return half(b) * (float)(field(b + 2, 4, 16, i) - 8);
}

static float q4_1(const uint8_t *b, int i) {
    return half(b) * (float)field(b + 4, 4, 16, i) + half(b + 2);
}

/* Four bytes of fifth bits, and then the rest. */
static int five_bits(const uint8_t *b, int i) {
    return field(b, 1, 1, i) << 4 | field(b + 4, 4, 16, i);
}

static float q5_0(const uint8_t *b, int i) {
    return half(b) * (float)(five_bits(b + 2, i) - 16);
}

static float q5_1(const uint8_t *b, int i) {
    return half(b) * (float)five_bits(b + 4, i) + half(b + 2);
}

static float q8_0(const uint8_t *b, int i) {
    return half(b) * signed_byte(b[2 + i]);
}

static float q8_1(const uint8_t *b, int i) {
    return half(b) * signed_byte(b[4 + i]);
}

static float q8_k(const uint8_t *b, int i) {
    return (float)plait_load_double(PLAIT_F32, b, 0) * signed_byte(b[4 + i]);
}

/* A byte is a fraction whose digits in base 3 are the levels. */
static float tq1_0(const uint8_t *b, int i) {
    static const uint8_t powers[] = {1, 3, 9, 27, 81};
    int first = i < 160 ? 0 : i < 240 ? 32 : 48, width = i < 160 ? 32 : i < 240 ? 16 : 4;
    i -= 5 * first;
    uint8_t rest = (uint8_t)(b[first + i % width] * powers[i / width]);
    return half(b + 52) * (float)((rest * 3 >> 8) - 1);
}

static float tq2_0(const uint8_t *b, int i) {
    return half(b + 64) * (float)(field(b, 2, 32, i) - 1);
}

/* ---- Parts with scales of their own */

static float q2_k(const uint8_t *b, int i) {
    return half(b + 80) * (float)(b[i / 16] & 15) * (float)field(b + 16, 2, 32, i) -
           half(b + 82) * (float)(b[i / 16] >> 4);
}

static float q3_k(const uint8_t *b, int i) {
    int scale = (field(b + 104, 2, 4, i / 16) << 4 | field(b + 96, 4, 8, i / 16)) - 32;
    return half(b + 108) * (float)scale *
           (float)((field(b, 1, 32, i) << 2 | field(b + 32, 2, 32, i)) - 4);
}

/* Twelve bytes hold each part's scale (which = 0) and offset (which = 1), in six bits. */
static float six_bits(const uint8_t *b, int part, int which) {
    int own = b[4 * which + part % 4];
    return (float)(part < 4 ? own & 63 : own >> 6 << 4 | (b[4 + part] >> 4 * which & 15));
}

static float with_offset(const uint8_t *b, int i, int level) {
    return half(b) * six_bits(b + 4, i / 32, 0) * (float)level -
           half(b + 2) * six_bits(b + 4, i / 32, 1);
}

static float q4_k(const uint8_t *b, int i) {
    return with_offset(b, i, field(b + 16, 4, 32, i));
}

static float q5_k(const uint8_t *b, int i) {
    return with_offset(b, i, field(b + 16, 1, 32, i) << 4 | field(b + 48, 4, 32, i));
}

static float q6_k(const uint8_t *b, int i) {
    return half(b + 208) * signed_byte(b[192 + i / 16]) *
           (float)((field(b + 128, 2, 32, i) << 4 | field(b, 4, 64, i)) - 32);
}

/* ---- Levels that are not evenly spaced */

static const float spread[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                               1,    13,   25,  38,  53,  69,  89,  113};
static const float twice_fp4[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

static float iq4_nl(const uint8_t *b, int i) {
    return half(b) * spread[field(b + 2, 4, 16, i)];
}

static float iq4_xs(const uint8_t *b, int i) {
    int scale = (field(b + 2, 2, 1, i / 32) << 4 | field(b + 4, 4, 1, i / 32)) - 32;
    return half(b) * (float)scale * spread[field(b + 8, 4, 16, i)];
}

static float mxfp4(const uint8_t *b, int i) {
    return ldexpf(1, b[0] - 128) * twice_fp4[field(b + 1, 4, 16, i)];
}

/* The scale is an unsigned 8-bit float, whose NaN counts as 0. */
static float nvfp4(const uint8_t *b, int i) {
    int code = b[i / 16], exponent = code >> 3 & 15;
    float scale = ldexpf((float)((code & 7) + (exponent ? 8 : 0)), PLAIT_MAX(exponent, 1) - 11);
    return (code == 0x7f ? 0 : scale) * twice_fp4[field(b + 4, 4, 8, i)];
}

/* ---- The operator */

typedef struct {
    const char *name;
    float (*number)(const uint8_t *block, int i);
    int count, bytes; /* of a block */
} format;

#define FORMAT(name, count, bytes)                                                                 \
    { "gguf:" #name, name, count, bytes }

static const format *format_of(const plait_node *node) {
    static const format formats[] = {
        FORMAT(q1_0, 128, 18),  FORMAT(q2_0, 64, 18),   FORMAT(q4_0, 32, 18),
        FORMAT(q4_1, 32, 20),   FORMAT(q5_0, 32, 22),   FORMAT(q5_1, 32, 24),
        FORMAT(q8_0, 32, 34),   FORMAT(q8_1, 32, 36),   FORMAT(q8_k, 256, 292),
        FORMAT(tq1_0, 256, 54), FORMAT(tq2_0, 256, 66), FORMAT(q2_k, 256, 84),
        FORMAT(q3_k, 256, 110), FORMAT(q4_k, 256, 144), FORMAT(q5_k, 256, 176),
        FORMAT(q6_k, 256, 210), FORMAT(iq4_nl, 32, 18), FORMAT(iq4_xs, 256, 136),
        FORMAT(mxfp4, 32, 17),  FORMAT(nvfp4, 64, 36)};
    for (int32_t i = 0; i < PLAIT_COUNT(formats); i++)
        if (strcmp(formats[i].name, plait_attr_string(node, "format")) == 0)
            return &formats[i];
    return NULL;
}

static plait_status packed_shape(const plait_shape *call) {
    const format *f = format_of(call->node);
    plait_type *out = call->outputs[0];
    plait_ints shape = plait_attr_ints(call->node, "shape");
    if (!f)
        return PLAIT_FAIL("the format \"%s\" is not supported",
                          plait_attr_string(call->node, "format"));
    PLAIT_TRY(need_tensor(call, 0, PLAIT_ONLY(PLAIT_U8), 1));
    PLAIT_TRY(need_dtype_attr(call->node, "output_dtype", PLAIT_FLOAT_SET, &out->dtype));
    PLAIT_TRY(plait_check_sizes(out->dtype, shape.count, shape.at));
    if (shape.count == 0 || shape.at[shape.count - 1] % f->count)
        return PLAIT_FAIL("the last size must be a multiple of the block's %d", f->count);
    plait_tensor result = plait_tensor_make(out->dtype, shape.count, shape.at, NULL);
    int64_t bytes = plait_tensor_count(&result) / f->count * f->bytes;
    if (plait_dim_differs(dim_of(call->inputs[0], 0), bytes))
        return PLAIT_FAIL("the input is %s, but the shape calls for %" PRId64 " bytes",
                          plait_type_text(call->inputs[0]).text, bytes);
    out->rank = shape.count;
    memcpy(out->dims, shape.at, shape.count * sizeof *shape.at);
    return PLAIT_OK;
}

typedef struct {
    const format *format;
    const uint8_t *from;
    const plait_tensor *to;
} decoding;

static void decode_block(const void *job, int64_t block, plait_wide *numbers) {
    const decoding *d = job;
    for (int i = 0; i < d->format->count; i++)
        numbers[i].f = d->format->number(d->from + block * d->format->bytes, i);
    plait_wide_store(plait_element(d->to, block * d->format->count), 1, d->to->dtype, numbers,
                     d->format->count);
}

static plait_status packed_run(const plait_run *run) {
    decoding job = {format_of(run->node), run->inputs[0]->data, run->outputs[0]};
    int count = job.format->count;
    return for_each_line(plait_tensor_count(job.to) / count, count, count, decode_block, &job);
}

const plait_op gguf_ops[] = {
    PLAIT_OP("DequantizePacked", 1, 1,
             .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(STRING, "format"), PLAIT_REQUIRED(INTS, "shape"),
                                  PLAIT_INT("output_dtype", PLAIT_F32)),
             .shape = packed_shape, .run = packed_run),
    {0},
};
