/* What the attributes and inputs of an LSTM, a GRU or an RNN node mean, for any kernel of them. */
#ifndef PLAIT_SDK_RECURRENT_H
#define PLAIT_SDK_RECURRENT_H

#include "sdk/base/tensor.h"

/* The inputs, and the outputs. Only an LSTM has a cell state and peepholes. */
enum {
    PLAIT_RNN_X,
    PLAIT_RNN_W,
    PLAIT_RNN_R,
    PLAIT_RNN_B,
    PLAIT_RNN_LENGTHS,
    PLAIT_RNN_INITIAL_H,
    PLAIT_RNN_INITIAL_C,
    PLAIT_RNN_PEEPHOLES
};
enum { PLAIT_RNN_Y, PLAIT_RNN_Y_H, PLAIT_RNN_Y_C };

/* Each is its number of gates. Those of an LSTM lie in the order i o f c, and a GRU's as z r h. */
typedef enum plait_cell { PLAIT_CELL_RNN = 1, PLAIT_CELL_GRU = 3, PLAIT_CELL_LSTM = 4 } plait_cell;

typedef struct plait_activation {
    enum {
        PLAIT_ACTIVATE_SIGMOID,
        PLAIT_ACTIVATE_TANH,
        PLAIT_ACTIVATE_RELU,
        PLAIT_ACTIVATE_AFFINE,
        PLAIT_ACTIVATE_LEAKY_RELU,
        PLAIT_ACTIVATE_THRESHOLDED_RELU,
        PLAIT_ACTIVATE_SCALED_TANH,
        PLAIT_ACTIVATE_HARD_SIGMOID,
        PLAIT_ACTIVATE_ELU,
        PLAIT_ACTIVATE_SOFTSIGN,
        PLAIT_ACTIVATE_SOFTPLUS
    } kind;
    float alpha, beta;
} plait_activation;

const char *plait_activation_name(plait_activation activation);
double plait_activate(plait_activation activation, double x);

typedef struct plait_recurrence {
    plait_cell cell;
    int32_t n_directions;
    bool is_reverse; /* of the only direction; the second of two always is */
    bool is_batch_first;
    bool couples_gates;                 /* LSTM: the forget gate is 1 less the input gate */
    bool linear_before_reset;           /* GRU */
    float clip;                         /* of each gate's input; infinite if there is none */
    plait_activation activations[2][3]; /* by direction: ONNX's f, g and h */
} plait_recurrence;

/* Declines any other operator, and fails on attributes that make no sense. */
plait_status plait_recurrence_of(const plait_node *node, plait_recurrence *recurrence);

static inline bool plait_runs_backwards(const plait_recurrence *r, int32_t direction) {
    return r->is_reverse || direction == 1;
}

/* The view of X, Y or a state with its axes as they are when time comes first: [time, batch,
 * input], [time, direction, batch, hidden] and [direction, batch, hidden]. */
plait_tensor plait_time_first(const plait_recurrence *r, const plait_tensor *tensor);

/* Checks that each of the batch's lengths is from 0 to `steps`. They may be NULL. */
plait_status plait_check_lengths(const plait_tensor *lengths, int64_t steps);

static inline int64_t plait_length_of(const plait_tensor *lengths, int64_t sample, int64_t steps) {
    return lengths ? plait_load_int(lengths->dtype, lengths->data, sample) : steps;
}

#endif
