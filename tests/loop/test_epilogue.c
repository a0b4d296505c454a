/* Epilogues on tiles. In each graph, the first input stands for the product. */
#include <math.h>
#include <string.h>

#include "sdk/base/copy.h"
#include "sdk/loop/epilogue.h"
#include "tests/support/support.h"

static plait_epilogue compiled(plait_arena *arena, plait_graph *graph) {
    plait_node *nodes[16];
    int32_t count = 0;
    PLAIT_EACH_NODE (node, graph)
        nodes[count++] = node;
    plait_value *result = host->graph_output(graph, 0);
    plait_epilogue epilogue;
    assert_int_equal(plait_epilogue_compile(arena, nodes, count, &result, 1, &epilogue), PLAIT_OK);
    return epilogue;
}

static plait_tile tile_of(const plait_tensor *operand, const plait_tensor *whole) {
    plait_tensor view = plait_broadcast(operand, 2, whole->dims);
    return (plait_tile){view.data, view.strides[0], view.strides[1]};
}

static void apply(plait_model *model, tensors inputs, const plait_tensor *result) {
    PLAIT_SCOPED_ARENA(arena);
    plait_epilogue epilogue = compiled(&arena, plait_model_graph(model));
    plait_tile tiles[8];
    for (int32_t k = 0; k < epilogue.n_read; k++) {
        int32_t input;
        host->value_producer(epilogue.operands[k], &input);
        tiles[k] = tile_of(inputs[input], result);
    }
    tiles[epilogue.n_read] = tile_of(result, result);
    void *scratch = host->allocate(epilogue.scratch_bytes);
    plait_epilogue_apply(&epilogue, result->dims[0], result->dims[1], tiles, scratch);
    host->free(scratch);
}

static void tiles_of_any_size_and_layout_match_the_reference(void **state) {
    plait_model *model = parsed("", "graph (p: f32[M,N], b: f32[N], s: f32[M,1], m: bool[M,N]) {"
                                    "  a = Add(p, b)  g = Gelu(a)  t = Mul(g, s)"
                                    "  y = Where(m, t, p)  return y }");
    const int sizes[][2] = {{1, 1}, {6, 16}, {5, 3}, {70, 1}, {33, 67}, {3, 2500}};
    for (int32_t i = 0; i < PLAIT_COUNT(sizes); i++) {
        int m = sizes[i][0];
        int n = sizes[i][1];
        const char *whole = formatted("f32[%d,%d]", m, n);
        tensors inputs = INPUTS(whole, formatted("f32[%d]", n), formatted("f32[%d,1]", m),
                                formatted("bool[%d,%d]", m, n));
        const plait_tensor *want = run(model, inputs)[0];

        plait_tensor *padded = tensor(formatted("f32[%d,%d]", m, n + 5));
        padded->dims[1] = n;
        plait_tensor *transposed = tensor(whole);
        plait_set_order(transposed, plait_order_make(2, (int32_t[]){1, 0}));
        const plait_tensor *results[] = {padded, transposed, inputs[0]};
        for (int32_t k = 0; k < PLAIT_COUNT(results); k++) {
            apply(model, inputs, results[k]);
            plait_tensor *got = tensor(whole);
            plait_copy(got, results[k]);
            expect_close(got, want, 1e-6);
        }
    }
}

static bool is_simple(const char *body, plait_simple_epilogue *simple) {
    PLAIT_SCOPED_ARENA(arena);
    plait_graph *graph = plait_model_graph(
        parsed("", formatted("graph (p: f32[4,4], b: f32[4], r: f32[4,4]) { %s return y }", body)));
    plait_epilogue epilogue = compiled(&arena, graph);
    return plait_epilogue_is_simple(&epilogue, host->graph_input(graph, 0), simple);
}

