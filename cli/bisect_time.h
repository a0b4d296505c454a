/* plait bisect --time */
#ifndef PLAIT_CLI_BISECT_TIME_H
#define PLAIT_CLI_BISECT_TIME_H

#include "cli/command.h"

plait_status bisect_time(const arguments *args);

#endif
