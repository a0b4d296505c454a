/* The transform of a length with small factors, by Stockham's method, which needs no reordering.
 * fft.c includes this once for each precision, whose names OWN makes. */

INLINE OWN(phasor) OWN(times_i)(OWN(phasor) z) {
    return (OWN(phasor)){-z[1], z[0]};
}

INLINE OWN(phasor) OWN(times)(OWN(phasor) a, OWN(phasor) b) {
    return a * b[0] + OWN(times_i)(a) * b[1];
}

/* The transform of 2, 4 or an odd number of points, whose roots of unity lie `spacing` apart. */
INLINE void OWN(butterfly)(OWN(phasor) * y, const OWN(phasor) * x, int64_t radix,
                           const OWN(phasor) * roots, int64_t spacing) {
    if (radix == 2) {
        y[0] = x[0] + x[1];
        y[1] = x[0] - x[1];
    } else if (radix == 4) {
        y[0] = (x[0] + x[2]) + (x[1] + x[3]);
        y[1] = (x[0] - x[2]) - OWN(times_i)(x[1] - x[3]);
        y[2] = (x[0] + x[2]) - (x[1] + x[3]);
        y[3] = (x[0] - x[2]) + OWN(times_i)(x[1] - x[3]);
    } else {
        y[0] = x[0];
        for (int64_t k = 1; k <= radix / 2; k++) {
            OWN(phasor) even = x[0], odd = {0};
            for (int64_t j = 1, turn = k; j <= radix / 2; j++) {
                even += (x[j] + x[radix - j]) * roots[turn * spacing][0];
                odd += (x[j] - x[radix - j]) * roots[turn * spacing][1];
                turn += turn + k < radix ? k : k - radix;
            }
            y[0] += x[k] + x[radix - k];
            y[k] = even + OWN(times_i)(odd);
            y[radix - k] = even - OWN(times_i)(odd);
        }
    }
}

/* Splits each of `ways` interleaved transforms into `radix` shorter ones. */
INLINE void OWN(split)(const OWN(phasor) * roots, int64_t length, OWN(phasor) *restrict to,
                       const OWN(phasor) *restrict from, int64_t ways, int64_t radix) {
    int64_t spacing = length / radix;
    for (int64_t first = 0; first < spacing; first += ways)
        for (int64_t way = 0; way < ways; way++) {
            OWN(phasor) x[LARGEST_RADIX], y[LARGEST_RADIX];
            for (int64_t j = 0; j < radix; j++)
                x[j] = from[first + way + j * spacing];
            OWN(butterfly)(y, x, radix, roots, spacing);
            for (int64_t k = 0; k < radix; k++)
                to[first * radix + way + k * ways] =
                    k && first ? OWN(times)(y[k], roots[first * k]) : y[k];
        }
}

/* Goes to and fro between the two, and returns the one that it ends in. */
static OWN(phasor) * OWN(transform)(const OWN(phasor) * roots, int64_t length, OWN(phasor) * signal,
                                    OWN(phasor) * spare) {
    for (int64_t ways = 1, radix; ways < length; ways *= radix) {
        radix = next_radix(length / ways);
        /* A radix that is a constant has its loops unrolled. */
        if (radix == 4)
            OWN(split)(roots, length, spare, signal, ways, 4);
        else if (radix == 2)
            OWN(split)(roots, length, spare, signal, ways, 2);
        else if (radix == 3)
            OWN(split)(roots, length, spare, signal, ways, 3);
        else if (radix == 5)
            OWN(split)(roots, length, spare, signal, ways, 5);
        else
            OWN(split)(roots, length, spare, signal, ways, radix);
        OWN(phasor) *done = spare;
        spare = signal;
        signal = done;
    }
    return signal;
}

#undef OWN
