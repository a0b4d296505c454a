/* A plan: a graph whose nodes have found their kernels. It holds for every size, and once made it
 * is read-only. What depends on sizes is a runner's (exec/runner.h). */
#ifndef KERNEL_PLAN_H
#define KERNEL_PLAN_H

#include <plait/ext/plan.h>

#include "kernel/graph/graph.h"
#include "kernel/pipeline/device.h"

enum { NONE = -1 };

/* Where a value would lie in the output of the step that joins it with others. */
typedef struct {
    int32_t whole; /* a slot, or NONE */
    int32_t axis;
    int64_t start, total;
} part_of;

/* A place for a tensor at run time: a value, or a twin, which is a copy of one in
 * another layout. */
typedef struct {
    plait_value *value;
    int32_t producer; /* a step, or NONE */
    int32_t last_use; /* a step; the number of steps for an output of the graph */
    int32_t device;
    plait_order order; /* of a twin; of a value, the one that its readers would like */
    bool early;        /* known from shapes and constants alone, and computed while sizing */
    bool decides_size; /* some step's sizes depend on its data */
    bool is_read;      /* of a weight: some step reads its data */
    block upload;      /* of a constant that the plan has copied to another layout or device */
    const void *data;  /* of a weight */
    part_of part;

    /* Views lie in the memory of their root, and the rest of these are about that memory. */
    int32_t root;        /* a slot: its own, unless it is a view */
    int32_t last_reader; /* as last_use, but through any view, and by a packed copy too */
    int32_t update;      /* of a parameter: the output that is its next value, or NONE */
    int32_t sum;         /* the slot that its kernel may be asked to add into, or NONE */
} slot;

typedef struct {
    int32_t slot, twin; /* NONE for an input that is left out */
    bool decides_size;
    const plait_type *fixed_type; /* of a constant or a list: what it is in every run; else NULL */
} step_input;

typedef struct {
    const plait_graph *graph;
    plait_plan *plan;
} nested_plan;

typedef struct {
    plait_node *node;
    const plugin *provider;
    const plait_provider *kernel;
    plait_claim claim;
    step_input *inputs;
    int32_t *outputs; /* slots */
    struct {
        bool is_planned;
        bool sum; /* which of its two inputs the other may be added into */
    } addition;
    int32_t stage;
    int32_t first_reader; /* the first step to use an output; the number of steps if none does */
    bool early;
    bool follows_input; /* it is a view, on whichever device its input is */
    bool sizes_itself;
    bool watches_data; /* its sizes depend on data that may differ in every run */
    PLAIT_ARRAY(nested_plan) nested;
} step;

/* Steps whose sizes can all be worked out before the first of them runs. Most plans have one. */
typedef struct {
    int32_t begin, end;
    bool watches_data;
} stage;

struct plait_plan {
    plait_graph *graph;
    const pipeline *pipeline;
    PLAIT_ARRAY(step) steps;
    PLAIT_ARRAY(slot) slots;
    PLAIT_ARRAY(stage) stages;
    int32_t *slot_of;                /* by a value's index, or NONE */
    int32_t *step_of;                /* by a node's index */
    PLAIT_ARRAY(int32_t) parameters; /* slots */
    plait_map parameter_slots;       /* by weight, as several values may stand for one */
    plait_place_fn place;
    plait_segment_fn segment;
    const void *place_arg, *segment_arg;
};

static inline bool step_is_view(const step *s) {
    return s->claim.flags & PLAIT_KERNEL_VIEW;
}

static inline bool step_reads(const step *s, int32_t input) {
    return s->inputs[input].slot != NONE && !(s->claim.inputs[input]->flags & PLAIT_PORT_UNREAD);
}

static inline slot *slot_root(const plait_plan *plan, int32_t index) {
    return &plan->slots.at[plan->slots.at[index].root];
}

/* The slots of an output of the graph, and of the parameter that it updates. */
static inline int32_t output_slot(const plait_plan *plan, int32_t output) {
    return plan->slot_of[plan->graph->outputs.at[output].value->index];
}

static inline int32_t updated_slot(const plait_plan *plan, int32_t output) {
    return plan->slot_of[plan->graph->outputs.at[output].updates->index];
}

/* ---- passes.c */

plait_status run_graph_passes(plait_graph *root);
plait_status run_plan_passes(plait_plan *plan);

/* ---- plan.c */

/* The plan lives in the graph's arena, and must be released before the graph is destroyed. */
plait_plan *plan_create(plait_graph *graph);
void plan_release(plait_plan *plan);

/* ---- annotate.c */

extern const plait_plan_api plan_api;

/* ---- in_place.c: entries of plait_plan_api */

void step_add_in_place(plait_plan *plan, int32_t index);
void step_join_in_place(plait_plan *plan, int32_t index, int32_t axis);

/* ---- parameters.c */

plait_status plan_parameters(plait_plan *plan);

/* ---- kernels.c */

/* Makes the steps, inlining or expanding the nodes that find no kernel. */
plait_status choose_kernels(plait_plan *plan);
bool input_decides_size(const plait_node *node, int32_t index);

/* ---- stages.c */

/* Finds the early steps, and cuts the rest into stages. */
plait_status cut_stages(plait_plan *plan);

#endif
