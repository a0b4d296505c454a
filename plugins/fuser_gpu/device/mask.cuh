/* The kernel of plait.DropoutMask, and its argument, which C shares. It follows sdk/op/random.h. */

typedef struct {
    bool *mask;
    long long count;
    plait_mask_draws draws;
} masking;

#ifdef __cplusplus

extern "C" __global__ void __launch_bounds__(256) draw_mask(const masking m) {
    long long number = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    long long first = number * PLAIT_DRAWS_PER_NUMBER;
    unsigned long long bits = plait_random_bits(m.draws.seed, number);
    unsigned keeps = 0;
    for (int i = 0; i < PLAIT_DRAWS_PER_NUMBER; i++)
        keeps |= ((unsigned short)(bits >> 16 * i) >= m.draws.least_kept) << 8 * i;
    if (first + PLAIT_DRAWS_PER_NUMBER <= m.count && (unsigned long long)m.mask % sizeof keeps == 0)
        *(unsigned *)(m.mask + first) = keeps;
    else
        for (int i = 0; i < PLAIT_DRAWS_PER_NUMBER && first + i < m.count; i++)
            m.mask[first + i] = keeps >> 8 * i & 1;
}

#endif
