#include "tools/results.h"

plait_status plait_results_compute(plait_results *results, plait_model *model,
                                   const plait_tensor *const *inputs) {
    int32_t count = plait_model_output_count(model);
    plait_named_tensor *named = PLAIT_NEW(&results->arena, plait_named_tensor, count);
    plait_tensor **outputs = PLAIT_NEW(&results->arena, plait_tensor *, count);
    if (!named || !outputs)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < count; i++) {
        named[i].name = plait_model_output_name(model, i);
        named[i].tensor.size = sizeof(plait_tensor);
        outputs[i] = &named[i].tensor;
    }
    plait_call call = {.size = sizeof call, .inputs = inputs, .outputs = outputs};
    PLAIT_TRY(plait_model_run(model, &call));
    results->outputs = (plait_named_tensors){.at = named, .count = count, .capacity = count};
    return PLAIT_OK;
}

void plait_results_free(plait_results *results) {
    for (int32_t i = 0; i < results->outputs.count; i++)
        plait_free(results->outputs.at[i].tensor.data);
    plait_arena_free(&results->arena);
    *results = (plait_results){0};
}
