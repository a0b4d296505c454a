#include "tests/support/gradients.h"

#include <inttypes.h>
#include <math.h>

#include "sdk/op/gradient.h"

enum { MOST_INPUTS = 32 };

/* cos(1), cos(2), ... in y's shape. */
static plait_value *weights_for(plait_builder b, plait_value *y) {
    plait_value *one = plait_build_scalar(b, PLAIT_I64, 1);
    plait_value *count =
        PLAIT_BUILD(b, "ReduceProd", PLAIT_ATTRS(PLAIT_INT("keepdims", 0)), plait_shape_of(b, y));
    plait_value *steps =
        PLAIT_BUILD(b, "Range", NULL, one, PLAIT_BUILD(b, "Add", NULL, count, one), one);
    plait_value *weights = PLAIT_BUILD(b, "Cos", NULL, plait_cast_to(b, steps, PLAIT_F64));
    return plait_reshape_like(b, plait_cast_to(b, weights, host->value_type(y)->dtype), y);
}

static plait_value *take_loss(plait_builder b) {
    plait_value *loss = plait_build_scalar(b, PLAIT_F64, 0);
    for (; host->graph_output_count(b.graph) > 0; host->graph_remove_output(b.graph, 0)) {
        plait_value *y = host->graph_output(b.graph, 0);
        if (host->graph_status(b.graph) != PLAIT_OK)
            return NULL;
        if (!plait_is_float(host->value_type(y)->dtype))
            continue;
        plait_value *terms = PLAIT_BUILD(b, "Mul", NULL, y, weights_for(b, y));
        plait_value *sum =
            PLAIT_BUILD(b, "ReduceSum", PLAIT_ATTRS(PLAIT_INT("keepdims", 0)), terms);
        loss = PLAIT_BUILD(b, "Add", NULL, loss, plait_cast_to(b, sum, PLAIT_F64));
    }
    return loss;
}

/* `arg` points to a mask of the inputs whose gradients are wanted, if they are floats. */
static plait_status ask_for_gradients(void *arg, plait_graph *graph) {
    plait_builder b = {graph};
    plait_value *inputs[1 + MOST_INPUTS] = {take_loss(b)};
    int32_t count = 0;
    for (int32_t i = 0; i < PLAIT_MIN(host->graph_input_count(graph), MOST_INPUTS); i++)
        if (*(uint32_t *)arg >> i & 1 &&
            plait_is_float(host->value_type(host->graph_input(graph, i))->dtype))
            inputs[++count] = host->graph_input(graph, i);
    PLAIT_TRY(host->graph_add_output(graph, "loss", inputs[0], NULL));
    b.phase = PLAIT_BACKWARD;
    const plait_node *request =
        count ? plait_build_node(b, "plait.Gradient", NULL, inputs, 1 + count, count) : NULL;
    for (int32_t i = 0; request && i < count; i++)
        host->graph_add_output(graph, formatted("d%s", host->value_name(inputs[1 + i])),
                               host->node_output(request, i), NULL);
    return host->graph_status(graph);
}

static plait_model *differentiated_for(uint32_t wanted, const char *settings, const char *graph) {
    plait_config *config = config_with(settings);
    config->edit = ask_for_gradients;
    config->edit_arg = &wanted;
    return kept(plait_model_parse(graph, config));
}

plait_model *differentiated(const char *settings, const char *graph) {
    return differentiated_for(UINT32_MAX, settings, graph);
}

static double loss_with(plait_model *forward, tensors inputs, double *element, double step) {
    double original = *element;
    *element += step;
    double loss = *(const double *)run(forward, inputs)[0]->data;
    *element = original;
    return loss;
}

static void expect_differences(const char *graph, plait_model *forward, tensors inputs,
                               int32_t index, const plait_tensor *gradient) {
    const double step = 1e-6, tolerance = 1e-6;
    const plait_tensor *x = inputs[index];
    assert_int_equal(x->dtype, PLAIT_F64);
    assert_string_equal(plait_tensor_text(gradient).text, plait_tensor_text(x).text);
    for (int64_t i = 0; i < plait_tensor_count(x); i++) {
        double *element = (double *)x->data + i;
        double rise =
            loss_with(forward, inputs, element, step) - loss_with(forward, inputs, element, -step);
        double got = ((const double *)gradient->data)[i], want = rise / (2 * step);
        if (!(fabs(got - want) <= tolerance * (1 + fabs(want))))
            fail_msg("the gradient of element %" PRId64 " of input %d is %.10g, not %.10g, in\n%s",
                     i, index, got, want, graph);
    }
}

void expect_gradients(const char *graph, tensors inputs) {
    plait_model *forward = differentiated_for(0, "", graph), *all = differentiated("", graph);
    inputs = or_random(forward, inputs);
    tensors gradients = run(all, inputs) + 1;
    assert_true(plait_model_output_count(all) > 1);
    for (int32_t i = 0; i < plait_model_input_count(forward); i++) {
        if (!plait_is_float(inputs[i]->dtype))
            continue;
        expect_differences(graph, forward, inputs, i, *gradients);
        if (plait_model_output_count(all) > 2)
            expect_close(run(differentiated_for(1U << i, "", graph), inputs)[1], *gradients, 1e-12);
        gradients++;
    }
}

void expect_gradients_like_reference(const char *settings, const char *graph, tensors inputs,
                                     double tolerance) {
    expect_same_answers(differentiated(settings, graph), differentiated("", graph), inputs,
                        tolerance);
}
