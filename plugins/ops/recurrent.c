/* LSTM, GRU and RNN. The plain kernel takes one sample in one direction at a time, in doubles. */
#include "sdk/op/recurrent.h"

#include <inttypes.h>

#include "plugins/ops/shared/cells.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

UPGRADE(recurrent_upgrade, 7) {
    draft_take(d, "output_sequence", PLAIT_ATTR_INT);
    return draft_finish(d, results);
}

/* ---- Shapes */

typedef struct {
    plait_dim steps, batch, input, hidden;
} extents;

static plait_type state_shape(const plait_recurrence *r, extents e) {
    return r->is_batch_first ? *SHAPE(e.batch, r->n_directions, e.hidden)
                             : *SHAPE(r->n_directions, e.batch, e.hidden);
}

static plait_status check_shapes(const plait_shape *call, const plait_recurrence *r, extents e) {
    plait_graph *graph = call->graph;
    plait_dim gates = DIM(MUL, e.hidden, r->cell);
    if (plait_dim_is_number(e.hidden) && (e.hidden < 0 || e.hidden > INT32_MAX))
        return PLAIT_FAIL("its hidden size is %" PRId64, e.hidden);
    plait_type state = state_shape(r, e);
    const plait_type *wanted[] = {[PLAIT_RNN_W] = SHAPE(r->n_directions, gates, e.input),
                                  [PLAIT_RNN_R] = SHAPE(r->n_directions, gates, e.hidden),
                                  [PLAIT_RNN_B] = SHAPE(r->n_directions, DIM(MUL, gates, 2)),
                                  [PLAIT_RNN_LENGTHS] = SHAPE(e.batch),
                                  [PLAIT_RNN_INITIAL_H] = &state,
                                  [PLAIT_RNN_INITIAL_C] = &state,
                                  [PLAIT_RNN_PEEPHOLES] =
                                      SHAPE(r->n_directions, DIM(MUL, e.hidden, 3))};
    for (int32_t i = PLAIT_RNN_W; i < call->n_inputs; i++) {
        plait_dtype dtype = call->inputs[i] ? call->inputs[i]->dtype : PLAIT_DTYPE_UNKNOWN;
        PLAIT_TRY(need_shape(call, i, wanted[i]));
        PLAIT_TRY(
            plait_need_dtype(call, i, i == PLAIT_RNN_LENGTHS ? PLAIT_INDEX_SET : PLAIT_FLOAT_SET));
        if (i != PLAIT_RNN_LENGTHS && dtype && dtype != call->outputs[0]->dtype)
            return plait_conflict(call, PLAIT_RNN_X, i, "differ in dtype");
    }
    return PLAIT_OK;
}

static plait_status recurrent_shape(const plait_shape *call) {
    const plait_type *x = call->inputs[PLAIT_RNN_X];
    plait_recurrence r;
    PLAIT_TRY(plait_recurrence_of(call->node, &r));
    PLAIT_TRY(plait_share_dtype(call, 0, PLAIT_RNN_LENGTHS, PLAIT_FLOAT_SET));
    for (int32_t i = 0; i <= PLAIT_RNN_R; i++)
        PLAIT_TRY(plait_need_rank(call, i, 3, 3));
    const plait_attr *hidden = plait_attr_of(call->node, "hidden_size");
    if (hidden && hidden->i < 0)
        return PLAIT_FAIL("hidden_size is negative");
    extents e = {dim_of(x, r.is_batch_first), dim_of(x, !r.is_batch_first), dim_of(x, 2),
                 hidden ? hidden->i : dim_of(call->inputs[PLAIT_RNN_R], 2)};
    PLAIT_TRY(check_shapes(call, &r, e));
    plait_type state = state_shape(&r, e);
    const plait_type *all = r.is_batch_first ? SHAPE(e.batch, e.steps, r.n_directions, e.hidden)
                                             : SHAPE(e.steps, r.n_directions, e.batch, e.hidden);
    for (int32_t i = 0; i < call->n_outputs; i++)
        set_output(call, i, call->outputs[0]->dtype, i == PLAIT_RNN_Y ? all : &state);
    return PLAIT_OK;
}

static void recurrent_reverse(const plait_reverse *call) {
    static const int32_t ranks[] = {3, 3, 3, 2, 1, 3, 3, 2};
    learn_rank(call->inputs[PLAIT_RNN_X], ranks[PLAIT_RNN_X]);
    learn_rank(call->inputs[PLAIT_RNN_W], ranks[PLAIT_RNN_W]);
    learn_dim(call->inputs[PLAIT_RNN_X], 2, call->inputs[PLAIT_RNN_W]->dims[2]);
    for (int32_t i = PLAIT_RNN_R; i < call->n_inputs; i++)
        if (call->inputs[i])
            learn_rank(call->inputs[i], ranks[i]);
    reverse_dtype(call);
}

