/* The last error of each thread. */
#ifndef KERNEL_ERROR_H
#define KERNEL_ERROR_H

#include <plait/plait.h>

#include "sdk/base/plugin.h"

enum { ERROR_BYTES = 4096 };

plait_status error_set(const char *message);
void error_save(char copy[ERROR_BYTES]);

#endif
