/* One set of inputs with the reference's results for them, in memory where a stray write shows. */
#ifndef PLAIT_TOOLS_CHECK_SAMPLE_H
#define PLAIT_TOOLS_CHECK_SAMPLE_H

#include <plait/plait.h>

#include "tools/check/case.h"
#include "tools/tensor_file.h"

/* The memory of a tensor, with a guard at each end. */
typedef struct plait_guarded {
    unsigned char *bytes;
    size_t length; /* between the guards */
    uint64_t hash; /* of an input and its guards, as they were made */
} plait_guarded;

typedef struct plait_sample {
    int32_t n_inputs;
    const plait_tensor **inputs;
    plait_guarded *input_memory, *output_memory;
    plait_named_tensors wanted, got;
    plait_tensor **outputs; /* those of `got` */
} plait_sample;

/* Sample 0 has the case's sizes, and the others have sizes near them. Fails if the
 * reference does. */
plait_status plait_make_sample(plait_arena *arena, plait_model *reference, const plait_case *test,
                               int32_t number, plait_sample *sample);
/* Runs the model, and rules on what it wrote. */
void plait_try_sample(plait_model *model, plait_sample *sample, double tolerance,
                      plait_ruling *ruling);
/* Holds each gradient dx against the change in the first output's sum as elements of x move. */
void plait_try_differences(plait_model *reference, plait_sample *sample, plait_ruling *ruling);

#endif