static int64_t recurrent_flops(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *x = call->inputs[PLAIT_RNN_X];
    plait_dim weights = DIM(ADD, plait_dim_product(graph, call->inputs[PLAIT_RNN_W], 0, 3),
                            plait_dim_product(graph, call->inputs[PLAIT_RNN_R], 0, 3));
    plait_dim flops = DIM(MUL, DIM(MUL, plait_dim_product(graph, x, 0, 2), weights), 2);
    return plait_dim_is_number(flops) ? flops : INT64_MAX;
}

/* ---- The plain kernel */

typedef struct {
    const plait_run *run;
    plait_recurrence r;
    plait_tensor x;
    int64_t hidden;
} layer;

/* One sample in one direction. `row` is room for a row of either weight. */
typedef struct {
    const layer *layer;
    int32_t direction;
    int64_t sample;
    plait_wide *x, *h, *c, *gates, *reset, *row;
} lane;

/* Of the bias or the peepholes, which are zero if they are left out. */
static double vector_at(const lane *l, int32_t input, int64_t index) {
    const plait_tensor *v = plait_run_input(l->layer->run, input);
    return v ? plait_number_at(v, l->direction * v->dims[1] + index) : 0;
}

/* A row of W or R times the vector, with its bias. */
static double weighed(const lane *l, int32_t input, int64_t row, const plait_wide *vector) {
    const plait_tensor *w = l->layer->run->inputs[input];
    plait_wide_read(l->row, w, (l->direction * w->dims[1] + row) * w->dims[2], w->dims[2]);
    double sum = vector_at(l, PLAIT_RNN_B, (input == PLAIT_RNN_R ? w->dims[1] : 0) + row);
    for (int64_t i = 0; i < w->dims[2]; i++)
        sum += l->row[i].f * vector[i].f;
    return sum;
}

static void fill_gates(const lane *l, int32_t count) {
    for (int64_t row = 0; row < count * l->layer->hidden; row++)
        l->gates[row].f = weighed(l, PLAIT_RNN_W, row, l->x) + weighed(l, PLAIT_RNN_R, row, l->h);
}

static double gate(const lane *l, int32_t activation, double input) {
    const plait_recurrence *r = &l->layer->r;
    double clipped = input > r->clip ? r->clip : input < -r->clip ? -r->clip : input;
    return plait_activate(r->activations[l->direction][activation], clipped);
}

static void rnn_step(const lane *l) {
    fill_gates(l, 1);
    for (int64_t j = 0; j < l->layer->hidden; j++)
        l->h[j].f = gate(l, 0, l->gates[j].f);
}

static void gru_step(const lane *l) {
    int64_t n = l->layer->hidden;
    fill_gates(l, 2);
    for (int64_t j = 0; j < 2 * n; j++)
        l->gates[j].f = gate(l, 0, l->gates[j].f);
    for (int64_t j = 0; j < n; j++)
        l->reset[j].f = l->gates[n + j].f * l->h[j].f;
    for (int64_t j = 0; j < n; j++) {
        double past = l->layer->r.linear_before_reset
                          ? l->gates[n + j].f * weighed(l, PLAIT_RNN_R, 2 * n + j, l->h)
                          : weighed(l, PLAIT_RNN_R, 2 * n + j, l->reset);
        l->gates[2 * n + j].f = gate(l, 1, weighed(l, PLAIT_RNN_W, 2 * n + j, l->x) + past);
    }
    for (int64_t j = 0; j < n; j++)
        l->h[j].f = (1 - l->gates[j].f) * l->gates[2 * n + j].f + l->gates[j].f * l->h[j].f;
}

/* One of the gates i, o and f, which may look at the cell. */
static double peeping_gate(const lane *l, int64_t row, double cell) {
    bool peeps = plait_run_input(l->layer->run, PLAIT_RNN_PEEPHOLES);
    return gate(l, 0,
                l->gates[row].f + (peeps ? vector_at(l, PLAIT_RNN_PEEPHOLES, row) * cell : 0));
}

static void lstm_step(const lane *l) {
    const plait_recurrence *r = &l->layer->r;
    int64_t n = l->layer->hidden;
    fill_gates(l, 4);
    for (int64_t j = 0; j < n; j++) {
        double input = peeping_gate(l, j, l->c[j].f);
        double forget = r->couples_gates ? 1 - input : peeping_gate(l, 2 * n + j, l->c[j].f);
        l->c[j].f = forget * l->c[j].f + input * gate(l, 1, l->gates[3 * n + j].f);
        l->h[j].f = peeping_gate(l, n + j, l->c[j].f) *
                    plait_activate(r->activations[l->direction][2], l->c[j].f);
    }
}

