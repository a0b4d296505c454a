/* Symbolic sizes, strides and copies, against plain arithmetic. */
#include "sdk/base/copy.h"
#include "tests/support/support.h"

static uint32_t next_random(uint32_t below) {
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(seed >> 33) % below;
}

#define DIM(op, a, b) host->dim_apply(graph, PLAIT_DIM_##op, a, b)

static plait_status check_identities(void *arg, plait_graph *graph) {
    plait_dim b = host->dim_symbol(graph, "B");
    plait_dim s = host->dim_symbol(graph, "S");
    assert_true(host->dim_symbol(graph, "B") == b && host->dim_symbol(graph, NULL) != b);
    assert_true(DIM(MUL, b, s) == DIM(MUL, s, b));
    assert_true(DIM(DIV, DIM(MUL, DIM(MUL, b, 384), s), DIM(MUL, DIM(MUL, s, b), 32)) == 12);
    assert_true(DIM(SUB, DIM(ADD, DIM(ADD, b, 1), s), s) == DIM(ADD, 1, b));
    assert_true(DIM(DIV, DIM(ADD, DIM(MUL, s, 2), 3), 2) == DIM(ADD, s, 1));
    assert_true(DIM(MAX, s, 0) == s && DIM(MIN, s, INT64_MAX) == s);
    assert_true(DIM(MAX, DIM(SUB, s, 1), 0) != DIM(SUB, s, 1));
    assert_true(DIM(BROADCAST, s, 1) == s && DIM(BROADCAST, s, 4) == 4 &&
                DIM(BROADCAST, s, b) != s);
    assert_true(DIM(DIV, -7, 2) == -4 && DIM(DIV, s, 0) == PLAIT_DIM_UNKNOWN);
    assert_true(DIM(MUL, INT64_MAX, 2) == PLAIT_DIM_UNKNOWN);
    return PLAIT_OK;
}

static void equal_sizes_are_recognised(void **state) {
    kept(plait_model_build(check_identities, NULL, config_with("")));
}

/* Random expressions are built on symbols and on their hints, which must stay in step. */
static bool compare_with_numbers(void *checked, const plait_event *event) {
    plait_graph *graph = event->graph;
    const plait_type *type = host->value_type(host->graph_input(graph, 0));
    for (int trial = 0; trial < 500; trial++) {
        plait_dim symbolic[16] = {type->dims[0], type->dims[1], 1, 2, -3, 6};
        plait_dim numeric[16] = {
            host->dim_hint(graph, symbolic[0]), host->dim_hint(graph, symbolic[1]), 1, 2, -3, 6};
        for (uint32_t n = 6; n < 16; n++) {
            int32_t op = (int32_t)next_random(PLAIT_DIM_BROADCAST);
            uint32_t a = next_random(n);
            uint32_t b = next_random(n);
            numeric[n] = host->dim_apply(graph, op, numeric[a], numeric[b]);
            symbolic[n] = host->dim_apply(graph, op, symbolic[a], symbolic[b]);
            if (numeric[n] == PLAIT_DIM_UNKNOWN || symbolic[n] == PLAIT_DIM_UNKNOWN)
                break;
            assert_int_equal(host->dim_hint(graph, symbolic[n]), numeric[n]);
            ++*(int *)checked;
        }
    }
    return true;
}

static void simplifying_a_size_never_changes_its_value(void **state) {
    static const char *const shapes[] = {"f32[5,7]", "f32[0,1]", "f32[12,4]"};
    int checked = 0;
    plait_config *config = config_with("pipeline.passes=infer");
    config->on_event = compare_with_numbers;
    config->user = &checked;
    for (int32_t i = 0; i < PLAIT_COUNT(shapes); i++)
        run(kept(plait_model_parse("graph (x: f32[A,B]) { return x }", config)), INPUTS(shapes[i]));
    assert_true(checked > 10000);
}

static int64_t offset_of(const plait_tensor *view, int64_t element) {
    int64_t offset = 0;
    for (int32_t axis = view->rank - 1; axis >= 0; element /= view->dims[axis--])
        offset += element % view->dims[axis] * view->strides[axis];
    return offset;
}

