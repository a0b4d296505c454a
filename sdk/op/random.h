/* The random numbers of plait.DropoutMask, which are the same on every device. Kernels for the GPU
 * are compiled with this text too, so it includes nothing. */
#ifndef PLAIT_SDK_RANDOM_H
#define PLAIT_SDK_RANDOM_H

/* Element i is kept unless bits 16 * (i % 4) and up of number i / 4 are less than `least_kept`. */
enum { PLAIT_DRAWS_PER_NUMBER = 4 };

typedef struct plait_mask_draws {
    unsigned long long seed;
    unsigned short least_kept;
} plait_mask_draws;

#ifdef __CUDACC__
__device__
#endif
    /* SplitMix64's number at a position of its sequence. */
    static inline unsigned long long
    plait_random_bits(unsigned long long seed, unsigned long long position) {
    unsigned long long z = seed + position * 0x9e3779b97f4a7c15ULL;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
    z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
    return z ^ z >> 31;
}

#ifndef __cplusplus
/* The seeds of two nodes may be a few steps of one sequence apart, so they are mixed first. */
static inline plait_mask_draws plait_mask_draws_of(unsigned long long run_seed, long long node_seed,
                                                   double ratio) {
    unsigned least_kept = (unsigned)(ratio * 0x1p16 + 0.5);
    return (plait_mask_draws){plait_random_bits(plait_random_bits(run_seed, 0), node_seed),
                              least_kept < 0xffff ? least_kept : 0xffff};
}
#endif

#endif
