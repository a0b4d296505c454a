/* A plan is a chain with today's sizes and strides, cut into tasks.
 *
 * A task has a piece of the last stage's pixels, and a range of its channels. It goes down its
 * piece a few rows at a time, and draws on the stages before for just the rows that it needs. Those
 * stages write to rings in the worker's scratch, which are small enough to stay in the cache. */
#ifndef CONV_PLAN_H
#define CONV_PLAN_H

#include "plugins/conv/chain.h"

/* A copy may come before the chain's own layers. */
enum { CONV_MOST_STAGES = CONV_MOST_LINKS + 1 };

typedef struct {
    conv_layer layer;
    conv_kernel *kernel;
    const conv_link *link; /* NULL for a copy */
    conv_bound_tail tail;
    bool takes_range;  /* it computes only the task's channels, since later stages mix none */
    conv_image ring;   /* its strides and rows; unused in the last stage */
    int64_t ring_byte; /* where that starts in the scratch */
} conv_stage;

typedef struct {
    int64_t pieces, ranges; /* a task for each pair */
    int64_t range_channels;
    /* If positive, a piece is so many columns of one row. Otherwise it is an even share of the rows
     * of the batch, or of Winograd's tiles. */
    int64_t strip_columns;
    int64_t step_rows;
} conv_cut;

typedef struct {
    conv_stage stages[CONV_MOST_STAGES];
    int32_t n_stages;
    int64_t batch;
    conv_image input, pooled; /* without their data */
    bool adds;                /* to what the output holds */
    int64_t out_stride;
    conv_cut cut;
} conv_plan;

static inline const conv_layer *conv_last_layer(const conv_plan *plan) {
    return &plan->stages[plan->n_stages - 1].layer;
}

/* The most inputs that so many outputs in a row can need. */
static inline int64_t conv_inputs_for(const plait_window_axis *axis, int64_t outputs) {
    return PLAIT_MIN((outputs - 1) * axis->stride + conv_extent(axis), axis->input);
}

/* Chooses the cut for a plan whose stages are known. */
conv_cut conv_choose_cut(const conv_plan *plan, int32_t threads);

/* Steps of conv_chains. */
plait_status conv_prepare(plait_prepare *call);
plait_status conv_task(const plait_run *run, int64_t index, int32_t worker);

#endif
