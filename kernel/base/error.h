/* The last error of each thread, and the allocator that reports through it. */
#ifndef KERNEL_ERROR_H
#define KERNEL_ERROR_H

#include <plait/plait.h>

#include "sdk/base/plugin.h"

enum { ERROR_BYTES = 4096, MEMORY_ALIGNMENT = 64 };

plait_status error_set(const char *message);
void *memory_allocate(size_t bytes);

#endif
