/* The plugin's kinds of kernel. Each has its own steps, and each kernel starts with a pointer to
 * those, by which the plugin's one provider finds them. */
#ifndef CONV_PROVIDERS_H
#define CONV_PROVIDERS_H

#include "sdk/base/plugin.h"

extern const plait_provider conv_chains, conv_filter_gradients, conv_norms;

#endif
