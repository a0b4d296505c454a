/* The share of the processors that a container or a service is allowed. */
#ifndef KERNEL_QUOTA_H
#define KERNEL_QUOTA_H

#include <stdint.h>

/* In whole processors, rounded up; INT64_MAX if there is no quota. */
int64_t cpu_quota(void);

#endif
