/* The parts of the plugin. */
#ifndef PLAIT_QUANT_PARTS_H
#define PLAIT_QUANT_PARTS_H

#include "sdk/provider/kinds.h"

extern const plait_kind quant_dynamic, quant_products;

/* Each part of the pass gives OK, UNCHANGED or FAILED. */
plait_status group_images(const plait_pass_call *call);
plait_status group_products(const plait_pass_call *call);

#endif
