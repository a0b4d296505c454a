#include "plugins/ops/shared/cells.h"

#include <math.h>

#include "plugins/ops/shared/scanning.h"
#include "sdk/op/compose.h"
#include "sdk/op/recurrent.h"

enum { H, C, STATES };

/* One direction's step, in the Scan's body. Weights and inputs come gate by gate. */
typedef struct {
    plait_builder b;
    const plait_recurrence *r;
    int32_t direction;
    plait_value *states[STATES];
    plait_value *inputs[4], *weights[4], *peepholes[3];
    plait_value *reset_bias;
} cell;

static plait_value *activated(const cell *s, int32_t which, plait_value *x) {
    plait_builder b = s->b;
    plait_activation a = s->r->activations[s->direction][which];
    plait_attr alpha = PLAIT_FLOAT("alpha", a.alpha);
    switch (a.kind) {
    case PLAIT_ACTIVATE_AFFINE:
        return MAKE(Add, MAKE(Mul, x, number_like(b, x, a.alpha)), number_like(b, x, a.beta));
    case PLAIT_ACTIVATE_THRESHOLDED_RELU:
        return MAKE(Where, MAKE(Less, x, number_like(b, x, a.alpha)), number_like(b, x, 0), x);
    case PLAIT_ACTIVATE_SCALED_TANH:
        return MAKE(Mul, MAKE(Tanh, MAKE(Mul, x, number_like(b, x, a.beta))),
                    number_like(b, x, a.alpha));
    case PLAIT_ACTIVATE_HARD_SIGMOID:
        return PLAIT_BUILD(b, "HardSigmoid", PLAIT_ATTRS(alpha, PLAIT_FLOAT("beta", a.beta)), x);
    case PLAIT_ACTIVATE_LEAKY_RELU:
    case PLAIT_ACTIVATE_ELU:
        return PLAIT_BUILD(b, plait_activation_name(a), PLAIT_ATTRS(alpha), x);
    default:
        return PLAIT_BUILD(b, plait_activation_name(a), NULL, x);
    }
}

static plait_value *opened(const cell *s, int32_t which, plait_value *x) {
    plait_builder b = s->b;
    if (s->r->clip < INFINITY)
        x = MAKE(Clip, x, number_like(b, x, -s->r->clip), number_like(b, x, s->r->clip));
    return activated(s, which, x);
}

static plait_value *gate_input(const cell *s, int32_t gate, plait_value *h) {
    plait_builder b = s->b;
    return MAKE(Add, MAKE(MatMul, h, s->weights[gate]), s->inputs[gate]);
}

static plait_value *rest_of(plait_builder b, plait_value *share) {
    return MAKE(Sub, number_like(b, share, 1), share);
}

static void gru_step(const cell *s, plait_value **next) {
    plait_builder b = s->b;
    plait_value *h = s->states[H], *update = opened(s, 0, gate_input(s, 0, h));
    plait_value *reset = opened(s, 0, gate_input(s, 1, h)), *news;
    if (s->r->linear_before_reset) {
        plait_value *past = MAKE(MatMul, h, s->weights[2]);
        past = s->reset_bias ? MAKE(Add, past, s->reset_bias) : past;
        news = MAKE(Add, MAKE(Mul, reset, past), s->inputs[2]);
    } else {
        news = gate_input(s, 2, MAKE(Mul, reset, h));
    }
    next[H] = MAKE(Add, MAKE(Mul, rest_of(b, update), opened(s, 1, news)), MAKE(Mul, update, h));
}

static plait_value *peeping_gate(const cell *s, int32_t gate, plait_value *c) {
    plait_builder b = s->b;
    plait_value *x = gate_input(s, gate, s->states[H]);
    return opened(s, 0, s->peepholes[gate] ? MAKE(Add, x, MAKE(Mul, s->peepholes[gate], c)) : x);
}

