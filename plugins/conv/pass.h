/* The pass that makes chains. */
#ifndef CONV_PASS_H
#define CONV_PASS_H

#include "sdk/base/plugin.h"

plait_status conv_group_chains(const plait_pass_call *call);

#endif
