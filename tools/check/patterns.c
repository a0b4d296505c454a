/* The graphs that a plugin is offered. */
#include <string.h>

#include "tools/check/sketch.h"

#define MATRIX "x[M,N]"
#define PAIR "a[M,N] b[M,N]"
#define LAYER "x[M,K] w[K,N] v[N]"
#define IMAGE "x[B,C,H,W]"
#define HEADS "q[B,C,M,K] k[B,C,N,K] x[B,C,N,K]"
#define PADDED "pads=[1,1,1,1]"

/* Operators that need attributes or particular shapes, and nodes that are fused or rewritten. */
static const plait_pattern written[] = {
    {PAIR, "p = Add(a, b); q = Mul(p, a); y = Relu(q)"},
    {PAIR, "p = Neg(b); y = Add(a, p)"},
    {PAIR, "p = Sub(a, b); q = Tanh(p); y = Exp(q); z = Mul(p, b)"},
    {PAIR, "p = Less(a, b); y = Where(p, a, b)"},
    {MATRIX, "p = Sigmoid(x); y = Mul(x, p)"},
    {MATRIX, "p = Relu(x); q = Abs(p); r = Neg(q); y = Neg(r)"},
    {MATRIX, "p = Mul(x, T[] {1}); q = Add(p, T[] {0}); y = Div(q, T[] {2})"},
    {MATRIX, "p = Sub(x, x); y = Mul(x, T[] {0})"},
    {MATRIX, "p = Exp(x); q = Exp(x); y = Add(p, q)"},
    {MATRIX " w[N] v[N]", "p = Add(w, v); q = Mul(x, p); y = Add(q, v)"},
    {MATRIX, "y = Pow(x, T[] {2})"},
    {MATRIX, "y = Clip(x, T[] {0}, T[] {1})"},
    {MATRIX, "y = Cast<to=1>(x)"},
    {MATRIX, "p = Cast<to=11>(x); y = Cast<to=10>(p)"},

    {MATRIX, "y = ReduceSum(x, i64[1] {1})"},
    {MATRIX, "y = ReduceMax<keepdims=0>(x, i64[1] {0})"},
    {MATRIX, "p = ReduceMean(x, i64[1] {-1}); q = Sub(x, p); y = Mul(q, q)"},
    {PAIR, "p = Mul(a, b); y = ReduceSum<keepdims=0>(p, i64[1] {0})"},
    {PAIR, "p = Add(a, b); y = Softmax(p)"},
    {MATRIX, "y = Softmax<axis=0>(x)"},
    {MATRIX " w[N] v[N]", "y = LayerNormalization<epsilon=0.01>(x, w, v)"},
    {MATRIX " w[N]", "y = RMSNormalization<epsilon=0.01>(x, w)"},
    {MATRIX, "y = CumSum(x, i64[] {1})"},

    {MATRIX, "p = Transpose(x); y = Relu(p)"},
    {"x[B,M,N]", "p = Transpose<perm=[2,0,1]>(x); y = Transpose<perm=[1,2,0]>(p)"},
    {MATRIX, "p = Reshape(x, i64[1] {-1}); y = Abs(p)"},
    {MATRIX, "p = Shape(x); q = Flatten<axis=0>(x); y = Reshape(q, p)"},
    {MATRIX, "p = Unsqueeze(x, i64[1] {0}); y = Expand(p, i64[3] {2, 1, 1})"},
    {MATRIX, "p = Slice(x, i64[1] {1}, i64[1] {9999}, i64[1] {1}, i64[1] {2}); y = Neg(p)"},
    {MATRIX, "p, q = Split<axis=1, num_outputs=2>(x); y = Abs(p)"},
    {PAIR, "p = Relu(a); q = Abs(b); r = Concat<axis=0>(p, q); y = Neg(r)"},
    {PAIR, "y = Concat<axis=1>(a, b)"},
    {MATRIX, "y = Pad(x, i64[4] {0, 1, 2, 1})"},
    {MATRIX, "y = Tile(x, i64[2] {2, 3})"},
    {MATRIX, "p = Gather(x, i64[3] {0, -1, 0}); y = Tanh(p)"},

    {LAYER, "y = MatMul(x, w)"},
    {LAYER, "p = MatMul(x, w); q = Add(p, v); y = Relu(q)"},
    {LAYER " u[K,N]", "p = MatMul(x, w); q = MatMul(x, u); r = Sigmoid(p); y = Mul(r, q)"},
    {LAYER " u[N,K]", "p = Gemm(x, w, v); q = Relu(p); r = MatMul(q, u); y = Add(r, x)"},
    {"x[M,K] w[N,K] v[N]", "y = Gemm<transB=1, alpha=0.5, beta=2.0>(x, w, v)"},
    {"x[K,M] w[K,N]", "p = Transpose(x); y = MatMul(p, w)"},
    {"x[B,M,K] w[K,N]", "p = MatMul(x, w); y = Gelu(p)"},
    {"x[B,M,K] z[B,K,N]", "y = MatMul(x, z)"},
    {"x[K] w[K,N]", "y = MatMul(x, w)"},
    {HEADS, "t = Transpose<perm=[0,1,3,2]>(k); s = MatMul(q, t); r = Mul(s, T[] {0.125}); "
            "p = Softmax(r); y = MatMul(p, x)"},
    {HEADS, "y = Attention(q, k, x)"},
    {"x[2,B,K] w[1,N,K] u[1,N,N]", "y = RNN<hidden_size=N>(x, w, u)"},
    {MATRIX, "p = QuantizeLinear(x, T[] {0.25}); q = DequantizeLinear(p, T[] {0.25}); "
             "y = Transpose(q)"},

    {IMAGE " w[K,C,3,3] v[K]", "p = Conv<" PADDED ">(x, w, v); y = Relu(p)"},
    {IMAGE " w[K,C,1,1] z[B,K,H,W]", "p = Conv(x, w); y = Add(p, z)"},
    {IMAGE " w[K,C,3,2]", "y = Conv<strides=[2,1], dilations=[1,2], pads=[2,1,0,1]>(x, w)"},
    {IMAGE " w[C,1,3,3] u[K,C,1,1]", "p = Conv<group=C, " PADDED ">(x, w); y = Conv(p, u)"},
    {"x[B,C,W] w[K,C,3]", "y = Conv<pads=[1,1]>(x, w)"},
    {IMAGE " w[C,K,2,2]", "y = ConvTranspose<strides=[2,2]>(x, w)"},
    {IMAGE " w[K,C,1,1] u[K] v[K]",
     "p = Conv(x, w); y = BatchNormalization(p, u, v, T[K] {0.25}, T[K] {2})"},
    {IMAGE " u[C] v[C]", "y = InstanceNormalization<epsilon=0.01>(x, u, v)"},
    {IMAGE, "y = MaxPool<kernel_shape=[3,3], strides=[2,2], " PADDED ">(x)"},
    {IMAGE, "y = AveragePool<kernel_shape=[2,2], " PADDED ">(x)"},
    {IMAGE, "p = GlobalAveragePool(x); y = Mul(x, p)"},
    {IMAGE, "y = Resize(x, _, f32[4] {1, 1, 2, 2})"},
};

