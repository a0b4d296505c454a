/* plait.DeltaRule, the recurrence of linear attention, and its gradient. Each head has a state S of
 * [rows, columns]. For each token in turn:
 *
 *     S = gate * S                                 row by row
 *     error = value - S' key                       or just the value, unless it `corrects`
 *     S = S + key (beta * error)'
 *     output = S' query                            for each of the head's queries
 */
#include <string.h>

#include "plugins/ops/shared/delta_floats.h"
#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"

/* The inputs, and then the outputs. The gradient operator takes the first and the gradients of the
 * second, of which the last may be left out. */
enum { QUERY, KEY, VALUE, PAST, GATE, BETA, OUTPUT, PRESENT, STATES, TENSORS, INPUTS = OUTPUT };

/* Checks the inputs that the node has, and shapes its outputs like the tensors from `first` on. */
static plait_status shape_tensors(const plait_shape *call, int32_t first) {
    const plait_type *q = call->inputs[QUERY], *v = call->inputs[VALUE];
    PLAIT_TRY(plait_share_dtype(call, 0, call->n_inputs, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, QUERY, 5, 5));
    PLAIT_TRY(plait_need_rank(call, VALUE, 4, 4));
    plait_dim batch = dim_of(q, 0), steps = dim_of(q, 1), heads = dim_of(q, 2);
    plait_dim queries = dim_of(q, 3), rows = dim_of(q, 4), columns = dim_of(v, 3);
    PLAIT_TRY(need_positive(rows, "the width of a key"));
    PLAIT_TRY(need_positive(columns, "the width of a value"));
    PLAIT_TRY(need_positive(queries, "the number of queries"));
    const plait_type *shapes[TENSORS] = {
        [QUERY] = q,
        [KEY] = SHAPE(batch, steps, heads, rows),
        [VALUE] = SHAPE(batch, steps, heads, columns),
        [PAST] = SHAPE(batch, heads, rows, columns),
        [GATE] = SHAPE(batch, steps, heads, rows),
        [BETA] = SHAPE(batch, steps, heads),
        [OUTPUT] = SHAPE(batch, steps, heads, queries, columns),
        [PRESENT] = SHAPE(batch, heads, rows, columns),
        [STATES] = SHAPE(batch, steps, heads, rows, columns),
    };
    for (int32_t i = 0; i < call->n_inputs; i++)
        PLAIT_TRY(need_shape(call, i, shapes[i]));
    for (int32_t i = 0; i < call->n_outputs; i++)
        set_output(call, i, call->outputs[0]->dtype, shapes[first + i]);
    return PLAIT_OK;
}

static plait_status forward_shape(const plait_shape *call) {
    return shape_tensors(call, OUTPUT);
}

static plait_status backward_shape(const plait_shape *call) {
    return shape_tensors(call, QUERY);
}

/* ---- Kernels. A line is one head of one sample. */

typedef struct {
    const plait_run *run;
    bool corrects;
    int64_t steps, heads, queries, rows, columns;
    int64_t width[TENSORS]; /* the elements of one head, at one step */
} recurrence;

/* One head's part of each tensor, at one step. */
typedef struct {
    const recurrence *r;
    int64_t line;
    plait_wide *at[TENSORS];
} token;

/* Takes its room from the scratch. */
static token token_in(const recurrence *r, int64_t line, plait_wide **scratch) {
    token t = {r, line};
    for (int32_t i = 0; i < TENSORS; *scratch += r->width[i++])
        t.at[i] = *scratch;
    return t;
}

static int64_t offset_of(const token *t, int32_t part, int64_t step) {
    const recurrence *r = t->r;
    int64_t slot = (t->line / r->heads * r->steps + step) * r->heads + t->line % r->heads;
    return (part == PAST || part == PRESENT ? t->line : slot) * r->width[part];
}

static void read_part(const token *t, int32_t part, int64_t step) {
    plait_wide_read(t->at[part], t->r->run->inputs[part], offset_of(t, part, step),
                    t->r->width[part]);
}

static void write_part(const token *t, int32_t part, int64_t step, int32_t output,
                       const plait_wide *from) {
    const plait_tensor *to = plait_run_output(t->r->run, output);
    if (to)
        plait_wide_write(to, offset_of(t, part, step), from, t->r->width[part]);
}

static void read_step(const token *t, int64_t step) {
    for (int32_t part = 0; part < INPUTS; part++)
        if (part != PAST)
            read_part(t, part, step);
}

static void add_scaled(plait_wide *restrict sum, double factor, const plait_wide *restrict x,
                       int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sum[i].f += factor * x[i].f;
}

static double dot(const plait_wide *a, const plait_wide *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i].f * b[i].f;
    return sum;
}

