/* The parts of the plugin. */
#ifndef PLAIT_QUANT_PARTS_H
#define PLAIT_QUANT_PARTS_H

#include "sdk/base/plugin.h"

/* Each provider's kernel starts with a pointer to that provider. Its accept is offered lone nodes
 * and all of this plugin's groups. */
extern const plait_provider quant_dynamic, quant_images, quant_products;

/* Each part of the pass gives OK, UNCHANGED or FAILED. */
plait_status group_images(const plait_pass_call *call);
plait_status group_products(const plait_pass_call *call);

#endif