static void lstm_step(const cell *s, plait_value **next) {
    plait_builder b = s->b;
    plait_value *c = s->states[C], *input = peeping_gate(s, 0, c);
    plait_value *forget = s->r->couples_gates ? rest_of(b, input) : peeping_gate(s, 2, c);
    plait_value *news = opened(s, 1, gate_input(s, 3, s->states[H]));
    next[C] = MAKE(Add, MAKE(Mul, forget, c), MAKE(Mul, input, news));
    next[H] = MAKE(Mul, peeping_gate(s, 1, next[C]), activated(s, 2, next[C]));
}

/* ---- Around the Scan. Time comes first, and half floats are widened. */

typedef struct {
    plait_builder b;
    plait_recurrence r;
    int32_t n_states;
    plait_value *x;
    plait_value *lengths; /* [batch, 1]; NULL if they are left out */
} layer;

/* One direction of an input, or NULL if that is left out. */
static plait_value *of_direction(const layer *l, int32_t input, int32_t direction) {
    plait_builder b = l->b;
    plait_value *all = host->node_input(b.origin, input);
    bool is_state = input == PLAIT_RNN_INITIAL_H || input == PLAIT_RNN_INITIAL_C;
    return all ? widened(b, at_index(b, all, direction, is_state && l->r.is_batch_first)) : NULL;
}

/* Cuts the first axis into equal pieces. They are all NULL if the whole is. */
static void cut(plait_builder b, plait_value *whole, int32_t count, plait_value **pieces) {
    const plait_node *split =
        whole ? plait_build_node(b, "Split", PLAIT_ATTRS(PLAIT_INT("num_outputs", count)), &whole,
                                 1, count)
              : NULL;
    for (int32_t i = 0; i < count; i++)
        pieces[i] = split ? host->node_output(split, i) : NULL;
}

static plait_value *first_state(const layer *l, int32_t input, int32_t direction) {
    plait_builder b = l->b;
    plait_value *given = of_direction(l, input, direction), *zero = number_like(b, l->x, 0);
    if (!given)
        return MAKE(Expand, zero,
                    JOIN(sizes_between(b, l->x, 1, 2),
                         sizes_between(b, host->node_input(b.origin, PLAIT_RNN_R), 2, 3)));
    plait_value *steps = l->lengths ? l->lengths : sizes_between(b, l->x, 0, 1);
    return MAKE(Where, MAKE(Greater, steps, INTS(0)), given, zero);
}

/* Adds all that the step reads but the states. Returns whether each sample has the step, or NULL if
 * all do. */
static plait_value *add_operands(const layer *l, new_scan *scan, cell *s, course along) {
    plait_builder b = l->b;
    int32_t n_gates = l->r.cell;
    plait_value *w[4] = {0}, *biases[8] = {0};
    cut(b, of_direction(l, PLAIT_RNN_W, s->direction), n_gates, w);
    cut(b, of_direction(l, PLAIT_RNN_R, s->direction), n_gates, s->weights);
    cut(b, of_direction(l, PLAIT_RNN_B, s->direction), 2 * n_gates, biases);
    cut(b, of_direction(l, PLAIT_RNN_PEEPHOLES, s->direction), 3, s->peepholes);
    s->reset_bias = l->r.linear_before_reset ? biases[n_gates + 2] : NULL;
    for (int32_t gate = 0; gate < n_gates; gate++) {
        plait_value *input = MAKE(MatMul, l->x, plait_swap_last_axes(b, w[gate]));
        plait_value *bias = biases[gate], *other = biases[n_gates + gate];
        if (bias)
            input = MAKE(Add, input, other == s->reset_bias ? bias : MAKE(Add, bias, other));
        s->inputs[gate] = scan_over(scan, input, along);
    }
    plait_value *has_step = NULL;
    if (l->lengths) {
        plait_value *times = with_trailing_axes(b, positions_along(b, l->x, 0), 2);
        has_step = scan_over(scan, MAKE(Less, times, l->lengths), along);
    }
    for (int32_t gate = 0; gate < n_gates; gate++)
        s->weights[gate] = scan_capture(scan, plait_swap_last_axes(b, s->weights[gate]));
    for (int32_t gate = 0; gate < 3 && s->peepholes[gate]; gate++)
        s->peepholes[gate] = scan_capture(scan, s->peepholes[gate]);
    s->reset_bias = s->reset_bias ? scan_capture(scan, s->reset_bias) : NULL;
    return has_step;
}

