#include "kernel/store/shelf.h"

#include <stdatomic.h>

#include "kernel/base/memory.h"

/* A small model never shares chunks, so it never pays for clearing a huge page. A chunk's untouched
 * end costs nothing, but counts against a cap, so chunks grow with the model. */
enum { SHARED_FROM = 1 << 20, CHUNK_BYTES = 64 << 20 };

struct chunk {
    _Atomic int32_t references;
    size_t used, capacity;
    _Alignas(MEMORY_ALIGNMENT) char bytes[];
};

static chunk *new_chunk(size_t capacity) {
    chunk *c = memory_allocate(sizeof *c + capacity);
    if (c)
        *c = (chunk){.references = 1, .capacity = capacity};
    return c;
}

void *shelf_allocate(shelf *s, size_t bytes, chunk **holder) {
    bytes = plait_round_up((int64_t)bytes, MEMORY_ALIGNMENT);
    s->total += bytes;
    if (s->total < SHARED_FROM || bytes > CHUNK_BYTES / 2)
        return (*holder = new_chunk(bytes)) ? (*holder)->bytes : NULL;
    if (!s->open || s->open->capacity - s->open->used < bytes) {
        shelf_close(s);
        if (!(s->open = new_chunk(PLAIT_MIN(2 * s->total, (size_t)CHUNK_BYTES))))
            return NULL;
    }
    *holder = s->open;
    s->open->references++;
    s->open->used += bytes;
    return s->open->bytes + s->open->used - bytes;
}

void shelf_close(shelf *s) {
    chunk_release(s->open);
    s->open = NULL;
}

void chunk_release(chunk *c) {
    if (c && --c->references == 0)
        plait_free(c);
}