static void sums_and_clamps_are_simple(void **state) {
    plait_simple_epilogue simple;
    assert_true(is_simple("a = Add(b, p)  s = Add(a, r)  y = Relu(s)", &simple));
    assert_true(simple.n_addends == 2 && simple.clamps && simple.low == 0 && isinf(simple.high));
    assert_true(is_simple("y = Clip(p, f32[] {-1}, f32[] {6})", &simple));
    assert_true(simple.n_addends == 0 && simple.low == -1 && simple.high == 6);

    assert_false(is_simple("a = Relu(p)  y = Add(a, r)", &simple));
    assert_false(is_simple("a = Add(b, r)  y = Add(p, a)", &simple));
    assert_false(is_simple("y = Add(p, p)", &simple));
    assert_false(is_simple("y = Max(p, f32[] {nan})", &simple));
}

/* The same nodes make no idiom when x has a twin, which stands for it in one place. */
static void expect_idiom(int32_t prim, const char *body) {
    const char *form = "graph (x: f32[2,515], twin: f32[2,515]) { t = Identity(%s) %s return y }";
    plait_model *models[] = {parsed("", formatted(form, "twin", body)),
                             parsed("", formatted(form, "x", body))};
    plait_tensor *x = tensor("f32[2,515]");
    const float special[] = {0, -0.0F, INFINITY, -INFINITY, NAN, 1e-45F, -3, 3e38F};
    for (int32_t i = 0; i < plait_tensor_count(x); i++)
        ((float *)x->data)[i] *= 6;
    memcpy(x->data, special, sizeof special);

    const plait_tensor *results[] = {tensor("f32[2,515]"), tensor("f32[2,515]")};
    for (int32_t k = 0; k < 2; k++) {
        PLAIT_SCOPED_ARENA(arena);
        plait_loop loop = compiled(&arena, plait_model_graph(models[k])).loop;
        assert_int_equal(loop.instrs.at[loop.instrs.count - 2].prim == prim, k);
        apply(models[k], (const plait_tensor *[]){x, x}, results[k]);
    }
    expect_close(results[1], results[0], 0);
}

static void idioms_give_the_bits_of_their_primitives(void **state) {
    expect_idiom(PLAIT_LOOP_GELU, "a = Mul(x, f32[] {0.70710678}) b = Erf(a) c = Add(b, f32[] {1})"
                                  "h = Mul(f32[] {0.5}, t) y = Mul(c, h)");
    expect_idiom(PLAIT_LOOP_GELU_DIVIDED,
                 "a = Div(x, f32[] {1.4142135}) b = Erf(a) c = Add(b, f32[] {1})"
                 "d = Mul(t, c) y = Mul(d, f32[] {0.5})");
    expect_idiom(PLAIT_LOOP_GELU_TANH,
                 "a = Pow(x, f32[] {3}) b = Mul(a, f32[] {0.044715}) c = Add(x, b)"
                 "d = Mul(c, f32[] {0.79788456}) e = Tanh(d) f = Add(e, f32[] {1})"
                 "h = Mul(t, f32[] {0.5}) y = Mul(h, f)");
    expect_idiom(PLAIT_LOOP_SILU, "s = Sigmoid(x) y = Mul(t, s)");
    expect_idiom(PLAIT_LOOP_HARD_SWISH, "s = HardSigmoid<alpha=0.16666667>(x) y = Mul(t, s)");
    expect_idiom(PLAIT_LOOP_LEAKY,
                 "c = Less(x, f32[] {0}) m = Mul(f32[] {-0.2}, x) y = Where(c, m, t)");
}

static void the_operators_own_expressions_are_idioms(void **state) {
    const char *ops[] = {"Gelu", "Gelu<approximate=\"tanh\">", "HardSwish", "LeakyRelu"};
    for (int32_t i = 0; i < PLAIT_COUNT(ops); i++) {
        PLAIT_SCOPED_ARENA(arena);
        plait_model *model =
            parsed("", formatted("graph (x: f32[4]) { y = %s(x) return y }", ops[i]));
        plait_loop loop = compiled(&arena, plait_model_graph(model)).loop;
        assert_true(loop.instrs.at[loop.instrs.count - 2].prim >= PLAIT_LOOP_GELU);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(tiles_of_any_size_and_layout_match_the_reference),
        TEST(sums_and_clamps_are_simple),
        TEST(idioms_give_the_bits_of_their_primitives),
        TEST(the_operators_own_expressions_are_idioms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
