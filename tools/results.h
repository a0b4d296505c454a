/* Running a model for all of its outputs. */
#ifndef PLAIT_TOOLS_RESULTS_H
#define PLAIT_TOOLS_RESULTS_H

#include <plait/plait.h>

#include "tools/tensor_file.h"

/* Zero is an empty one. */
typedef struct plait_results {
    plait_arena arena;
    plait_named_tensors outputs;   /* row-major, in the model's order; the names are the model's */
    plait_tensor **slots;          /* the same tensors, as a plait_call takes them */
    bool (*cancelled)(void *user); /* optional, for the plait_call */
    void *user;
} plait_results;

/* Fills an empty one, or writes over the buffers of one from the same model and inputs. The caller
 * frees it, also after a failure. */
plait_status plait_results_compute(plait_results *results, plait_model *model,
                                   const plait_tensor *const *inputs);
void plait_results_free(plait_results *results);

/* Declares an empty one that is freed when its scope ends. */
#define PLAIT_SCOPED_RESULTS(name)                                                                 \
    __attribute__((cleanup(plait_results_free))) plait_results name = {0}

#endif
