/* What a kernel that was built for the CPU and the stand-in that runs it know of each other. This
 * is compiled as C and, ahead of dialect.cuh, as C++. */
#ifndef PLAIT_TESTS_MACHINE_H
#define PLAIT_TESTS_MACHINE_H

typedef struct standin_index {
    unsigned x, y, z;
} standin_index;

typedef struct standin_region {
    const char *begin, *end;
} standin_region;

/* A `site` tells one call in the source from another. */
typedef struct standin_machine {
    standin_index thread, block, block_size, grid_size;
    standin_region stacks;
    /* These return only if the access is allowed, and not at all. */
    void (*check)(const char *address, unsigned long bytes);
    void (*fault)(const char *reason);
    /* These return once the block's, or the warp's, other threads have come too. */
    void (*barrier)(int site);
    unsigned long (*shuffle)(int site, unsigned mask, unsigned long bits, unsigned from_lane);
} standin_machine;

typedef struct standin_kernel {
    standin_machine *machine; /* for the stand-in to fill in */
    void (*run)(const void *argument);
    unsigned long argument_bytes;
} standin_kernel;

#endif
