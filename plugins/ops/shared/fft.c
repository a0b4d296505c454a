#include "plugins/ops/shared/fft.h"

#include <math.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum { LARGEST_RADIX = 31 };

/* 0 if the length has no small factor. */
static int64_t next_radix(int64_t length) {
    if (length % 4 == 0)
        return 4;
    for (int64_t radix = 2; radix <= LARGEST_RADIX; radix++)
        if (length % radix == 0)
            return radix;
    return 0;
}

#define OWN(name) name
#include "plugins/ops/shared/stockham.h"
#define OWN(name) single_##name
#include "plugins/ops/shared/stockham.h"

static phasor root_of_unity(int64_t power, int64_t order) {
    double angle = -2 * M_PI * (double)power / (double)order;
    return (phasor){cos(angle), sin(angle)};
}

/* Most are the product of two others, which is cheaper than a sine and nearly as exact. */
static phasor *roots_of_unity(plait_arena *arena, int64_t order) {
    enum { RUN = 64 };
    phasor *roots = PLAIT_NEW(arena, phasor, order);
    for (int64_t k = 0; roots && k < order; k++)
        roots[k] = k < RUN || k % RUN == 0 ? root_of_unity(k, order)
                                           : times(roots[k - k % RUN], roots[k % RUN]);
    return roots;
}

/* The length itself if its factors are small; or else a power of 2 that holds the convolution. */
static int64_t room_for(int64_t length) {
    int64_t rest = length, room = 1;
    while (next_radix(rest))
        rest /= next_radix(rest);
    while (room < 2 * length - 1)
        room *= 2;
    return rest == 1 ? length : room;
}

static void narrow(single_phasor *to, const phasor *from, int64_t count) {
    for (int64_t k = 0; k < count; k++)
        to[k] = __builtin_convertvector(from[k], single_phasor);
}

static plait_status prepare_singles(plait_arena *arena, fft_plan *plan) {
    if (!(plan->single_roots = PLAIT_NEW(arena, single_phasor, plan->length)))
        return PLAIT_FAILED;
    narrow(plan->single_roots, plan->roots, plan->length);
    return PLAIT_OK;
}

plait_status fft_prepare(plait_arena *arena, int64_t length, bool in_floats, fft_plan *plan) {
    int64_t room = room_for(length);
    *plan = (fft_plan){.length = length, .room = room, .roots = roots_of_unity(arena, room)};
    if (!plan->roots)
        return PLAIT_FAILED;
    if (room == length)
        return in_floats ? prepare_singles(arena, plan) : PLAIT_OK;
    const phasor *half_roots = roots_of_unity(arena, 2 * length);
    phasor *filter = PLAIT_NEW(arena, phasor, 2 * room);
    plan->chirp = PLAIT_NEW(arena, phasor, length);
    if (!half_roots || !filter || !plan->chirp)
        return PLAIT_FAILED;
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
        plan->chirp[k] = half_roots[square];
        filter[k] = filter[k ? room - k : 0] = conjugate(plan->chirp[k]) / (double)room;
    }
    plan->chirp_spectrum = transform(plan->roots, room, filter, filter + room);
    return PLAIT_OK;
}

static phasor *forward_in_floats(const fft_plan *plan, phasor *work) {
    int64_t length = plan->length;
    single_phasor *singles = (single_phasor *)(work + length);
    narrow(singles, work, length);
    singles = single_transform(plan->single_roots, length, singles, singles + length);
    for (int64_t k = 0; k < length; k++)
        work[k] = __builtin_convertvector(singles[k], phasor);
    return work;
}

phasor *fft_forward(const fft_plan *plan, phasor *work) {
    int64_t length = plan->length, room = plan->room;
    if (plan->single_roots)
        return forward_in_floats(plan, work);
    if (!plan->chirp)
        return transform(plan->roots, room, work, work + room);
    for (int64_t k = 0; k < length; k++)
        work[k] = times(work[k], plan->chirp[k]);
    memset(work + length, 0, (room - length) * sizeof *work);
    const phasor *spectrum = transform(plan->roots, room, work, work + room);
    for (int64_t k = 0; k < room; k++)
        work[k] = conjugate(times(spectrum[k], plan->chirp_spectrum[k]));
    phasor *result = transform(plan->roots, room, work, work + room);
    for (int64_t k = 0; k < length; k++)
        result[k] = times(conjugate(result[k]), plan->chirp[k]);
    return result;
}
