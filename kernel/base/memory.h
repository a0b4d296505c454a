/* The allocator, and the cap on what one model may hold. */
#ifndef KERNEL_MEMORY_H
#define KERNEL_MEMORY_H

#include "kernel/base/error.h"

enum { MEMORY_ALIGNMENT = 64 };

/* It lasts until it is released and all that was charged to it has been freed. */
typedef struct budget budget;

budget *budget_create(int64_t megabytes);
void budget_release(budget *b);
/* The one that this thread's allocations are charged to, or NULL. */
budget *budget_in_use(void);
void budget_use(budget *b);

/* plait_free frees it. */
void *memory_allocate(size_t bytes);
/* For a block that now belongs to the caller: it counts against no budget. */
void memory_disown(void *memory);

#endif
