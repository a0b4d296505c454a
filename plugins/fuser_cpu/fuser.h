/* The CPU fuser: a pass that gathers nodes into groups, and the provider that runs those. */
#ifndef PLAIT_FUSER_CPU_H
#define PLAIT_FUSER_CPU_H

#include "plugins/fuser_cpu/code.h"
#include "sdk/fuse/body.h"
#include "sdk/loop/sweep.h"

extern const plait_fusion_rules cpu_rules;

/* ---- kernel.c: a group's loops as machine code */

typedef struct {
    plait_program programs[2]; /* by plait_program.across */
    shared_code *code[2];
} compiled_loop;

typedef struct {
    plait_arena arena;
    plait_fused fused;
    compiled_loop *compiled; /* for each loop */
    char *source;            /* of all of them, to show */
} fused_kernel;

plait_status accept_group(plait_claim *claim);
plait_status compile_group(plait_claim *claim);
void release_group(void *kernel);
const char *group_source(void *kernel);

/* ---- run.c */

size_t prepared_bytes(const fused_kernel *kernel);
plait_status prepare_group(plait_prepare *call);
plait_status run_group(const plait_run *run);
plait_status run_task(const plait_run *run, int64_t index, int32_t worker);

#endif
