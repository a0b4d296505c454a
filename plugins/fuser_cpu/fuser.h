/* The CPU fuser: a pass that gathers nodes into groups, and the provider that runs those. */
#ifndef PLAIT_FUSER_CPU_H
#define PLAIT_FUSER_CPU_H

#include "plugins/fuser_cpu/code.h"
#include "sdk/base/graph.h"
#include "sdk/loop/sweep.h"

/* ---- nodes.c: what a group can hold */

typedef enum { ROLE_NONE, ROLE_POINTWISE, ROLE_VIEW, ROLE_FOLD, ROLE_CONCAT } node_role;

node_role role_of(const plait_node *node);

/* What all the folds of a group have in common. */
typedef struct {
    const plait_value *domain; /* a value of the shape that they fold; NULL if there are none */
    uint32_t axes;
} folding;

folding folding_of(const plait_node *fold);
/* Whether a node of this role can share a loop with such folds. */
bool lines_up(const folding *folds, const plait_node *node, node_role role);

/* ---- pass.c */

plait_status fuse_graph(const plait_pass_call *call);

/* ---- kernel.c: a group's body as loops */

/* Where one of a loop's operands lies. */
typedef struct {
    int32_t port;             /* the group's input or output */
    const plait_node *concat; /* if the operand is only a part of that output: its maker, */
    int32_t piece;            /* and which of that node's inputs */
} source;

/* The results that have one shape, and all that they need. */
typedef struct {
    plait_loop loop;
    source *sources; /* for each operand */
    const plait_value *domain;
    plait_program programs[2]; /* by plait_program.across */
    shared_code *code[2];
} fused_loop;

typedef struct {
    plait_arena arena;
    plait_graph *body;
    folding folds;
    PLAIT_ARRAY(fused_loop) loops;
    bool *stays_row_major; /* for each output */
} fused_kernel;

plait_status accept_group(plait_claim *claim);
plait_status compile_group(plait_claim *claim);
void release_group(void *kernel);

/* ---- run.c */

size_t prepared_bytes(const fused_kernel *kernel);
plait_status prepare_group(plait_prepare *call);
plait_status run_group(const plait_run *run);
plait_status run_task(const plait_run *run, int64_t index, int32_t worker);

#endif
