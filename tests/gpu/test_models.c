/* A small model of each family under gpu.ini, against the reference pipeline; and their training.
 */
#include "tests/gpu/gpu.h"

/* In a body, % stands before each weight's type, for `parameter` or nothing. Its result is `y`. */
typedef struct {
    const char *inputs, *body;
} family;

#define ATTENTION(mask)                                                                            \
    "  wq = %f32[8,24] random  qkv = MatMul(h, wq)  heads = Reshape(qkv, i64[4] {2, 4, 6, 4})"     \
    "  by_head = Transpose<perm=[0,2,1,3]>(heads)  q, k, v = Split<axis=1, "                       \
    "num_outputs=3>(by_head)"                                                                      \
    "  kt = Transpose<perm=[0,1,3,2]>(k)  s = MatMul(q, kt)  " mask "  p = Softmax(masked)"        \
    "  c = MatMul(p, v)  ct = Transpose<perm=[0,2,1,3]>(c)  j = Reshape(ct, i64[3] {2, 4, 8})"     \
    "  r = Add(j, h)  gain = %f32[8] random  n = LayerNormalization(r, gain)"                      \
    "  wf = %f32[8,8] random  bf = %f32[8] random  f = MatMul(n, wf)  fb = Add(f, bf)"             \
    "  y = Gelu(fb)"
#define EMBEDDING "table = %f32[5,8] random  h = Gather(table, ids)"

static const family resnet = {
    "x: f32[2,3,8,8]",
    "w1 = %f32[4,3,3,3] random  b1 = %f32[4] random  c1 = Conv<pads=[1,1,1,1]>(x, w1, b1)"
    "  r1 = Relu(c1)  p = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(r1)"
    "  w2 = %f32[4,4,1,1] random  c2 = Conv(p, w2)  s = Add(c2, p)  r2 = Relu(s)"
    "  g = GlobalAveragePool(r2)  f = Flatten(g)  w3 = %f32[3,4] random  b3 = %f32[3] random"
    "  y = Gemm<transB=1>(f, w3, b3)"};
static const family mobilenet = {
    "x: f32[1,4,6,6]",
    "w1 = %f32[4,1,3,3] random  d = Conv<group=4, strides=[2,2], auto_pad=\"SAME_UPPER\">(x, w1)"
    "  n = BatchNormalization(d, f32[4] random, f32[4] random, f32[4] random, f32[4] {2})"
    "  c = Clip(n, f32[] {0}, f32[] {6})  w2 = %f32[2,4,1,1] random  y = Conv(c, w2)"};
static const family bert = {"ids: i64[2,4], keep: bool[2,1,1,4]",
                            EMBEDDING ATTENTION("masked = Where(keep, s, f32[] {-30})")};
static const family gpt = {"ids: i64[2,4]",
                           EMBEDDING ATTENTION("causal = Trilu<upper=0>(bool[4,4] {1})"
                                               "  masked = Where(causal, s, f32[] {-inf})")};
static const family vit = {
    "x: f32[2,3,2,6]",
    "wp = %f32[8,3,2,2] random  e = Conv<strides=[2,2]>(x, wp)  flat = Reshape(e, i64[3] {2, 8, 3})"
    "  patches = Transpose<perm=[0,2,1]>(flat)  h = Concat<axis=1>(f32[2,1,8] random, "
    "patches)" ATTENTION("masked = Identity(s)")};
static const family whisper = {
    "x: f32[2,3,8]", "wc = %f32[8,3,3] random  e = Conv<strides=[2], pads=[1,1]>(x, wc)"
                     "  h = Transpose<perm=[0,2,1]>(e)" ATTENTION("masked = Identity(s)")};

