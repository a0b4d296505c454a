/* One run of a model under a pipeline, in a child process, judged against the reference's. */
#ifndef PLAIT_TOOLS_BISECT_TRIAL_H
#define PLAIT_TOOLS_BISECT_TRIAL_H

#include "tools/difference.h"
#include "tools/results.h"
#include "tools/text.h"

/* Where a plugin acts, in the order in which a model meets them. */
typedef enum plait_role {
    PLAIT_AS_LOADED,
    PLAIT_AS_PASS,
    PLAIT_AS_PROVIDER,
    PLAIT_AS_PLAN_PASS
} plait_role;

typedef struct plait_suspect {
    const char *name; /* as in the pipeline, with its label */
    plait_role role;
    int32_t index;   /* in its list */
    int32_t repeats; /* how often that name stands earlier in the list */
} plait_suspect;

/* What a pass or provider announces before it acts: a rewrite, or a kernel for a node. */
typedef struct plait_decision {
    plait_text rewrite; /* empty for a kernel */
    plait_text op, node;
} plait_decision;

/* A model, its inputs, and its right answers. */
typedef struct plait_subject {
    const char *path; /* or NULL for one that `build` makes */
    plait_edit_fn build;
    void *build_arg;
    const char *const *wrt; /* as for plait_add_gradient_outputs; NULL for no gradients */
    const plait_tensor *const *inputs;
    const plait_named_tensors *wanted;
} plait_subject;

typedef struct plait_trial {
    plait_config config;
    double tolerance, seconds;
    bool runs_twice; /* the second time, after all that plugins do in the background */

    const plait_words *plan_passes; /* the only ones to run; NULL for all */
    const plait_suspect *watched;   /* may be NULL */
    int32_t most_decisions;         /* any more of the watched one's are declined */
    bool inlines_groups;            /* no group gets its kernel */
} plait_trial;

typedef enum plait_symptom {
    PLAIT_SOUND,
    PLAIT_DIFFERS,
    PLAIT_FAILS,
    PLAIT_CRASHES,
    PLAIT_HANGS
} plait_symptom;

typedef struct plait_outcome {
    plait_symptom symptom;
    plait_difference difference;
    char error[1024];
    bool began_compiling;
    int32_t sound_runs;
    int32_t decisions;   /* that the watched plugin was allowed, */
    plait_decision last; /* and the last of them */
} plait_outcome;

/* In this process, under a config that has no edit of its own. */
plait_model *plait_subject_load(const plait_subject *subject, plait_config config);
/* Fails only if no process can be started. */
plait_status plait_try_out(const plait_subject *subject, const plait_trial *trial,
                           plait_outcome *outcome);

#endif