/* Turns the token's value into its error. */
static void find_error(const token *t, const plait_wide *state) {
    const recurrence *r = t->r;
    for (int64_t i = 0; r->corrects && i < r->rows; i++)
        add_scaled(t->at[VALUE], -t->at[KEY][i].f * t->at[GATE][i].f, state + i * r->columns,
                   r->columns);
}

static int64_t work_of_step(const recurrence *r) {
    return r->queries * r->width[PAST];
}

/* Reads a step, brings the state up to it, and leaves its output in the token. */
static void advance(const token *t, int64_t step, plait_wide *state) {
    const recurrence *r = t->r;
    const int64_t columns = r->columns;
    read_step(t, step);
    find_error(t, state);
    memset(t->at[OUTPUT], 0, r->width[OUTPUT] * sizeof *state);
    for (int64_t i = 0; i < r->rows; i++) {
        plait_wide *restrict row = state + i * columns;
        const plait_wide *error = t->at[VALUE];
        double gate = t->at[GATE][i].f, key = t->at[KEY][i].f * t->at[BETA]->f;
        for (int64_t j = 0; j < columns; j++)
            row[j].f = gate * row[j].f + key * error[j].f;
        for (int64_t q = 0; q < r->queries; q++)
            add_scaled(t->at[OUTPUT] + q * columns, t->at[QUERY][q * r->rows + i].f, row, columns);
    }
}

static plait_status forward_head(const void *job, int64_t line, plait_wide *scratch, meter *m) {
    token t = token_in(job, line, &scratch);
    read_part(&t, PAST, 0);
    for (int64_t step = 0; step < t.r->steps; step++) {
        advance(&t, step, t.at[PAST]);
        write_part(&t, OUTPUT, step, OUTPUT - INPUTS, t.at[OUTPUT]);
        write_part(&t, STATES, step, STATES - INPUTS, t.at[PAST]);
        PLAIT_TRY(spend(m, work_of_step(t.r)));
    }
    write_part(&t, PRESENT, 0, PRESENT - INPUTS, t.at[PAST]);
    return PLAIT_OK;
}

static float *floats_of(const token *t, int32_t part, int64_t step) {
    const plait_run *run = t->r->run;
    const plait_tensor *tensor = part < INPUTS ? run->inputs[part] : run->outputs[part - INPUTS];
    return (float *)tensor->data + offset_of(t, part, step);
}

/* The same on the tensors' own elements, for at least one step. */
static plait_status forward_floats(const void *job, int64_t line, plait_wide *scratch, meter *m) {
    const recurrence *r = job;
    const token t = {r, line};
    float *state = floats_of(&t, PRESENT, 0);
    for (int64_t step = 0; step < r->steps; step++) {
        delta_step s = {.queries = r->queries,
                        .rows = r->rows,
                        .columns = r->columns,
                        .corrects = r->corrects,
                        .query = floats_of(&t, QUERY, step),
                        .key = floats_of(&t, KEY, step),
                        .value = floats_of(&t, VALUE, step),
                        .gate = floats_of(&t, GATE, step),
                        .beta = *floats_of(&t, BETA, step),
                        .before = step ? state : floats_of(&t, PAST, 0),
                        .after = state,
                        .output = floats_of(&t, OUTPUT, step)};
        PLAIT_SIMD_CHOOSE(take_delta_step)(&s);
        if (plait_run_output(r->run, STATES - INPUTS))
            memcpy(floats_of(&t, STATES, step), state, r->width[STATES] * sizeof *state);
        PLAIT_TRY(spend(m, work_of_step(r)));
    }
    return PLAIT_OK;
}

/* Fills `d` with a step's gradients, given its error and the states around it. That of the state,
 * d->at[PRESENT], moves from after the step to before it. */
static void retreat(const token *t, const token *d, const plait_wide *before,
                    const plait_wide *after) {
    const recurrence *r = t->r;
    const int64_t n = r->columns;
    const plait_wide *key = t->at[KEY], *gate = t->at[GATE], *error = t->at[VALUE];
    plait_wide *d_error = d->at[VALUE];
    double beta = t->at[BETA]->f;
    memset(d_error, 0, n * sizeof *d_error);
    for (int64_t i = 0; i < r->rows; i++) {
        plait_wide *row = d->at[PRESENT] + i * n;
        for (int64_t q = 0; q < r->queries; q++) {
            add_scaled(row, t->at[QUERY][q * r->rows + i].f, d->at[OUTPUT] + q * n, n);
            d->at[QUERY][q * r->rows + i].f = dot(after + i * n, d->at[OUTPUT] + q * n, n);
        }
        add_scaled(d_error, key[i].f, row, n);
        d->at[KEY][i].f = beta * dot(row, error, n);
    }
    d->at[BETA]->f = dot(d_error, error, n);
    for (int64_t j = 0; j < n; j++)
        d_error[j].f *= beta;
    for (int64_t i = 0; i < r->rows; i++) {
        plait_wide *row = d->at[PRESENT] + i * n;
        if (r->corrects) {
            d->at[KEY][i].f -= gate[i].f * dot(before + i * n, d_error, n);
            add_scaled(row, -key[i].f, d_error, n);
        }
        d->at[GATE][i].f = dot(row, before + i * n, n);
        for (int64_t j = 0; j < n; j++)
            row[j].f *= gate[i].f;
    }
}