/* The last states, and after them Y. NULL on failure. */
static plait_value **scan_direction(const layer *l, plait_arena *arena, int32_t direction) {
    plait_builder b = {host->graph_create(l->b.graph), .name = host->node_name(l->b.origin)};
    if (!b.graph)
        return NULL;
    new_scan scan = {arena, l->b, b};
    cell s = {b, &l->r, direction};
    course along = {0, plait_runs_backwards(&l->r, direction)};
    for (int32_t i = 0; i < l->n_states; i++)
        s.states[i] = scan_carry(&scan, first_state(l, PLAIT_RNN_INITIAL_H + i, direction));
    plait_value *has_step = add_operands(l, &scan, &s, along), *next[STATES] = {0};
    if (l->r.cell == PLAIT_CELL_RNN)
        next[H] = opened(&s, 0, gate_input(&s, 0, s.states[H]));
    else
        (l->r.cell == PLAIT_CELL_GRU ? gru_step : lstm_step)(&s, next);
    for (int32_t i = 0; i < l->n_states; i++)
        scan_carry_on(&scan, has_step ? MAKE(Where, has_step, next[i], s.states[i]) : next[i]);
    scan_stack(&scan,
               has_step ? MAKE(Where, has_step, next[H], number_like(b, next[H], 0)) : next[H],
               along);
    return scan_finish(&scan);
}

/* Looking each up among the valid ones fails the run on any other. */
static plait_value *checked_lengths(plait_builder b, plait_value *x, plait_value *lengths) {
    plait_value *valid = JOIN(positions_along(b, x, 0), sizes_between(b, x, 0, 1));
    lengths = plait_cast_to(b, lengths, PLAIT_I64);
    return MAKE(Gather, valid, MAKE(Where, MAKE(Less, lengths, INTS(0)), INTS(INT64_MIN), lengths));
}

plait_status recurrent_expand(plait_node *node, plait_value **results) {
    PLAIT_SCOPED_ARENA(arena);
    plait_builder b = plait_builder_at(node);
    layer l = {b};
    PLAIT_TRY(plait_recurrence_of(node, &l.r));
    if (!knows_inputs(node) || !plait_graph_trains(b.graph))
        return PLAIT_DECLINED;
    l.n_states = l.r.cell == PLAIT_CELL_LSTM ? 2 : 1;
    l.x = widened(b, host->node_input(node, PLAIT_RNN_X));
    l.x = l.r.is_batch_first ? transposed(b, l.x, (int64_t[]){1, 0, 2}, 3) : l.x;
    plait_value *lengths = host->node_input(node, PLAIT_RNN_LENGTHS);
    l.lengths = lengths ? with_trailing_axes(b, checked_lengths(b, l.x, lengths), 1) : NULL;

    plait_value **parts[2];
    for (int32_t direction = 0; direction < l.r.n_directions; direction++)
        if (!(parts[direction] = scan_direction(&l, &arena, direction)))
            return PLAIT_FAILED;
    for (int32_t output = 0; output < host->node_output_count(node); output++) {
        bool is_y = output == PLAIT_RNN_Y;
        int64_t axis = is_y || l.r.is_batch_first;
        plait_value *sides[2];
        for (int32_t direction = 0; direction < l.r.n_directions; direction++)
            sides[direction] =
                MAKE(Unsqueeze, parts[direction][is_y ? l.n_states : output - 1], INTS(axis));
        plait_value *all =
            plait_build(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", axis)), sides, l.r.n_directions);
        if (is_y && l.r.is_batch_first)
            all = transposed(b, all, (int64_t[]){2, 0, 1, 3}, 4);
        PLAIT_TRY(give(b, results, output, all));
    }
    return PLAIT_OK;
}
