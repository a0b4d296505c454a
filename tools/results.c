#include "tools/results.h"

static plait_status make_slots(plait_results *results, const plait_model *model) {
    int32_t count = plait_model_output_count(model);
    plait_named_tensor *named = PLAIT_NEW(&results->arena, plait_named_tensor, count);
    plait_tensor **slots = PLAIT_NEW(&results->arena, plait_tensor *, count);
    if (!named || !slots)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < count; i++) {
        named[i].name = plait_model_output_name(model, i);
        named[i].tensor.size = sizeof(plait_tensor);
        slots[i] = &named[i].tensor;
    }
    results->outputs = (plait_named_tensors){.at = named, .count = count, .capacity = count};
    results->slots = slots;
    return PLAIT_OK;
}

plait_status plait_results_compute(plait_results *results, plait_model *model,
                                   const plait_tensor *const *inputs) {
    if (!results->slots)
        PLAIT_TRY(make_slots(results, model));
    for (int32_t i = 0; i < results->outputs.count; i++) {
        plait_tensor *earlier = results->slots[i];
        if (plait_is_pointer(earlier->dtype)) { /* strings and lists cannot be written over */
            plait_free(earlier->data);
            earlier->data = NULL;
        }
    }
    plait_call call = {sizeof call, inputs, results->slots, results->cancelled, results->user};
    return plait_model_run(model, &call);
}

void plait_results_free(plait_results *results) {
    for (int32_t i = 0; i < results->outputs.count; i++)
        plait_free(results->outputs.at[i].tensor.data);
    plait_arena_free(&results->arena);
    *results = (plait_results){0};
}
