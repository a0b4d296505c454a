/* LSTM, GRU and RNN as a Scan of plain operators, which is where their gradients come from. */
#ifndef PLAIT_OPS_CELLS_H
#define PLAIT_OPS_CELLS_H

#include "sdk/op/op.h"

/* It declines outside training, where the node's own kernels are faster on any device. */
plait_status recurrent_expand(plait_node *node, plait_value **results);

#endif
