/* Running a node by its operator's definition alone. */
#ifndef PLAIT_SDK_PLAIN_H
#define PLAIT_SDK_PLAIN_H

#include "sdk/base/plugin.h"

/* Whether its operator has a plain kernel, an expression that can hold its dtypes, or a view rule.
 */
bool plait_has_plain_form(const plait_node *node);

/* Runs the first of those three that the operator has, and declines if it has none. `run` needs
 * only its node and its tensors: aligned, row-major, and with the sizes that the shape rule gave.
 * An operator that sizes itself also needs the callbacks, and declines without them. */
plait_status plait_plain_run(const plait_run *run);

#endif
