/* Values that may be among the wanted ones are collected. Whenever there are too many they are
 * sorted, and the last that is kept sets the bar for the rest. */
#include "plugins/ops/shared/ranking.h"

#include <string.h>

typedef struct {
    plait_wide key, position;
} candidate;

/* An unsigned integer that ranks as the element does. Adding 0 makes the two zeros one. */
static inline uint64_t key_of(plait_dtype dtype, plait_wide x) {
    const uint64_t sign = UINT64_C(1) << 63;
    if (!plait_is_float(dtype))
        return plait_is_signed(dtype) ? x.u ^ sign : x.u;
    x.f += 0.0;
    return isnan(x.f) ? UINT64_MAX : x.u ^ (-(x.u >> 63) | sign);
}

/* The comparison picks an address, because a branch on it would be missed half the time. */
static void merge(candidate *restrict to, const candidate *from, int64_t middle, int64_t end) {
    int64_t left = 0, right = middle;
    while (left < middle && right < end) {
        int64_t overtakes = from[right].key.u < from[left].key.u;
        *to++ = from[left + (-overtakes & (right - left))];
        right += overtakes;
        left += 1 - overtakes;
    }
    while (left < middle)
        *to++ = from[left++];
    while (right < end)
        *to++ = from[right++];
}

/* In a short run, each finds its place by counting those that come before it. */
static void sort_short(candidate *restrict to, const candidate *from, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int64_t place = 0;
        for (int64_t j = 0; j < i; j++)
            place += from[j].key.u <= from[i].key.u;
        for (int64_t j = i + 1; j < count; j++)
            place += from[j].key.u < from[i].key.u;
        to[place] = from[i];
    }
}

enum { SHORT_RUN = 8 };

static void sort(candidate *all, candidate *spare, int64_t count) {
    candidate *lists[] = {spare, all};
    int32_t current = 0;
    for (int64_t first = 0; first < count; first += SHORT_RUN)
        sort_short(spare + first, all + first, PLAIT_MIN(SHORT_RUN, count - first));
    for (int64_t run = SHORT_RUN; run < count; run *= 2, current = !current)
        for (int64_t first = 0; first < count; first += 2 * run)
            merge(lists[!current] + first, lists[current] + first, PLAIT_MIN(run, count - first),
                  PLAIT_MIN(2 * run, count - first));
    if (lists[current] != all)
        memcpy(all, spare, count * sizeof *all);
}

static int64_t most_candidates(ranking r) {
    return PLAIT_MIN(r.count, PLAIT_MAX(2 * r.wanted, SHORT_RUN));
}

int64_t ranking_room(ranking r) {
    return r.wanted + 2 * most_candidates(r) * (int64_t)(sizeof(candidate) / sizeof(plait_wide));
}

void rank_elements(plait_wide *order, const plait_wide *values, ranking r) {
    if (r.wanted == 0)
        return;
    int64_t most = most_candidates(r), held = 0;
    candidate *all = (candidate *)(order + r.wanted), *spare = all + most;
    uint64_t turn = r.greatest_first ? UINT64_MAX : 0, bar = UINT64_MAX;
    for (int64_t i = 0; i < r.count; i++) {
        if (held == most) {
            sort(all, spare, held);
            held = r.wanted;
            bar = all[held - 1].key.u;
        }
        uint64_t key = key_of(r.dtype, values[i]) ^ turn;
        all[held] = (candidate){{.u = key}, {.i = i}};
        held += i < most || key < bar;
    }
    sort(all, spare, held);
    for (int64_t i = 0; i < r.wanted; i++)
        order[i] = all[i].position;
}
