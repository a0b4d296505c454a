/* Running a kernel's grid on the CPU, a block at a time. */
#ifndef PLAIT_TESTS_GRID_H
#define PLAIT_TESTS_GRID_H

#include "tests/standin/kernels/machine.h"
#include "tests/standin/standin.h"

typedef struct {
    const standin_kernel *kernel;
    standin_index grid, block;
    const void *argument;
    const standin_region *memory; /* all that it may touch */
    int n_regions;
} grid_launch;

/* Under the stand-in's lock. */
CUresult grid_run(const grid_launch *launch);

#endif
