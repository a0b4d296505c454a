/* A stage while it is being placed: placement.c finds its jobs and the lives of its buffers, and
 * offsets.c then finds each buffer a place. */
#ifndef KERNEL_PLACING_H
#define KERNEL_PLACING_H

#include "kernel/exec/runner.h"

typedef struct {
    plait_buffer public;
    int32_t device;
    int32_t slot;    /* whose memory it is, or NONE for scratch */
    size_t *offset;  /* where the answer goes */
    int32_t ordinal; /* among those that the placer is given, or NONE if an output holds it */
    bool is_overwritten;
} buffer;

typedef struct {
    plait_arena *arena;
    runner *runner;
    stage range;
    live_stage *stage;
    PLAIT_ARRAY(buffer) buffers;
    int32_t *buffer_of;             /* by slot: the buffer of this stage that it lies in, or NONE */
    PLAIT_ARRAY(int32_t) under_way; /* asynchronous steps that nothing has waited for */
} placing;

plait_status place_buffers(placing *p);

/* ---- growth.c */

/* What to reserve for so many bytes, whose count last changed in that run. */
size_t room_for(const runner *r, size_t bytes, int64_t changed);
bool fills(const plait_tensor *view, const plait_tensor *whole);
/* Once the stage has been placed. */
void note_outlines(runner *r, int32_t index);

#endif
