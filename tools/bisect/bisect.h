/* Finding what makes a pipeline's results leave the reference's: first the plugin, then its one
 * rewrite or kernel, then the first value that is wrong and the fewest nodes that show it. The
 * pipeline's own plugins run only in child processes. */
#ifndef PLAIT_TOOLS_BISECT_H
#define PLAIT_TOOLS_BISECT_H

#include "tools/bisect/trial.h"
#include "tools/lineup.h"

typedef struct plait_bisection {
    plait_arena *arena;    /* holds all that is found */
    plait_subject subject; /* from a file; `wanted` is filled in */
    plait_config config, reference;
    double tolerance;       /* 0 for the model's default, which is filled in */
    double seconds;         /* after which a run counts as hung; 0 to go by the reference's time */
    const char *reproducer; /* the ONNX file to write. Its inputs go beside it, as .npz */
    void (*progress)(const char *what, const plait_outcome *outcome); /* may be NULL */
} plait_bisection;

typedef struct plait_reproducer {
    const char *error;          /* why there is none, or NULL */
    const char *model, *inputs; /* `inputs` is NULL if it takes none */
    int32_t n_nodes;
    plait_words wrt;
} plait_reproducer;

typedef struct plait_finding {
    plait_outcome whole; /* of the pipeline as it is */
    const char *output;  /* the one that differs most */

    plait_suspect culprit; /* its name is NULL if the pipeline is sound */
    plait_lineup lineup;   /* the least of the pipeline that goes wrong */

    int32_t decision_number; /* from 1; or 0 if it goes wrong with all of them declined */
    plait_decision decision;
    bool is_kernel; /* of the node, or of the group that the rewrite makes */

    const char *value; /* the first that is wrong, or is never computed; or NULL */
    bool is_gradient;  /* it is the gradient by that value */
    plait_outcome at_value;
    plait_reproducer reproducer;
} plait_finding;

const char *plait_role_name(plait_role role);
/* The list of a lineup that names such plugins. */
int32_t plait_role_list(plait_role role);

/* Where the inputs of a reproducer at that path go. NULL on failure. */
const char *plait_reproducer_inputs(plait_arena *arena, const char *reproducer);

/* Loads the subject as the reference runs it, and sets `reference`. If the shipped pipeline of that
 * name lacks the model's operators or its reader, they are taken from `config`. */
plait_model *plait_load_reference(plait_bisection *b);
/* `reference` is that model. Fails if the pipeline is refused, as opposed to being wrong. */
plait_status plait_bisect(plait_bisection *b, plait_model *reference, plait_finding *finding);

#endif
