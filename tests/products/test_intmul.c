/* The SDK's integer product against three loops. Each array is exactly as long as it must be, so
 * that ASan sees a stray access. */
#include <math.h>
#include <stdlib.h>

#include "sdk/intmul/intmul.h"
#include "sdk/op/levels.h"
#include "tests/support/support.h"

enum { SIGNED_A = 1, SIGNED_B = 2, TRANSPOSED = 4, ZEROS = 8, MANY_ZEROS = 16, VARIANTS = 32 };
enum { OUTLIERS = VARIANTS };

/* Bytes from `least` to `most`, either of which may be negative. */
typedef struct {
    int least, most;
} span;

static const span any = {0, 255};

static uint8_t *bytes(int64_t count, span range) {
    static uint32_t state;
    uint8_t *at = malloc(PLAIT_MAX(count, 1));
    assert_non_null(at);
    for (int64_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        at[i] = (uint8_t)(range.least + (int)(state >> 16) % (range.most - range.least + 1));
    }
    return at;
}

static uint32_t centred(plait_dtype dtype, const void *data, int64_t at, plait_zero_points zero,
                        int64_t line) {
    int64_t zero_point = zero.data ? plait_load_int(dtype, zero.data, line * zero.stride) : 0;
    return (uint32_t)(plait_load_int(dtype, data, at) - zero_point);
}

static void compare(const plait_int_product *p, const plait_byte_matrix *b) {
    for (int64_t i = 0; i < p->rows; i++)
        for (int64_t j = 0; j < p->columns; j++) {
            uint32_t sum = 0;
            for (int64_t k = 0; k < p->depth; k++)
                sum += centred(p->a_dtype, p->a, i * p->a_stride + k, p->a_zero, i) *
                       centred(b->dtype, b->data, k * b->row_stride + j * b->column_stride,
                               p->b_zero, j);
            assert_int_equal(p->c[i * p->c_stride + j], (int32_t)sum);
        }
}

static void check(int64_t m, int64_t k, int64_t n, span a_range, span b_range, int variant) {
    int64_t width = plait_round_up(n, plait_intmul_columns());
    uint8_t *inputs[] = {bytes(m * k, a_range), bytes(k * n, b_range), bytes(m, any),
                         bytes(n, any)};
    for (int64_t i = 0; variant & OUTLIERS && i < k * n; i += 53)
        inputs[1][i] = i % 3 ? INT8_MAX : (uint8_t)INT8_MIN;
    void *packed = host->allocate(plait_intmul_packed_bytes(k, n));
    void *room = host->allocate(plait_intmul_room(m, k));
    int32_t *c = host->allocate(m * width * sizeof *c);
    assert_true(packed && room && c);
    bool transposed = variant & TRANSPOSED, has_zeros = variant & (ZEROS | MANY_ZEROS);
    plait_byte_matrix b = {
        inputs[1],         variant & SIGNED_B ? PLAIT_I8 : PLAIT_U8, k, n, transposed ? 1 : n,
        transposed ? k : 1};
    plait_int_product p = {m,
                           n,
                           k,
                           inputs[0],
                           variant & SIGNED_A ? PLAIT_I8 : PLAIT_U8,
                           k,
                           packed,
                           .a_zero = {has_zeros ? inputs[2] : NULL, !!(variant & MANY_ZEROS)},
                           .b_zero = {has_zeros ? inputs[3] : NULL, !!(variant & MANY_ZEROS)},
                           .c = c,
                           .c_stride = width};
    plait_intmul_pack_in_parallel(packed, &b);
    plait_intmul(&p, room);
    compare(&p, &b);
    for (int32_t i = 0; i < PLAIT_COUNT(inputs); i++)
        free(inputs[i]);
    host->free(packed);
    host->free(room);
    host->free(c);
}

static void every_size_dtype_and_zero_point_is_right(void **state) {
    static const int64_t depths[] = {0, 1, 3, 4, 30, 64, 65}, widths[] = {1, 7, 16, 33, 40};
    static const span weights[] = {{0, 255}, {-9, 9}, {120, 140}};
    for (int i = 0; i < 3 * VARIANTS * 7; i++)
        check(1 + i % 13, depths[i % 7], widths[i % 5], any, weights[i % 3], i % VARIANTS);
    check(40, 9, 300, any, any, MANY_ZEROS);
}

/* These lie on both sides of the limits: for two weights, and for a run of each size. */
static void no_sum_saturates_at_the_extremes(void **state) {
    static const int weights[] = {127, 65, 64, 17, 16, 9, 8, 5, 4, 3, 2, 1, 0};
    for (int32_t i = 0; i < PLAIT_COUNT(weights); i++)
        for (int64_t rows = 1; rows < 8; rows += 6) {
            int w = weights[i];
            check(rows, 1100, 3, (span){255, 255}, (span){w, w}, SIGNED_B);
            check(rows, 64, 33, (span){255, 255}, (span){-w - 1, -w - 1}, SIGNED_B);
            check(rows, 64, 33, (span){127, 127}, (span){-w, w}, SIGNED_A | SIGNED_B);
            check(rows, 64, 3, (span){-128, -128}, (span){255 - w, 255}, SIGNED_A);
        }
}

/* Most weights are small, and every fifty-third is as large as can be. */
static void large_weights_among_small_ones_are_exact(void **state) {
    for (int i = 0; i < 32; i++)
        check(1 + i % 14, 70 + i, 33, i % 4 ? (span){0, 10 * (i % 4)} : any, (span){-9, 9},
              SIGNED_B | OUTLIERS | (i & (TRANSPOSED | ZEROS | MANY_ZEROS)));
}

static void a_sum_beyond_int32_wraps(void **state) {
    check(3, 40000, 1, (span){255, 255}, (span){255, 255}, 0);
}

static void quantising_divides_and_rounds_to_even(void **state) {
    enum { COUNT = 1003 };
    static float x[COUNT];
    static int8_t levels[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = (float)(i - 500) * 0.15F;
    float least = 0, most = 0;
    plait_widen_range(x, COUNT, &least, &most);
    assert_true(least == x[0] && most == x[COUNT - 1]);
    x[5] = NAN;
    x[6] = INFINITY;
    plait_widen_range(x, COUNT, &least, &most);
    assert_true(isnan(least) && isnan(most));
    plait_quantise(levels, PLAIT_I8, x, COUNT, 0.3F, -7);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(levels[i],
                         plait_nearest_level(plait_levels_of(PLAIT_I8), x[i] / 0.3F, -7));
}

static void sums_are_rescaled(void **state) {
    int32_t sums[] = {1, 3, 1000, 0, -5, 5, -1000, 0};
    float scales[] = {0.5F, 0.5F, 2}, bias[] = {0, 1, 0}, floats[6];
    plait_rescale(&(plait_rescaling){2, 3, sums, 4, scales, 1, bias, floats, 3});
    assert_memory_equal(floats, ((float[]){0.5F, 2.5F, 2000, -2.5F, 3.5F, -2000}), sizeof floats);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_size_dtype_and_zero_point_is_right), TEST(no_sum_saturates_at_the_extremes),
        TEST(large_weights_among_small_ones_are_exact), TEST(a_sum_beyond_int32_wraps),
        TEST(quantising_divides_and_rounds_to_even),    TEST(sums_are_rescaled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