#define CELL(t, h, c)                                                                              \
    "  a" #t " = Gemm<transB=1>(x" #t ", wx)  b" #t " = Gemm<transB=1>(" h ", wh)"                 \
    "  z" #t " = Add(a" #t ", b" #t ")  i" #t ", f" #t ", g" #t                                    \
    " = Split<axis=1, num_outputs=3>(z" #t ")"                                                     \
    "  si" #t " = Sigmoid(i" #t ")  sf" #t " = Sigmoid(f" #t ")  tg" #t " = Tanh(g" #t ")"         \
    "  u" #t " = Mul(sf" #t ", " c ")  v" #t " = Mul(si" #t ", tg" #t ")  c" #t " = Add(u" #t      \
    ", v" #t ")"                                                                                   \
    "  h" #t " = Tanh(c" #t ")"
static const family lstm = {
    "x: f32[4,3], h: f32[2,4]",
    "wx = %f32[12,3] random  wh = %f32[12,4] random  x0, x1 = Split<num_outputs=2>(x)" CELL(
        0, "h", "h") CELL(1, "h0", "c0") "  y = Identity(h1)"};

static const char *body_with(const family *f, const char *word) {
    const char *done = "", *rest = f->body;
    for (const char *mark; (mark = strchr(rest, '%')); rest = mark + 1)
        done = formatted("%s%.*s%s ", done, (int)(mark - rest), rest, word);
    return formatted("%s%s", done, rest);
}

static void each_family_runs_wholly_on_the_gpu(void **state) {
    const family *families[] = {&resnet, &mobilenet, &bert, &gpt, &vit, &whisper, &lstm};
    for (int32_t i = 0; i < PLAIT_COUNT(families); i++) {
        const char *graph = formatted("graph (%s) { %s  return y }", families[i]->inputs,
                                      body_with(families[i], ""));
        plait_model *model = parsed("gpu", graph);
        expect_all_on_gpu(model, NULL);
        expect_same_answers(model, parsed("", graph), NULL, 1e-4);
    }
}

/* ---- Training */

/* A step of descent on the sum of the squares of y, for each weight that is named. */
static const char *training_step(const family *f, const char *weights) {
    const char *gradients = "", *wanted = "", *steps = "", *updates = "";
    for (plait_text w; plait_next_word(&weights, &w);) {
        gradients = formatted("%s%sd_%s", gradients, *gradients ? ", " : "", w.text);
        wanted = formatted("%s, %s", wanted, w.text);
        steps = formatted(
            "%1$s  next_%2$s = \"plait\".SGD<weight_decay=0.1>(%2$s, d_%2$s, f32[] {0.002}) update",
            steps, w.text);
        updates = formatted("%1$s, update %2$s = next_%2$s", updates, w.text);
    }
    return formatted("graph (%s) { %s  loss = Mul(y, y)  %s = \"plait\".Gradient(loss%s) backward 0"
                     "  %s  return y%s }",
                     f->inputs, body_with(f, "parameter"), gradients, wanted, steps, updates);
}

/* Each run sees the weights that the last one left, so the answers drift apart if any is wrong. */
static void expect_training(const family *f, const char *weights, tensors inputs) {
    const char *graph = training_step(f, weights);
    plait_model *model = parsed("gpu", graph), *reference = parsed("", graph);
    tensors first = run(parsed("", graph), inputs), last = first;
    for (int32_t step = 0; step < 4; step++)
        expect_close(run(model, inputs)[0], (last = run(reference, inputs))[0], 1e-4);
    assert_memory_not_equal(first[0]->data, last[0]->data, plait_tensor_bytes(first[0]));
    expect_all_on_gpu(model, inputs);
    int64_t downloads = calls_of("cuMemcpyDtoHAsync");
    run(model, inputs);
    assert_int_equal(calls_of("cuMemcpyDtoHAsync") - downloads, 1);
}

static void a_convolutional_network_trains_with_its_weights_on_the_gpu(void **state) {
    expect_training(&resnet, "w1 b1 w2 w3 b3", INPUTS("f32[2,3,8,8]"));
}

static void so_does_a_transformer(void **state) {
    expect_training(&gpt, "table wq gain wf bf", INPUTS("i64[2,4] {0, 4, 4, 1, 2, 4, 0, 0}"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_family_runs_wholly_on_the_gpu),
        TEST(a_convolutional_network_trains_with_its_weights_on_the_gpu),
        TEST(so_does_a_transformer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
