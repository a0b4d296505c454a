/* The plugin's kinds of kernel. */
#ifndef CONV_KINDS_H
#define CONV_KINDS_H

#include "sdk/provider/kinds.h"

extern const plait_kind conv_chains, conv_filter_gradients, conv_norms;

#endif
