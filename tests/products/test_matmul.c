/* The SDK's product against three loops. The numbers are small integers, so every sum is exact, and
 * each array is exactly as long as it must be, so that ASan sees a stray access. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sdk/matmul/matmul.h"
#include "tests/support/support.h"

enum layout { ROW_MAJOR, COLUMN_MAJOR, SPREAD, LAYOUTS };
enum { BIAS = 1, ADDEND = 2, CLAMP = 4, UNPACKED = 8, TRANSPOSED_A = 16, VARIANTS = 32 };

static float *numbers(int64_t count) {
    static uint32_t state;
    float *at = malloc(PLAIT_MAX(count, 1) * sizeof *at);
    assert_non_null(at);
    for (int64_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        at[i] = (float)(state >> 29) - 3;
    }
    return at;
}

static float expected(const plait_product *p, const plait_matrix *b, int64_t i, int64_t j) {
    float sum = p->bias ? p->bias[j] : 0;
    for (int64_t k = 0; k < p->depth; k++)
        sum += p->a[p->a_is_transposed ? k * p->a_stride + i : i * p->a_stride + k] *
               ((const float *)b->data)[k * b->row_stride + j * b->column_stride];
    sum += p->addend ? p->addend[i * p->addend_stride + j] : 0;
    return p->clamps ? fminf(fmaxf(sum, p->low), p->high) : sum;
}

static void check(int64_t m, int64_t k, int64_t n, enum layout layout, int variant) {
    enum { A, B, C, BIASES, ADDENDS, PACKED };
    bool is_transposed = variant & UNPACKED && variant & TRANSPOSED_A;
    plait_product sizes = {m, n, k, .a_is_transposed = is_transposed};
    int64_t room = variant & UNPACKED ? plait_unpacked_room(&sizes) : plait_packed_floats(k, n);
    float *arrays[] = {numbers(m * k), numbers(k * n * (layout == SPREAD ? 2 : 1)),
                       numbers(m * n), numbers(n),
                       numbers(m * n), numbers(room)};
    plait_matrix layouts[] = {[ROW_MAJOR] = {arrays[B], k, n, n, 1},
                              [COLUMN_MAJOR] = {arrays[B], k, n, 1, k},
                              [SPREAD] = {arrays[B], k, n, 2 * n, 2}};
    plait_product p = {m,
                       n,
                       k,
                       arrays[A],
                       is_transposed ? m : k,
                       plait_packed_panels(arrays[PACKED], k),
                       .c = arrays[C],
                       .c_stride = n,
                       .bias = variant & BIAS ? arrays[BIASES] : NULL,
                       .addend = variant & ADDEND ? arrays[ADDENDS] : NULL,
                       .addend_stride = n,
                       .clamps = variant & CLAMP,
                       .low = -7,
                       .high = 20,
                       .a_is_transposed = is_transposed};
    if (variant & UNPACKED) {
        plait_multiply_unpacked(&p, &layouts[layout], arrays[PACKED]);
    } else {
        plait_pack_in_parallel(arrays[PACKED], &layouts[layout]);
        plait_multiply(&p);
    }
    for (int64_t i = 0; i < m * n; i++)
        if (p.c[i] != expected(&p, &layouts[layout], i / n, i % n))
            fail_msg("%dx%dx%d, layout %d, variant %d: element %d is wrong", (int)m, (int)k, (int)n,
                     layout, variant, (int)i);
    for (int32_t i = 0; i < PLAIT_COUNT(arrays); i++)
        free(arrays[i]);
}

static void every_tail_of_rows_and_columns_is_right(void **state) {
    for (int m = 0; m <= 20; m++)
        for (int n = 0; n <= PLAIT_MOST_PANEL_COLUMNS + 3; n++)
            check(m, (m + n) % 11, n, n % LAYOUTS, (m * 5 + n / LAYOUTS) % VARIANTS);
}

static void few_rows_are_right_in_every_layout(void **state) {
    for (int m = 1; m <= 7; m++)
        for (int layout = 0; layout < LAYOUTS; layout++)
            for (int variant = 0; variant < VARIANTS; variant++)
                check(m, 37, 4 * PLAIT_MOST_PANEL_COLUMNS + 21, layout, variant);
}

static void a_deep_product_adds_and_clamps_once(void **state) {
    check(13, 2000, 70, ROW_MAJOR, BIAS | ADDEND | CLAMP);
    check(230, 1537, 17, COLUMN_MAJOR, BIAS | ADDEND);
}

static void operands_are_packed_on_the_way_in_blocks(void **state) {
    check(250, 770, 37, ROW_MAJOR, UNPACKED | TRANSPOSED_A | BIAS | ADDEND | CLAMP);
    check(131, 1000, 70, COLUMN_MAJOR, UNPACKED | TRANSPOSED_A);
    check(101, 99, 70, ROW_MAJOR, UNPACKED | ADDEND);
    check(50, 99, 70, COLUMN_MAJOR, UNPACKED);
}

static void a_large_matrix_is_packed_in_parts(void **state) {
    check(2, 700, 450, ROW_MAJOR, 0);
    check(2, 700, 450, COLUMN_MAJOR, 0);
}

static void an_unaligned_matrix_is_packed(void **state) {
    enum { SIZE = 70 };
    static char bytes[SIZE * SIZE * sizeof(float) + 1];
    size_t packed_bytes = plait_packed_floats(SIZE, SIZE) * sizeof(float);
    float *aligned = numbers(SIZE * SIZE);
    float *want = numbers(plait_packed_floats(SIZE, SIZE));
    float *got = numbers(plait_packed_floats(SIZE, SIZE));
    memcpy(bytes + 1, aligned, sizeof bytes - 1);
    for (int64_t stride = 1; stride <= SIZE; stride *= SIZE) {
        plait_pack(want, &(plait_matrix){aligned, SIZE, SIZE, stride, SIZE / stride});
        plait_pack(got, &(plait_matrix){bytes + 1, SIZE, SIZE, stride, SIZE / stride});
        assert_memory_equal(got, want, packed_bytes);
    }
    free(aligned);
    free(want);
    free(got);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_tail_of_rows_and_columns_is_right),
        TEST(few_rows_are_right_in_every_layout),
        TEST(a_deep_product_adds_and_clamps_once),
        TEST(a_large_matrix_is_packed_in_parts),
        TEST(an_unaligned_matrix_is_packed),
        TEST(operands_are_packed_on_the_way_in_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
