/* The plugin's two kinds of kernel. Both run only groups that the pass has made. */
#ifndef PLAIT_ATTENTION_KINDS_H
#define PLAIT_ATTENTION_KINDS_H

#include "sdk/provider/kinds.h"

extern const plait_kind attention_backward, attention_forward;

#endif