/* It first runs forward again, and keeps every state. */
static plait_status backward_head(const void *job, int64_t line, plait_wide *states, meter *m) {
    token t = token_in(job, line, &states), d = token_in(job, line, &states);
    int64_t size = t.r->width[PAST];
    t.at[PAST] = states;
    read_part(&t, PAST, 0);
    for (int64_t step = 0; step < t.r->steps; step++, states += size) {
        advance(&t, step, memcpy(states + size, states, size * sizeof *states));
        PLAIT_TRY(spend(m, work_of_step(t.r)));
    }
    read_part(&d, PRESENT, 0);
    for (int64_t step = t.r->steps - 1; step >= 0; step--, states -= size) {
        if (plait_run_input(t.r->run, STATES)) {
            read_part(&d, STATES, step);
            add_scaled(d.at[PRESENT], 1, d.at[STATES], size);
        }
        read_step(&t, step);
        read_part(&d, OUTPUT, step);
        find_error(&t, states - size);
        retreat(&t, &d, states - size, states);
        for (int32_t part = 0; part < INPUTS; part++)
            if (part != PAST)
                write_part(&d, part, step, part, d.at[part]);
        PLAIT_TRY(spend(m, work_of_step(t.r)));
    }
    write_part(&d, PAST, 0, PAST, d.at[PRESENT]);
    return PLAIT_OK;
}

static plait_status for_each_head(const plait_run *run, costly_line_fn fn) {
    const int64_t *q = run->inputs[QUERY]->dims, columns = run->inputs[VALUE]->dims[3];
    int64_t rows = q[4], state = rows * columns, scratch = 0;
    PLAIT_TRY(plait_check_sizes(PLAIT_F64, 3, (int64_t[]){q[1] + q[3], rows, columns}));
    recurrence r = {
        .run = run,
        .corrects = plait_attr_int(run->node, "corrects"),
        .steps = q[1],
        .heads = q[2],
        .queries = q[3],
        .rows = rows,
        .columns = columns,
        .width = {q[3] * rows, rows, columns, state, rows, 1, q[3] * columns, state, state}};
    for (int32_t part = 0; part < TENSORS; part++)
        scratch += r.width[part];
    int64_t all_states = (r.steps + 1) * state;
    scratch = fn == backward_head ? 2 * scratch + all_states : fn == forward_head ? scratch : 0;
    return for_each_costly_line(run, q[0] * r.heads, all_states, scratch, fn, &r);
}

static plait_status forward_run(const plait_run *run) {
    const plait_tensor *q = run->inputs[QUERY];
    bool is_usual =
        q->dtype == PLAIT_F32 && q->dims[1] > 0 && plait_run_output(run, PRESENT - INPUTS);
    return for_each_head(run, is_usual ? forward_floats : forward_head);
}

static plait_status backward_run(const plait_run *run) {
    return for_each_head(run, backward_head);
}

static plait_status gradient(plait_node *node, plait_value *const *output_grads, const bool *wanted,
                             plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *inputs[TENSORS] = {0};
    for (int32_t i = 0; i < INPUTS + host->node_output_count(node); i++)
        inputs[i] = i < INPUTS ? host->node_input(node, i) : output_grads[i - INPUTS];
    if (!inputs[OUTPUT])
        inputs[OUTPUT] = plait_filled_like(b, host->node_output(node, 0), 0);
    if (!inputs[PRESENT])
        inputs[PRESENT] = plait_filled_like(b, inputs[PAST], 0);
    const plait_node *back = plait_build_node(b, "plait.DeltaRuleGradient", host->node_attrs(node),
                                              inputs, TENSORS, INPUTS);
    for (int32_t i = 0; back && i < INPUTS; i++)
        input_grads[i] = host->node_output(back, i);
    return PLAIT_OK;
}

#define CORRECTS PLAIT_ATTRS(PLAIT_INT("corrects", 1))

const plait_op delta_rule_ops[] = {
    PLAIT_OP_WITH_OUTPUTS("DeltaRule", INPUTS, INPUTS, TENSORS - INPUTS, .domain = "plait",
                          .attrs = CORRECTS, .shape = forward_shape, .run = forward_run,
                          .gradient = gradient),
    PLAIT_OP_WITH_OUTPUTS("DeltaRuleGradient", STATES, TENSORS, INPUTS, .domain = "plait",
                          .attrs = CORRECTS, .shape = backward_shape, .run = backward_run),
    {0},
};
