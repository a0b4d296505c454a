/* Running a program directly, with the requests and the sharing of blocks that a host may choose.
 */
#include <string.h>

#include "sdk/loop/sweep.h"
#include "tests/support/support.h"

enum { OPERANDS = 3 };

/* y = -x and z = x * y, a block at a time and the last one first. */
static void negate(const plait_tensor *const *operands, const int32_t *requests) {
    PLAIT_SCOPED_ARENA(arena);
    plait_graph *graph = plait_model_graph(
        parsed("", "graph (x: f32[M,N]) { y = Neg(x)  z = Mul(x, y)  return y, z }"));
    plait_node *nodes[] = {host->graph_first(graph), host->graph_last(graph)};
    plait_value *results[] = {host->graph_output(graph, 0), host->graph_output(graph, 1)};
    plait_loop loop;
    plait_program program;
    assert_int_equal(plait_loop_lower(&arena, &(plait_lowering){nodes, 2, results, 2}, &loop), 0);
    assert_int_equal(plait_program_build(&arena, &loop, false, &program), PLAIT_OK);

    plait_strides strides[2][OPERANDS];
    plait_origin origins[OPERANDS];
    for (int32_t k = 0; k < OPERANDS; k++) {
        memcpy(strides[0][k], operands[k]->strides, sizeof(plait_strides));
        origins[k] = (plait_origin){operands[k]->data, requests[k]};
    }
    plait_sweep sweep = {.outer.strides = strides[0], .inner.strides = strides[1]};
    plait_sweep_plan(&sweep, &(plait_domain){2, operands[0]->dims, .n_threads = 1}, &program, NULL);
    void *scratch = host->allocate(sweep.scratch_bytes);
    meter m = {&(plait_run){0}};
    for (int64_t block = sweep.n_blocks - 1; block >= 0; block--)
        assert_int_equal(plait_sweep_run(&m, &sweep, NULL, origins, block, block + 1, scratch),
                         PLAIT_OK);
    host->free(scratch);
}

static void a_result_can_be_added_or_skipped(void **state) {
    for (int32_t transposed = 0; transposed < 2; transposed++) {
        plait_tensor *sum = tensor("f32[50,70] {10}");
        plait_set_order(sum, plait_order_make(2, (int32_t[]){transposed, !transposed}));
        const plait_tensor *operands[] = {tensor("f32[50,70] {3}"), sum, tensor("f32[50,70] {1}")};
        negate(operands, (int32_t[]){PLAIT_WRITE, PLAIT_ADD, PLAIT_SKIP});
        plait_set_order(sum, PLAIT_ROW_MAJOR);
        expect_close(sum, tensor("f32[50,70] {7}"), 0);
        expect_close(operands[2], tensor("f32[50,70] {1}"), 0);
    }
}

static void any_result_may_take_an_inputs_place(void **state) {
    for (int32_t over = 1; over < OPERANDS; over++) {
        const plait_tensor *operands[] = {tensor("f32[3,999] {-2}"), tensor("f32[3,999]"),
                                          tensor("f32[3,999]")};
        operands[over] = operands[0];
        negate(operands, (int32_t[OPERANDS]){PLAIT_WRITE});
        expect_close(operands[1], tensor("f32[3,999] {2}"), 0);
        expect_close(operands[2], tensor("f32[3,999] {-4}"), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_result_can_be_added_or_skipped),
        TEST(any_result_may_take_an_inputs_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
