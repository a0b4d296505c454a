/* Running a program over tensors of any shape and strides, as blocks that threads can share out.
 *
 * The domain's axes are sorted, merged and parted into outer and inner ones. A block's rows lie
 * along the last outer axis, and its columns along the last inner one. With folds, the inner axes
 * are the folded ones and a block has all of them; without, there is one inner axis. */
#ifndef PLAIT_SDK_SWEEP_H
#define PLAIT_SDK_SWEEP_H

#include "sdk/loop/block.h"
#include "sdk/op/tasks.h"

typedef int64_t plait_strides[PLAIT_MAX_RANK];

typedef struct plait_axes {
    int32_t rank;
    int64_t dims[PLAIT_MAX_RANK];
    plait_strides *strides; /* for each operand, in elements */
    int64_t block;          /* how much of the last axis a block takes at a time */
} plait_axes;

typedef struct plait_sweep {
    plait_axes outer, inner;
    const plait_program *program;
    int64_t length; /* of a row that is folded */
    int64_t n_blocks;
    size_t scratch_bytes; /* for each thread */
} plait_sweep;

typedef struct plait_domain {
    int32_t rank;
    const int64_t *dims;
    uint32_t folded;   /* a mask of axes */
    int32_t main;      /* the operand whose layout sets the order of the walk */
    int32_t n_threads; /* that will share the blocks */
} plait_domain;

/* On entry outer.strides has each operand's strides over the domain, and inner.strides has room
 * for as many. `across` is the same loop's other program, or NULL if it has no folds. */
void plait_sweep_plan(plait_sweep *sweep, const plait_domain *domain, const plait_program *along,
                      const plait_program *across);

/* An operand's first element, and for a result PLAIT_WRITE, PLAIT_ADD or PLAIT_SKIP. */
typedef struct plait_origin {
    char *data;
    int32_t request;
} plait_origin;

/* Runs the blocks from `first` up to, but without, `end`. For `code`, see plait_work. It fails
 * only where `spend` does. */
plait_status plait_sweep_run(meter *m, const plait_sweep *sweep, plait_stage_code *const *code,
                             const plait_origin *origins, int64_t first, int64_t end,
                             void *scratch);

#endif
