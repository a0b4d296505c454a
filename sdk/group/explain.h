/* Telling a user who asks why two nodes are not in one group. */
#ifndef PLAIT_SDK_EXPLAIN_H
#define PLAIT_SDK_EXPLAIN_H

#include "sdk/base/plugin.h"

#define PLAIT_ALREADY_CLAIMED "a node belongs to the first group that claims it"
#define PLAIT_NEEDED_ELSEWHERE "the value between them is needed elsewhere"

/* Says it of each that is not a group, naming the other. Gives false, as an answer to whether they
 * join. */
bool plait_keep_apart(const plait_node *a, const plait_node *b, const char *reason);

#endif
