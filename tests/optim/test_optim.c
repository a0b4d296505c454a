/* The optimisers and clipping, against PyTorch's formulas written out in doubles. */
#include <math.h>

#include "tests/support/support.h"

#define PLAIN "pipeline.kernels=optim ops"
#define FUSED "pipeline.passes=infer simplify fuser_cpu memory; pipeline.kernels=views optim ops"

enum { ROWS = 3, COLUMNS = 11, COUNT = ROWS * COLUMNS, STEPS = 4 };

typedef struct {
    double momentum, decay, beta1, beta2;
    bool nesterov, lazy;
} recipe;

typedef struct {
    double weight, first, second;
} element;

static const double RATE = 0.125, SCALE = 0.75;

static void sgd(recipe r, element *e, double g) {
    g += r.decay * e->weight;
    e->first = r.momentum * e->first + g;
    e->weight -= RATE * (r.nesterov ? g + r.momentum * e->first : e->first);
}

static void adamw(recipe r, element *e, double g, int step) {
    e->weight *= 1 - RATE * r.decay;
    e->first = r.beta1 * e->first + (1 - r.beta1) * g;
    e->second = r.beta2 * e->second + (1 - r.beta2) * g * g;
    e->weight -= RATE * e->first / (1 - pow(r.beta1, step)) /
                 (sqrt(e->second / (1 - pow(r.beta2, step))) + 1e-8);
}

static const char *step_graph(const char *dtype, recipe r) {
    const char *node =
        r.beta1 ? formatted("w2, m2, v2 = \"plait\".AdamW<beta1=%f, beta2=%f, weight_decay=%f, "
                            "lazy=%d>(w, g, rate, scale, t2, m, v) update "
                            "return t2, update t = t2, update m = m2, update v = v2,",
                            r.beta1, r.beta2, r.decay, r.lazy)
                : formatted("w2%s = \"plait\".SGD<momentum=%f, weight_decay=%f, nesterov=%d, "
                            "lazy=%d>(w, g, rate, scale%s) update return t2, %s",
                            r.momentum ? ", m2" : "", r.momentum, r.decay, r.nesterov, r.lazy,
                            r.momentum ? ", m" : "", r.momentum ? "update m = m2," : "");
    return formatted("graph (g: %1$s[3,11]) { w = parameter %1$s[3,11] {0.5}"
                     "  m = parameter %1$s[3,11] {0}  v = parameter %1$s[3,11] {0}"
                     "  rate = parameter %1$s[] {0.125}  scale = parameter %1$s[] {0.75}"
                     "  t = parameter i64[] {0}  t2 = Add(t, i64[] {1}) update"
                     "  %2$s update w = w2 }",
                     dtype, node);
}

/* At each step another row has no gradient. */
static void expect_steps_like_pytorch(const char *settings, const char *dtype, recipe r,
                                      double tolerance) {
    plait_model *model = parsed(settings, step_graph(dtype, r));
    const char *shape = formatted("%s[3,11] {0}", dtype);
    plait_tensor *g = tensor(shape), *got = tensor(shape), *want = tensor(shape);
    element elements[COUNT];
    for (int i = 0; i < COUNT; i++)
        elements[i] = (element){.weight = 0.5};
    for (int step = 1; step <= STEPS; step++) {
        for (int i = 0; i < COUNT; i++) {
            bool idle = i / COLUMNS == step % ROWS;
            double gradient = idle ? 0 : (i * step % 7 - 3) / 4.0;
            plait_store_double(g->dtype, g->data, i, gradient);
            if (r.beta1 && !(idle && r.lazy))
                adamw(r, &elements[i], gradient * SCALE, step);
            else if (!(idle && r.lazy))
                sgd(r, &elements[i], gradient * SCALE);
            plait_store_double(want->dtype, want->data, i, elements[i].weight);
        }
        run(model, (const plait_tensor *[]){g});
    }
    assert_int_equal(plait_model_read(model, "w", got), PLAIT_OK);
    expect_close(got, want, tolerance);
}

