/* The primitives in CUDA C, with every length of tail. */
#include "tests/gpu/fused.h"
#include "tests/support/primitives.h"

static void every_length_of_tail_is_right_for_every_width(void **state) {
    const char *dtypes[] = {"u8", "f16", "f32", "f64"};
    for (int32_t i = 0; i < PLAIT_COUNT(dtypes); i++)
        for (int n = 0; n <= 33; n++) {
            const char *type = formatted("%s[%d]", dtypes[i], n);
            expect_all_fused(
                formatted("graph (a: %1$s[N], b: %1$s[N]) { y = Sub(a, b) return y }", dtypes[i]),
                INPUTS(type, type), 0);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRIMITIVE_TESTS,
        TEST(every_length_of_tail_is_right_for_every_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
