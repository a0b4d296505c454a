/* Finding the runs of primitives that have a tile routine of their own. */
#ifndef PLAIT_SDK_IDIOMS_H
#define PLAIT_SDK_IDIOMS_H

#include "sdk/loop/loop.h"

/* Turns the last instruction of each run into the idiom. The others stay, unused. */
plait_status plait_find_idioms(plait_arena *scratch, plait_loop *loop);

#endif
