/* Small graphs that between them reach every plugin of the default pipeline. */
#ifndef TESTS_HOST_SAMPLER_H
#define TESTS_HOST_SAMPLER_H

#include <string.h>

#include "tests/support/support.h"

typedef struct {
    const char *settings, *graph;
    const char *shape, *other_shape; /* of the one input */
} sample;

static const sample samples[] = {
    {"default",
     "graph (x: f32[N,8,H,12]) {"
     "  c = Conv<pads=[1,1,1,1]>(x, f32[16,8,3,3] random, f32[16] random)  r = Relu(c)"
     "  d = Conv<group=16, pads=[1,1,1,1]>(r, f32[16,1,3,3] random)"
     "  p = MaxPool<kernel_shape=[2,2]>(d)  j = Concat<axis=1>(p, p)"
     "  v = Unsqueeze(j, i64[1] {2})  t = Conv(v, f32[4,32,1,2,2] random)  return t }",
     "f32[1,8,12,12]", "f32[2,8,7,12]"},
    {"default",
     "graph (x: f32[2,S,16]) {"
     "  n = LayerNormalization(x, f32[16] random)  q = MatMul(n, f32[16,16] random)"
     "  k = MatMul(n, f32[16,16] random)  t = Transpose<perm=[0,2,1]>(k)  s = MatMul(q, t)"
     "  p = Softmax(s)  a = MatMul(p, n)  w = Neg(f32[16] random)  b = Add(a, w)  g = Gelu(b)"
     "  return g }",
     "f32[2,40,16]", "f32[2,9,16]"},
    {"default",
     "graph (x: f32[N]) {"
     "  r = Relu(x)  i = NonZero(r)  g = Gather(x, i)  s = Shape(g)  z = Expand(f32[] {2}, s)"
     "  m = Mul(g, z)  top = ReduceMax<keepdims=0>(x)  c = Greater(top, f32[] {0})"
     "  y = If<then_branch=graph (a) { b = Exp(a)  return b },"
     "         else_branch=graph (a) { b = Neg(a)  return b }>(c | m)  return y }",
     "f32[50]", "f32[7]"},
    {"default",
     "graph (x: f32[N,2]) {"
     "  f = DFT(x)  l = LogCumSumExp(f)  u = Unique<axis=0>(l)"
     "  y = ScatterND<reduction=\"mean\">(u, i64[1,1] {0}, f32[1,2] random)  return y }",
     "f32[37,2]", "f32[12,2]"},
    {"default",
     "graph (x: f32[1,S,32]) {"
     "  past = f32[1,1,4,8] random  table = f32[9,4] random"
     "  a, k = \"com.microsoft\".GroupQueryAttention<num_heads=2, kv_num_heads=1, do_rotary=1>("
     "      x, _, _, past, past, i32[1] {3}, i32[] {4}, table, table)"
     "  h = Cast<to=10>(a)  y = MatMul(h, f16[16,20] random)  return y }",
     "f32[1,3,32]", "f32[1,1,32]"},
    {"default",
     "graph (x: f32[N,8,H,12]) {"
     "  s = f32[] {0.25}  q = QuantizeLinear(x, s)  d = DequantizeLinear(q, s)"
     "  w = DequantizeLinear(i8[8,8,3,3] random, s)  c = Conv<pads=[1,1,1,1]>(d, w)"
     "  r = QuantizeLinear(c, s)  e = DequantizeLinear(r, s)  a = Add(e, d)"
     "  t = QuantizeLinear(a, s)  f = DequantizeLinear(t, s)  p = MaxPool<kernel_shape=[2,2]>(f)"
     "  h = Tanh(p)  u = QuantizeLinear(h, s)  g = DequantizeLinear(u, s)"
     "  y = GlobalAveragePool(g)  return y }",
     "f32[1,8,12,12]", "f32[2,8,3,12]"},
    {"train",
     "graph (x: f32[N,8]) {"
     "  m = MatMul(x, f32[8,8] random)  t = Tanh(m)  a = Add(t, x)  p = Softmax(a)  y = Mul(p, m)"
     "  dx = \"plait\".Gradient(y, x)  return dx }",
     "f32[6,8]", "f32[3,8]"},
};

#define EACH_SAMPLE(s)                                                                             \
    for (const sample *(s) = samples; (s) < samples + PLAIT_COUNT(samples); (s)++)

/* For any thread. The caller frees the output's data. */
static inline plait_status run_once(plait_model *model, tensors inputs, plait_tensor *output) {
    *output = (plait_tensor){.size = sizeof *output};
    return plait_model_run(model, &(plait_call){sizeof(plait_call), inputs, &output});
}

/* For any thread. */
static inline bool gives(plait_model *model, tensors inputs, const plait_tensor *want) {
    plait_tensor got;
    bool same = run_once(model, inputs, &got) == PLAIT_OK && plait_same_dims(&got, want) &&
                memcmp(got.data, want->data, plait_tensor_bytes(want)) == 0;
    plait_free(got.data);
    return same;
}

#endif
