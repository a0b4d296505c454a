/* Vectors and their maths. This file is itself compiled once for each instruction set. */
#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "sdk/simd/isa.h"
#include "sdk/simd/power.h"
#include "sdk/simd/trig.h"

static vec counting_from(float first) {
    vec x;
    for (int lane = 0; lane < VEC_LANES; lane++)
        x[lane] = first + (float)lane;
    return x;
}

static void partial_loads_and_stores_stop_at_the_end_of_memory(void **state) {
    size_t page = sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(memory + page, page, PROT_NONE), 0);
    for (int count = 0; count <= VEC_LANES; count++) {
        float *last = (float *)(memory + page) - count;
        vec_store_part(last, counting_from(1), count);
        vec x = vec_load_part(last, count);
        for (int lane = 0; lane < VEC_LANES; lane++)
            assert_true(x[lane] == (lane < count ? lane + 1 : 0));
    }
    munmap(memory, 2 * page);
}

static void min_and_max_keep_a_nan_on_either_side(void **state) {
    vec nan = vec_splat(NAN);
    vec one = vec_splat(1);
    assert_true(isnan(vec_min(nan, one)[0]) && isnan(vec_min(one, nan)[0]));
    assert_true(isnan(vec_max(nan, one)[0]) && isnan(vec_max(one, nan)[0]));
    assert_false(signbit(vec_max(vec_splat(-0.0F), vec_zero())[0]));
    assert_true(signbit(vec_min(vec_zero(), vec_splat(-0.0F))[0]));
}

static void folds_see_every_lane(void **state) {
    assert_true(vec_fold_add(counting_from(1)) == VEC_LANES * (VEC_LANES + 1) / 2.0);
    for (int lane = 0; lane < VEC_LANES; lane++) {
        vec x = vec_splat(1);
        x[lane] = 3;
        assert_true(vec_fold_max(x) == 3 && vec_fold_min(-x) == -3 && vec_fold_mul(x) == 3);
        x[lane] = NAN;
        assert_true(isnan(vec_fold_max(x)) && isnan(vec_fold_min(x)));
    }
}

static void a_transpose_swaps_lanes_and_rows(void **state) {
    vec rows[VEC_LANES];
    for (int i = 0; i < VEC_LANES; i++)
        rows[i] = counting_from(100 * (float)i);
    vec_transpose(rows);
    for (int i = 0; i < VEC_LANES; i++)
        for (int j = 0; j < VEC_LANES; j++)
            assert_true(rows[j][i] == 100 * i + j);
}

/* ---- Maths */

static double ulps_between(float got, double exact) {
    float rounded = (float)exact;
    if (isnan(rounded))
        return isnan(got) ? 0 : INFINITY;
    if (isinf(rounded) || exact == 0)
        return got == rounded && !signbit(got) == !signbit(rounded) ? 0 : INFINITY;
    int exponent = fabs(exact) < FLT_MIN ? FLT_MIN_EXP - 1 : ilogb(exact);
    return fabs(got - exact) / ldexp(1, exponent - (FLT_MANT_DIG - 1));
}

typedef struct {
    const char *name;
    vec (*function)(vec x);
    double (*exact)(double x);
    double most_ulps;
    bool may_flush; /* to zero, where the answer is subnormal */
} accuracy;

static void expect_accurate_at(const accuracy *a, float x) {
    float got = a->function(vec_splat(x))[VEC_LANES - 1];
    double exact = a->exact(x);
    if (a->may_flush && exact < FLT_MIN && got >= 0 && got <= FLT_MIN)
        return;
    if (!(ulps_between(got, exact) <= a->most_ulps))
        fail_msg("%s(%a) is %a, not %a", a->name, x, got, exact);
}

/* Some of every exponent, many where the functions bend, and the special values. */
static void expect_accurate(const accuracy *a) {
    for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 65521) {
        float x;
        memcpy(&x, &(uint32_t){bits}, sizeof x);
        expect_accurate_at(a, x);
    }
    for (int i = -15000; i <= 15000; i++) {
        expect_accurate_at(a, (float)i / 128);
        expect_accurate_at(a, (float)i / 3001);
    }
    const float special[] = {0, INFINITY, NAN, FLT_MAX, FLT_MIN, FLT_TRUE_MIN, 0x1p23F - 0.5F};
    for (size_t i = 0; i < sizeof special / sizeof *special; i++) {
        expect_accurate_at(a, special[i]);
        expect_accurate_at(a, -special[i]);
    }
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