static void expect_like_pytorch(recipe r) {
    for (int lazy = 0; lazy <= 1; lazy++) {
        r.lazy = lazy;
        expect_steps_like_pytorch(PLAIN, "f64", r, 1e-12);
        expect_steps_like_pytorch(FUSED, "f32", r, 1e-6);
        expect_steps_like_pytorch(FUSED, "f16", r, 3e-3);
    }
}

static void sgd_is_pytorchs(void **state) {
    expect_like_pytorch((recipe){0});
    expect_like_pytorch((recipe){.momentum = 0.875, .decay = 0.25});
    expect_like_pytorch((recipe){.momentum = 0.875, .nesterov = true});
}

static void adamw_is_pytorchs(void **state) {
    expect_like_pytorch((recipe){.beta1 = 0.875, .beta2 = 0.9375, .decay = 0.25});
}

static void each_weight_takes_one_pass_and_all_share_their_factors(void **state) {
    const char *graph = "graph (w: f32[9,8], g: f32[9,8], m: f32[9,8], v: f32[9,8], u: f32[5], "
                        "rate: f32[], t: i64[]) {"
                        "  w2, m2, v2 = \"plait\".AdamW(w, g, rate, _, t, m, v) update"
                        "  u2, n2, s2 = \"plait\".AdamW(u, u, rate, _, t, u, u) update"
                        "  return w2, m2, v2, u2, n2, s2 }";
    const plait_report *ran = report(parsed(FUSED, graph), NULL);
    int counts[3] = {0};
    for (int32_t i = 0; i < ran->n_steps; i++)
        counts[ran->steps[i]->output.rank]++;
    assert_in_range(counts[0], 1, 3);
    assert_int_equal(counts[1], 1);
    assert_int_equal(counts[2], 1);
}

static const char *const CLIP =
    "graph (a: f32[N,M], b: f32[2]) { t = Transpose(a)  p = \"plait\".SquaredNorm(t)"
    "  q = \"plait\".SquaredNorm(b)  total = Add(p, q)"
    "  scale = \"plait\".ClipScale<max_norm=2.0>(total)  return scale }";

static void clipping_scales_only_a_norm_that_is_too_large(void **state) {
    plait_model *model = parsed(FUSED, CLIP);
    expect_close(run(model, INPUTS("f32[1,1] {12}", "f32[2] {3, -4}"))[0],
                 tensor("f32[] {0.15384614}"), 1e-7);
    expect_close(run(model, INPUTS("f32[1,1] {1}", "f32[2] {1, 0}"))[0], tensor("f32[] {1}"), 0);
    expect_close(run(model, INPUTS("f32[1,1] {nan}", "f32[2]"))[0], tensor("f32[] {nan}"), 0);
    expect_like_reference(FUSED, CLIP, INPUTS("f32[301,173]", "f32[2]"), 1e-7);
    expect_like_reference(FUSED, CLIP, INPUTS("f32[0,3]", "f32[2] {9}"), 1e-7);
}

static void wrong_nodes_are_refused(void **state) {
    static const char *const cases[][2] = {
        {"y = \"plait\".SGD(w, u, r)", "differ in shape"},
        {"y = \"plait\".SGD<momentum=0.9>(w, w, r, _, w)", "2 outputs"},
        {"y, z = \"plait\".SGD<momentum=0.9>(w, w, r)", "needs input 5"},
        {"y = \"plait\".SGD<weight_decay=-1.0>(w, w, r)", "weight_decay is -1"},
        {"y, m, v = \"plait\".AdamW<beta2=1.0>(w, w, r, _, r, w, w)", "beta2 is 1"},
        {"y, m, v = \"plait\".AdamW(w, w, r, _, _, w, w)", "number of the step"},
        {"y = \"plait\".ClipScale<max_norm=0.0>(r)", "max_norm is 0"}};
    for (int i = 0; i < PLAIT_COUNT(cases); i++)
        expect_refusal(
            PLAIN, formatted("graph (w: f32[2], u: f32[3], r: f32[]) { %s return y }", cases[i][0]),
            NULL, cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(sgd_is_pytorchs),
        TEST(adamw_is_pytorchs),
        TEST(each_weight_takes_one_pass_and_all_share_their_factors),
        TEST(clipping_scales_only_a_norm_that_is_too_large),
        TEST(wrong_nodes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