enum { MOST_OPERANDS = 10, MOST_RESULTS = 4 };

/* The first `n_shaped` operands have the shape, and the others are scalars. */
static plait_status add_operator(plait_arena *arena, const plait_signature *op, const char *shape,
                                 int32_t n_shaped, const char *then, plait_patterns *patterns) {
    plait_text inputs = {""}, operands = {""};
    for (int32_t i = 0; i < op->n_inputs; i++) {
        plait_text_add(&inputs, "%c%s ", "abcefghijk"[i], i < n_shaped ? shape : "[]");
        plait_text_add(&operands, "%s%c", i ? ", " : "", "abcefghijk"[i]);
    }
    plait_pattern pattern = {plait_arena_string(arena, inputs.text),
                             plait_format(arena, "%.*s = %s(%s)%s", 3 * op->n_outputs - 2,
                                          "y, p, q, r", op->name.text, operands.text, then),
                             op->is_own};
    return pattern.inputs && pattern.nodes ? PLAIT_PUSH(arena, *patterns, pattern) : PLAIT_FAILED;
}

plait_status plait_list_patterns(plait_arena *arena, const plait_tested_plugin *subject,
                                 plait_patterns *patterns) {
    for (int32_t i = 0; i < PLAIT_COUNT(written); i++)
        PLAIT_TRY(PLAIT_PUSH(arena, *patterns, written[i]));
    for (int32_t i = 0; i < subject->operators.count; i++) {
        const plait_signature *op = &subject->operators.at[i];
        /* A matrix gathered by a matrix is so large that a sound kernel would seem to hang. */
        if (op->n_inputs > MOST_OPERANDS || op->n_outputs > MOST_RESULTS ||
            strcmp(op->name.text, "Gather") == 0)
            continue;
        PLAIT_TRY(add_operator(arena, op, "[M,N]", op->n_inputs, "", patterns));
        if (!op->is_own)
            continue;
        /* Nothing says what shapes it takes, so its shape rule is offered several. */
        PLAIT_TRY(add_operator(arena, op, "[N]", op->n_inputs, "; z = Neg(y)", patterns));
        PLAIT_TRY(add_operator(arena, op, "[B,C,H,W]", op->n_inputs, "", patterns));
        for (int32_t n_shaped = 1; n_shaped < op->n_inputs; n_shaped++)
            PLAIT_TRY(add_operator(arena, op, "[M,N]", n_shaped, "", patterns));
    }
    return PLAIT_OK;
}
