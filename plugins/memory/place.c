/* The jobs are played through in order, with an allocator that takes the smallest gap that fits.
 * That is linear in practice, which matters because it runs again for each new input shape. */
#include "plugins/memory/place.h"

#include <string.h>

#include "sdk/base/arena.h"

typedef struct {
    size_t start, end;
} gap;

typedef struct {
    gap *gaps; /* by address, none touching; the last is all that lies above the arena so far */
    int32_t n_gaps;
} heap;

static size_t take(heap *h, size_t bytes) {
    gap *best = &h->gaps[h->n_gaps - 1];
    for (gap *g = h->gaps; g < h->gaps + h->n_gaps; g++)
        if (g->end - g->start >= bytes && g->end - g->start < best->end - best->start)
            best = g;
    size_t start = best->start;
    best->start += bytes;
    if (best->start == best->end)
        memmove(best, best + 1, (h->gaps + --h->n_gaps - best) * sizeof *best);
    return start;
}

static void give_back(heap *h, gap freed) {
    gap *above = h->gaps;
    while (above->start < freed.end)
        above++;
    gap *from = above;
    gap *to = above;
    if (from > h->gaps && from[-1].end == freed.start)
        freed.start = (--from)->start;
    if (to->start == freed.end)
        freed.end = (to++)->end;
    memmove(from + 1, to, (h->gaps + h->n_gaps - to) * sizeof *to);
    h->n_gaps += 1 - (int32_t)(to - from);
    *from = freed;
}

static plait_status place(plait_buffer *const *buffers, int32_t count, bool overwrite) {
    PLAIT_SCOPED_ARENA(arena);
    int32_t n_jobs = buffers[count - 1]->first + 1;
    heap h = {PLAIT_NEW(&arena, gap, count + 1), 1};
    /* For each job, a list of the buffers that die with it. Links are numbered from 1. */
    int32_t *dying = PLAIT_NEW(&arena, int32_t, n_jobs);
    int32_t *next = PLAIT_NEW(&arena, int32_t, count);
    bool *handed_on = PLAIT_NEW(&arena, bool, count);
    if (!h.gaps || !dying || !next || !handed_on)
        return PLAIT_FAILED;
    h.gaps[0] = (gap){0, SIZE_MAX};

    for (int32_t i = 0, job = 0; i < count; i++) {
        plait_buffer *b = buffers[i];
        for (; job < b->first; job++)
            for (int32_t link = dying[job]; link; link = next[link - 1]) {
                const plait_buffer *dead = buffers[link - 1];
                if (!handed_on[link - 1] && dead->bytes > 0)
                    give_back(&h, (gap){dead->offset, dead->offset + dead->bytes});
            }
        if (overwrite && b->overwrites >= 0) {
            b->offset = buffers[b->overwrites]->offset;
            handed_on[b->overwrites] = true;
        } else {
            b->offset = take(&h, b->bytes);
        }
        if (b->last < n_jobs) {
            next[i] = dying[b->last];
            dying[b->last] = i + 1;
        }
    }
    return PLAIT_OK;
}

plait_status place_by_lifetime(const void *arg, plait_buffer *const *buffers, int32_t count) {
    return place(buffers, count, false);
}

plait_status place_and_overwrite(const void *arg, plait_buffer *const *buffers, int32_t count) {
    return place(buffers, count, true);
}
