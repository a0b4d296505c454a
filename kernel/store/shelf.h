/* Memory for packed weights. Most are too small for a huge page of their own, so they are set side
 * by side in shared chunks: a model then starts with far fewer page faults, and runs with fewer
 * misses of the TLB. A chunk is freed with the last weight in it. */
#ifndef KERNEL_SHELF_H
#define KERNEL_SHELF_H

#include <stddef.h>

typedef struct chunk chunk;

/* Zero is an empty shelf. It is not for two threads at once. */
typedef struct {
    chunk *open;
    size_t total;
} shelf;

/* Aligned to 64 bytes. `*holder` receives a reference to the chunk that it lies in. */
void *shelf_allocate(shelf *s, size_t bytes, chunk **holder);
void shelf_close(shelf *s);
/* From any thread. */
void chunk_release(chunk *c);

#endif