static plait_order random_order(int32_t rank) {
    int32_t axes[PLAIT_MAX_RANK] = {0};
    for (int32_t i = 0; i < rank; i++) {
        uint32_t other = next_random(i + 1);
        axes[i] = axes[other];
        axes[other] = i;
    }
    return plait_order_make(rank, axes);
}

static void a_copy_between_any_layouts_keeps_every_element(void **state) {
    static const char *const shapes[] = {"f32[3,1,37,20]", "f32[300,260]",  "u8[5,70000]",
                                         "f16[2,3,4,5,6]", "f64[90,3,101]", "f32[]"};
    for (int trial = 0; trial < 30; trial++) {
        const char *shape = shapes[trial % PLAIT_COUNT(shapes)];
        plait_tensor *from = tensor(shape);
        plait_tensor *to = tensor(formatted("%s {0}", shape));
        plait_set_order(from, random_order(from->rank));
        plait_set_order(to, random_order(to->rank));
        if (from->rank > 0 && trial % 5 == 0)
            from->strides[next_random(from->rank)] = 0;
        plait_copy(to, from);
        for (int64_t i = 0; i < plait_tensor_count(to); i++)
            assert_true(plait_load_double(to->dtype, to->data, offset_of(to, i)) ==
                        plait_load_double(to->dtype, from->data, offset_of(from, i)));
    }
}

static void a_broadcast_column_fills_each_row(void **state) {
    plait_tensor *to = tensor("i16[3,1001] {0}");
    plait_copy(to, tensor("i16[3,1] {5, 6, 7}"));
    for (int64_t i = 0; i < plait_tensor_count(to); i++)
        assert_int_equal(plait_load_int(PLAIT_I16, to->data, i), 5 + i / 1001);
}

static void a_reshaped_view_shows_the_same_elements(void **state) {
    static const int64_t shapes[][4] = {{2, 3, 4, 6},   {6, 1, 24, 1}, {1, 12, 2, 6},
                                        {144, 1, 1, 1}, {4, 6, 3, 2},  {2, 12, 3, 2}};
    int viewed = 0;
    for (int trial = 0; trial < 1000; trial++) {
        plait_tensor from = plait_tensor_make(PLAIT_F32, 4, shapes[next_random(6)], NULL);
        plait_tensor to = plait_tensor_make(PLAIT_F32, 4, shapes[next_random(6)], NULL);
        plait_set_order(&from, random_order(4));
        bool possible = plait_reshape(&from, &to);
        assert_true(possible || !plait_has_order(&from, PLAIT_ROW_MAJOR));
        viewed += possible;
        for (int64_t i = 0; possible && i < 144; i++)
            assert_int_equal(offset_of(&to, i), offset_of(&from, i));
    }
    assert_in_range(viewed, 300, 900);
}

static void every_half_float_survives_a_round_trip(void **state) {
    for (uint32_t bits = 0; bits < 0x10000; bits++) {
        if ((bits & 0x7fff) <= 0x7c00)
            assert_int_equal(plait_f16_from(plait_f16_to_float(bits)), bits);
        if ((bits & 0x7fff) <= 0x7f80)
            assert_int_equal(plait_bf16_from(plait_bf16_to_float(bits)), bits);
    }
    assert_int_equal(plait_f16_from(65519.99), 0x7bff);
    assert_int_equal(plait_f16_from(65520), 0x7c00);
    assert_int_equal(plait_f16_from(0x1p-25), 0);
    assert_int_equal(plait_f16_from(1 + 0x3p-11), 0x3c02);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(equal_sizes_are_recognised),
        TEST(simplifying_a_size_never_changes_its_value),
        TEST(a_copy_between_any_layouts_keeps_every_element),
        TEST(a_broadcast_column_fills_each_row),
        TEST(a_reshaped_view_shows_the_same_elements),
        TEST(every_half_float_survives_a_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