#define ACCURACY(name, ...) expect_accurate(&(accuracy){#name, vec_##name, name, __VA_ARGS__})

static void rounding_is_exact(void **state) {
    ACCURACY(floor, 0);
    ACCURACY(ceil, 0);
    ACCURACY(rint, 0);
    ACCURACY(sqrt, 0.5);
}

static void functions_are_within_their_bounds(void **state) {
    ACCURACY(exp, 4);
    ACCURACY(expm1, 4);
    ACCURACY(sigmoid, 4, .may_flush = true);
    ACCURACY(tanh, 4);
    ACCURACY(erf, 5);
    ACCURACY(log, 4);
    ACCURACY(log1p, 4);
    ACCURACY(sin, 4);
    ACCURACY(cos, 4);
    ACCURACY(atan, 4);
}

static void expect_power(float x, float y, double most_ulps) {
    float got = vec_pow(vec_splat(x), vec_splat(y))[VEC_LANES - 1];
    if (!(ulps_between(got, pow((double)x, (double)y)) <= most_ulps))
        fail_msg("pow(%a, %a) is %a", x, y, got);
}

static void powers_are_as_in_c(void **state) {
    const float edges[] = {0,
                           1,
                           2,
                           3,
                           0.5F,
                           2.5F,
                           127,
                           149,
                           0x1p-149F,
                           0x1.fffffep-1F,
                           0x1.000002p0F,
                           0x1.fffffep23F,
                           0x1p24F,
                           FLT_MAX,
                           INFINITY,
                           NAN};
    const size_t count = sizeof edges / sizeof *edges;
    for (size_t i = 0; i < 2 * count; i++)
        for (size_t j = 0; j < 2 * count; j++)
            expect_power(i % 2 ? -edges[i / 2] : edges[i / 2], j % 2 ? -edges[j / 2] : edges[j / 2],
                         1);
    for (int i = -300; i < 300; i++)
        for (int j = -50; j < 50; j++) {
            expect_power(expf((float)i * 0.29F), (float)j * 0.031F, 1);
            expect_power(1 + (float)i * 0.0014F, (float)j * 5.3F, 1);
        }
    for (int base = 2; base < 4096; base++)
        for (int n = 1; pow(base, n) < 0x1p24; n++)
            expect_power((float)-base, (float)n, 0);
}

static void sines_keep_their_digits_beside_a_zero(void **state) {
    for (int n = 1; n < 20000; n++) {
        expect_accurate_at(&(accuracy){"sin", vec_sin, sin, 4}, (float)(n * M_PI));
        expect_accurate_at(&(accuracy){"cos", vec_cos, cos, 4}, (float)((n - 0.5) * M_PI));
    }
    vec mixed = vec_splat(2);
    mixed[1] = 1e30F;
    assert_true(vec_sin(mixed)[0] == vec_sin(vec_splat(2))[0] && vec_cos(vec_zero())[0] == 1);
}

static void limits_are_reached_exactly(void **state) {
    vec far = vec_splat(200);
    assert_true(vec_tanh(far)[0] == 1 && vec_erf(far)[0] == 1 && vec_sigmoid(far)[0] == 1);
    assert_true(vec_tanh(-far)[0] == -1 && vec_erf(-far)[0] == -1 && vec_sigmoid(-far)[0] == 0);
    assert_true(vec_exp(-far)[0] == 0);
    assert_true(vec_exp(vec_zero())[0] == 1 && vec_sigmoid(vec_zero())[0] == 0.5);
}

int main(void) {
    enum { SKIPPED = 77, isa_baseline = 0, isa_avx2, isa_avx512 };
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(partial_loads_and_stores_stop_at_the_end_of_memory),
        cmocka_unit_test(min_and_max_keep_a_nan_on_either_side),
        cmocka_unit_test(folds_see_every_lane),
        cmocka_unit_test(a_transpose_swaps_lanes_and_rows),
        cmocka_unit_test(rounding_is_exact),
        cmocka_unit_test(functions_are_within_their_bounds),
        cmocka_unit_test(powers_are_as_in_c),
        cmocka_unit_test(sines_keep_their_digits_beside_a_zero),
        cmocka_unit_test(limits_are_reached_exactly),
    };
    if ((int)plait_isa_best() < PLAIT_SIMD(isa))
        return SKIPPED;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
