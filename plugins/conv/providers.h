/* The plugin's kinds of kernel: see sdk/group/kinds.h. */
#ifndef CONV_PROVIDERS_H
#define CONV_PROVIDERS_H

#include "sdk/base/plugin.h"

extern const plait_provider conv_chains, conv_filter_gradients, conv_norms;

#endif