/* A state that is left out is zero, and so is the last one of a sample with no steps. */
static void load_state(const lane *l, int32_t input, bool has_steps, plait_wide *state) {
    const plait_tensor *given = has_steps ? plait_run_input(l->layer->run, input) : NULL;
    int64_t n = l->layer->hidden;
    for (int64_t j = 0; j < n; j++)
        state[j].f = 0;
    if (!given)
        return;
    plait_tensor view = plait_time_first(&l->layer->r, given);
    plait_wide_read(state, &view, (l->direction * view.dims[1] + l->sample) * n, n);
}

static void store(const lane *l, int32_t output, int64_t step, const plait_wide *state) {
    const plait_tensor *to = plait_run_output(l->layer->run, output);
    if (!to)
        return;
    plait_tensor view = plait_time_first(&l->layer->r, to);
    int64_t row =
        (step * l->layer->r.n_directions + l->direction) * l->layer->x.dims[1] + l->sample;
    plait_wide_write(&view, row * l->layer->hidden, state, l->layer->hidden);
}

static int64_t lane_elements(const layer *job) {
    return 8 * job->hidden + 2 * job->x.dims[2];
}

static plait_status run_lane(const void *arg, int64_t index, plait_wide *scratch, meter *m) {
    const layer *job = arg;
    int64_t n = job->hidden, steps = job->x.dims[0], batch = job->x.dims[1], width = job->x.dims[2];
    lane l = {job, (int32_t)(index / batch), index % batch, .h = scratch, .c = scratch + n};
    l.gates = l.c + n;
    l.reset = l.gates + 4 * n;
    l.x = l.reset + n;
    l.row = l.x + width;
    int64_t length = plait_length_of(plait_run_input(job->run, PLAIT_RNN_LENGTHS), l.sample, steps);
    load_state(&l, PLAIT_RNN_INITIAL_H, length > 0, l.h);
    load_state(&l, PLAIT_RNN_INITIAL_C, length > 0, l.c);
    for (int64_t turn = 0; turn < length; turn++) {
        int64_t t = plait_runs_backwards(&job->r, l.direction) ? length - 1 - turn : turn;
        plait_wide_read(l.x, &job->x, (t * batch + l.sample) * width, width);
        (job->r.cell == PLAIT_CELL_LSTM  ? lstm_step
         : job->r.cell == PLAIT_CELL_GRU ? gru_step
                                         : rnn_step)(&l);
        store(&l, PLAIT_RNN_Y, t, l.h);
        PLAIT_TRY(spend(m, job->r.cell * n * (n + width)));
    }
    store(&l, PLAIT_RNN_Y_H, 0, l.h);
    store(&l, PLAIT_RNN_Y_C, 0, l.c);
    return PLAIT_OK;
}

static plait_status recurrent_run(const plait_run *run) {
    layer job = {.run = run, .hidden = run->inputs[PLAIT_RNN_R]->dims[2]};
    PLAIT_TRY(plait_recurrence_of(run->node, &job.r));
    job.x = plait_time_first(&job.r, run->inputs[PLAIT_RNN_X]);
    PLAIT_TRY(plait_check_lengths(plait_run_input(run, PLAIT_RNN_LENGTHS), job.x.dims[0]));
    fill(run->outputs[PLAIT_RNN_Y], &(double){0});
    int64_t cost = plait_tensor_count(run->inputs[PLAIT_RNN_R]);
    return for_each_costly_line(run, job.r.n_directions * job.x.dims[1], cost, lane_elements(&job),
                                run_lane, &job);
}

#define RECURRENT(name, n_inputs, n_outputs, ...)                                                  \
    PLAIT_OP_WITH_OUTPUTS(                                                                         \
        name, 3, n_inputs, n_outputs,                                                              \
        .attrs = PLAIT_ATTRS(PLAIT_OMITTABLE(FLOATS, "activation_alpha"),                          \
                             PLAIT_OMITTABLE(FLOATS, "activation_beta"),                           \
                             PLAIT_OMITTABLE(STRINGS, "activations"),                              \
                             PLAIT_OMITTABLE(FLOAT, "clip"), PLAIT_STRING("direction", "forward"), \
                             PLAIT_OMITTABLE(INT, "hidden_size"), __VA_ARGS__),                    \
        .upgrade = recurrent_upgrade, .shape = recurrent_shape, .reverse = recurrent_reverse,      \
        .run = recurrent_run, .expand = recurrent_expand, .flops = recurrent_flops)

const plait_op recurrent_ops[] = {
    RECURRENT("LSTM", 8, 3, PLAIT_INT("layout", 0), PLAIT_INT("input_forget", 0)),
    RECURRENT("GRU", 6, 2, PLAIT_INT("layout", 0), PLAIT_INT("linear_before_reset", 0)),
    RECURRENT("RNN", 6, 2, PLAIT_INT("layout", 0)),
    {0},
};
