#include "plugins/ops/shared/fft.h"

#include <math.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum { LARGEST_RADIX = 31 };

INLINE phasor times_i(phasor z) {
    return (phasor){-z[1], z[0]};
}

INLINE phasor times(phasor a, phasor b) {
    return a * b[0] + times_i(a) * b[1];
}

/* ---- Lengths with small factors, by Stockham's method, which needs no reordering */

/* 0 if the length has no small factor. */
static int64_t next_radix(int64_t length) {
    if (length % 4 == 0)
        return 4;
    for (int64_t radix = 2; radix <= LARGEST_RADIX; radix++)
        if (length % radix == 0)
            return radix;
    return 0;
}

/* The transform of 2, 4 or an odd number of points, whose roots of unity lie `spacing` apart. */
INLINE void butterfly(phasor *y, const phasor *x, int64_t radix, const phasor *roots,
                      int64_t spacing) {
    if (radix == 2) {
        y[0] = x[0] + x[1];
        y[1] = x[0] - x[1];
    } else if (radix == 4) {
        y[0] = (x[0] + x[2]) + (x[1] + x[3]);
        y[1] = (x[0] - x[2]) - times_i(x[1] - x[3]);
        y[2] = (x[0] + x[2]) - (x[1] + x[3]);
        y[3] = (x[0] - x[2]) + times_i(x[1] - x[3]);
    } else {
        y[0] = x[0];
        for (int64_t k = 1; k <= radix / 2; k++) {
            phasor even = x[0], odd = {0};
            for (int64_t j = 1, turn = k; j <= radix / 2; j++) {
                even += (x[j] + x[radix - j]) * roots[turn * spacing][0];
                odd += (x[j] - x[radix - j]) * roots[turn * spacing][1];
                turn += turn + k < radix ? k : k - radix;
            }
            y[0] += x[k] + x[radix - k];
            y[k] = even + times_i(odd);
            y[radix - k] = even - times_i(odd);
        }
    }
}

/* Splits each of `ways` interleaved transforms into `radix` shorter ones. */
INLINE void split(const fft_plan *plan, phasor *restrict to, const phasor *restrict from,
                  int64_t ways, int64_t radix) {
    const phasor *roots = plan->roots;
    int64_t spacing = plan->room / radix;
    for (int64_t first = 0; first < spacing; first += ways)
        for (int64_t way = 0; way < ways; way++) {
            phasor x[LARGEST_RADIX], y[LARGEST_RADIX];
            for (int64_t j = 0; j < radix; j++)
                x[j] = from[first + way + j * spacing];
            butterfly(y, x, radix, roots, spacing);
            for (int64_t k = 0; k < radix; k++)
                to[first * radix + way + k * ways] =
                    k && first ? times(y[k], roots[first * k]) : y[k];
        }
}

/* Goes to and fro between the two, and returns the one that it ends in. */
static phasor *transform(const fft_plan *plan, phasor *signal, phasor *spare) {
    for (int64_t ways = 1, radix; ways < plan->room; ways *= radix) {
        radix = next_radix(plan->room / ways);
        /* A radix that is a constant has its loops unrolled. */
        if (radix == 4)
            split(plan, spare, signal, ways, 4);
        else if (radix == 2)
            split(plan, spare, signal, ways, 2);
        else if (radix == 3)
            split(plan, spare, signal, ways, 3);
        else if (radix == 5)
            split(plan, spare, signal, ways, 5);
        else
            split(plan, spare, signal, ways, radix);
        phasor *done = spare;
        spare = signal;
        signal = done;
    }
    return signal;
}

/* ---- Any length */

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

plait_status fft_prepare(plait_arena *arena, int64_t length, fft_plan *plan) {
    int64_t room = room_for(length);
    *plan = (fft_plan){.length = length, .room = room, .roots = roots_of_unity(arena, room)};
    if (!plan->roots || room == length)
        return plan->roots ? PLAIT_OK : PLAIT_FAILED;
    const phasor *half_roots = roots_of_unity(arena, 2 * length);
    phasor *filter = PLAIT_NEW(arena, phasor, 2 * room);
    plan->chirp = PLAIT_NEW(arena, phasor, length);
    if (!half_roots || !filter || !plan->chirp)
        return PLAIT_FAILED;
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
        plan->chirp[k] = half_roots[square];
        filter[k] = filter[k ? room - k : 0] = conjugate(plan->chirp[k]) / (double)room;
    }
    plan->chirp_spectrum = transform(plan, filter, filter + room);
    return PLAIT_OK;
}

phasor *fft_forward(const fft_plan *plan, phasor *work) {
    int64_t length = plan->length, room = plan->room;
    if (!plan->chirp)
        return transform(plan, work, work + room);
    for (int64_t k = 0; k < length; k++)
        work[k] = times(work[k], plan->chirp[k]);
    memset(work + length, 0, (room - length) * sizeof *work);
    const phasor *spectrum = transform(plan, work, work + room);
    for (int64_t k = 0; k < room; k++)
        work[k] = conjugate(times(spectrum[k], plan->chirp_spectrum[k]));
    phasor *result = transform(plan, work, work + room);
    for (int64_t k = 0; k < length; k++)
        result[k] = times(conjugate(result[k]), plan->chirp[k]);
    return result;
}
