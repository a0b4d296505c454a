/* The primitives, in both tiers and with every length of tail. */
#include "tests/fuser_cpu/fused.h"
#include "tests/support/primitives.h"

static void every_length_of_tail_is_right(void **state) {
    const char *graph = graph_of("f32", "Sub(a, b); Less(a, b); Cast<to=10>(a)");
    for (int n = 0; n <= 33; n++)
        expect_all_fused(
            graph,
            INPUTS(formatted("f32[%d]", n), formatted("f32[%d]", n), formatted("bool[%d]", n)), 0);
}

static void both_tiers_give_the_same_bits(void **state) {
    expect_tiers_agree(graph_of("f32", ARITHMETIC ROUNDING VECTOR_FUNCTIONS
                                "Gelu(a); Gelu<approximate=\"tanh\">(a); HardSwish(a); Mish(a);"
                                "Cast<to=9>(a)"),
                       awkward_pairs("f32"));
    expect_tiers_agree(graph_of("bool", "And(a, b); Or(a, b); Xor(a, b); Not(a); Cast<to=1>(a);"
                                        "And(a, bool[] {1})"),
                       awkward_pairs("bool"));
    expect_tiers_agree(graph_of("f16", "Pow(a, b); Cast<to=7>(a)"), awkward_pairs("f16"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRIMITIVE_TESTS,
        TEST(every_length_of_tail_is_right),
        TEST(both_tiers_give_the_same_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
