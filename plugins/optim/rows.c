/* An optimiser's step on a row-sparse gradient, in the form that sdk/sparse/rows.h describes.
 *
 * It gives the same numbers as the dense step. Rows that are not listed are passed over if their
 * step would change nothing; otherwise they all take the one gradient that stands for them. */
#include <math.h>
#include <string.h>

#include "plugins/optim/optim.h"
#include "plugins/optim/simd.h"
#include "sdk/sparse/rows.h"

enum { TASK_ELEMENTS = 1 << 14, MOST_TASKS = 256 };
/* Short rows that take one gradient are stepped so many elements at a time. */
enum { STRETCH = 512 };

typedef struct {
    step step;
    step_fn *apply;
    int64_t width;
    bool is_lazy;
} updater;

static double scalar(const plait_run *run, int32_t input, double otherwise) {
    const plait_tensor *tensor = run->inputs[input];
    return tensor ? plait_number_at(tensor, 0) : otherwise;
}

static step sgd_numbers(const plait_run *run) {
    return (step){.rate = (float)scalar(run, RATE, 0),
                  .momentum = (float)plait_attr_float(run->node, "momentum"),
                  .decay = (float)plait_attr_float(run->node, "weight_decay"),
                  .nesterov = plait_attr_int(run->node, "nesterov")};
}

static step adamw_numbers(const plait_run *run) {
    double rate = scalar(run, RATE, 0), count = scalar(run, STEP, 0);
    double beta1 = plait_attr_float(run->node, "beta1");
    double beta2 = plait_attr_float(run->node, "beta2");
    return (step){.rate = (float)(rate / (1 - pow(beta1, count))),
                  .mean_gain = (float)(1 - beta1),
                  .beta2 = (float)beta2,
                  .variance_gain = (float)(1 - beta2),
                  .variance_root = (float)sqrt(1 - pow(beta2, count)),
                  .epsilon = (float)plait_attr_float(run->node, "epsilon"),
                  .kept_share = (float)(1 - rate * plait_attr_float(run->node, "weight_decay"))};
}

static updater updater_of(const plait_run *run) {
    const optim_loops *chosen = PLAIT_SIMD_CHOOSE(loops);
    const plait_tensor *weight = run->inputs[WEIGHT];
    bool adamw = is_adamw(run->node);
    updater u = {.step = adamw ? adamw_numbers(run) : sgd_numbers(run),
                 .apply = adamw ? chosen->adamw : chosen->sgd,
                 .width = plait_tensor_span(weight, 1, weight->rank),
                 .is_lazy = plait_attr_int(run->node, "lazy")};
    u.step.scale = (float)scalar(run, SCALE, 1);
    for (int32_t i = 0; i < run->n_outputs; i++) {
        u.step.old[i] = run->inputs[input_renewed_by(run->node, i)]->data;
        u.step.next[i] = run->outputs[i]->data;
    }
    return u;
}

static bool has_memory_or_decay(const plait_node *node) {
    return host->node_output_count(node) > 1 || plait_attr_float(node, "weight_decay") != 0;
}

static bool is_idle(const updater *u, const float *gradient) {
    for (int64_t i = 0; u->is_lazy && i < u->width; i++)
        if (gradient[i] != 0)
            return false;
    return u->is_lazy;
}

/* Subtracting +0 changes no weight, not even -0. */
static bool subtracts_nothing(const updater *u, const float *gradient) {
    for (int64_t i = 0; i < u->width; i++) {
        float change = gradient[i] * u->step.scale * u->step.rate;
        if (change != 0 || signbit(change))
            return false;
    }
    return true;
}

static void keep_rows(const updater *u, int64_t first, int64_t end) {
    for (int32_t i = 0; i < MOST_OUTPUTS; i++)
        if (u->step.next[i] != u->step.old[i])
            memcpy(u->step.next[i] + first * u->width, u->step.old[i] + first * u->width,
                   (end - first) * u->width * sizeof(float));
}

/* The gradient has `rows_at_once` equal rows, or is NULL to leave the weights as they are. */
static void step_rows(const updater *u, int64_t first, int64_t end, const float *gradient,
                      int64_t rows_at_once) {
    if (!gradient)
        keep_rows(u, first, end);
    int64_t stop = end * u->width, most = rows_at_once * u->width;
    for (int64_t at = first * u->width; gradient && at < stop; at += most)
        u->apply(&u->step, at, gradient, PLAIT_MIN(most, stop - at));
}

static int64_t count_tasks(const plait_node *node, const plait_tensor *const *inputs) {
    bool sweeps = has_memory_or_decay(node) && !plait_attr_int(node, "lazy");
    int64_t tasks =
        plait_ceil_div(plait_tensor_count(inputs[sweeps ? WEIGHT : GRADIENT]), TASK_ELEMENTS);
    return PLAIT_MIN(tasks, MOST_TASKS);
}

plait_status prepare_rows(plait_prepare *call) {
    call->n_tasks = count_tasks(call->node, call->inputs);
    return PLAIT_OK;
}

plait_status update_rows(const plait_run *run, int64_t task, int32_t worker) {
    const updater u = updater_of(run);
    const plait_rows g = plait_rows_of(run->inputs[run->n_inputs - 1], run->inputs[GRADIENT]);
    int64_t height = run->inputs[WEIGHT]->dims[0], tasks = count_tasks(run->node, run->inputs);
    int64_t row = height * task / tasks, end = height * (task + 1) / tasks;
    const float *rest = plait_rows_values(&g, g.capacity);
    if (is_idle(&u, rest) || (!has_memory_or_decay(run->node) && subtracts_nothing(&u, rest)))
        rest = NULL;
    float repeated[STRETCH];
    int64_t repeats = rest ? PLAIT_MAX(STRETCH / u.width, 1) : 1;
    for (int64_t i = 0; repeats > 1 && i < repeats; i++)
        memcpy(repeated + i * u.width, rest, u.width * sizeof *rest);
    rest = repeats > 1 ? repeated : rest;
    for (int64_t i = plait_rows_find(&g, row); plait_rows_within(&g, i, row, end); i++) {
        const float *gradient = plait_rows_values(&g, i);
        step_rows(&u, row, g.rows[i], rest, repeats);
        row = g.rows[i] + 1;
        step_rows(&u, row - 1, row, is_idle(&u, gradient) ? NULL : gradient, 1);
    }
    step_rows(&u, row, end, rest, repeats);
    return PLAIT_OK;
}

plait_status run_rows_plainly(const plait_run *run) {
    for (int64_t task = 0; task < count_tasks(run->node, run->inputs); task++)
        update_rows(run, task, 0);
    return PLAIT_OK;
}
