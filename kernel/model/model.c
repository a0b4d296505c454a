/* Looking at a model, running it, and its parameters. */
#include "kernel/model/model.h"

#include <string.h>

#include "sdk/base/copy.h"

const char *plait_version(void) {
    return PLAIT_VERSION;
}

int32_t plait_model_threads(const plait_model *model) {
    return model->threads;
}

int32_t plait_model_input_count(const plait_model *model) {
    return model->source->inputs.count;
}

const char *plait_model_input_name(const plait_model *model, int32_t index) {
    return model->source->inputs.at[index]->name;
}

const plait_type *plait_model_input_type(const plait_model *model, int32_t index) {
    return &model->source->inputs.at[index]->type;
}

int32_t plait_model_output_count(const plait_model *model) {
    return model->source->outputs.count;
}

const char *plait_model_output_name(const plait_model *model, int32_t index) {
    return model->source->outputs.at[index].name;
}

const plait_type *plait_model_output_type(const plait_model *model, int32_t index) {
    return &model->output_types[index];
}

const char *plait_model_dim_name(plait_model *model, plait_dim dim) {
    return symbols_name(&model->source->family->symbols, dim);
}

plait_graph *plait_model_graph(const plait_model *model) {
    return model->source;
}

void plait_model_counters(const plait_model *model, plait_counters *counters) {
    const module *m = &model->module;
    *counters = (plait_counters){sizeof *counters, m->passes_run, m->kernels_compiled,
                                 m->kernels_prepared, m->weights_packed};
}

char *plait_model_print_optimised(plait_model *model, const plait_tensor *const *inputs,
                                  uint32_t flags) {
    if (inputs && check_inputs(model->source, inputs) != PLAIT_OK)
        return NULL;
    int32_t callers_threads = threads_use(model->threads);
    pthread_mutex_lock(&model->lock);
    plait_graph *graph = optimised_graph(model, inputs);
    char *text = graph ? plait_graph_print(graph, flags) : NULL;
    graph_destroy(graph);
    pthread_mutex_unlock(&model->lock);
    threads_use(callers_threads);
    return text;
}

/* ---- Running. With `report`, the run is timed and described. */

static plait_status run_borrowed(plait_model *model, const plait_call *call,
                                 plait_report **report) {
    variant *v;
    runner *r = borrow_runner(model, call->inputs, &v);
    if (!r)
        return PLAIT_FAILED;
    r->seed = ++model->runs << 32;
    r->is_timing = report != NULL;
    plait_status status = check_inputs(v->graph, call->inputs);
    if (status == PLAIT_OK)
        status = runner_run(r, call);
    if (status == PLAIT_OK && report)
        *report = runner_report(r);
    return_runner(model, v, r);
    return status;
}

static plait_status run(plait_model *model, const plait_call *call, plait_report **report) {
    PLAIT_TRY(check_inputs(model->source, call->inputs));
    int32_t callers_threads = threads_use(model->threads);
    pthread_rwlock_rdlock(&model->parameter_lock);
    plait_status status = run_borrowed(model, call, report);
    pthread_rwlock_unlock(&model->parameter_lock);
    threads_use(callers_threads);
    return status;
}

plait_status plait_model_run(plait_model *model, const plait_call *call) {
    plait_call whole = {0};
    memcpy(&whole, call, PLAIT_MIN(call->size, sizeof whole));
    if (!whole.outputs && model->source->outputs.count > 0)
        return PLAIT_FAIL("the call has no outputs, or its `size` is not set");
    return run(model, &whole, NULL);
}

plait_report *plait_model_report(plait_model *model, const plait_tensor *const *inputs) {
    PLAIT_SCOPED_ARENA(arena);
    plait_call call = {sizeof call, inputs,
                       PLAIT_NEW(&arena, plait_tensor *, model->source->outputs.count)};
    plait_report *report = NULL;
    if (call.outputs)
        run(model, &call, &report);
    return report;
}

/* ---- Parameters */

static weight *parameter_like(const plait_model *model, const char *name,
                              const plait_tensor *like) {
    for (int32_t i = 0; i < model->parameters.count; i++) {
        weight *w = model->parameters.at[i]->weight;
        if (!w || strcmp(model->parameters.at[i]->name, name) != 0)
            continue;
        if (like->dtype == w->tensor.dtype && plait_same_dims(like, &w->tensor))
            return w;
        plait_set_error("parameter '%s' is %s, not %s", name, plait_tensor_text(&w->tensor).text,
                        plait_tensor_text(like).text);
        return NULL;
    }
    plait_set_error("the model uses no parameter named '%s'", name);
    return NULL;
}

plait_status plait_model_write(plait_model *model, const char *name, const plait_tensor *from) {
    weight *w = parameter_like(model, name, from);
    if (!w)
        return PLAIT_FAILED;
    pthread_rwlock_wrlock(&model->parameter_lock);
    plait_copy(&w->tensor, from);
    w->version++;
    pthread_rwlock_unlock(&model->parameter_lock);
    return PLAIT_OK;
}

plait_status plait_model_read(plait_model *model, const char *name, const plait_tensor *to) {
    const weight *w = parameter_like(model, name, to);
    if (!w)
        return PLAIT_FAILED;
    pthread_rwlock_rdlock(&model->parameter_lock);
    plait_copy(to, &w->tensor);
    pthread_rwlock_unlock(&model->parameter_lock);
    return PLAIT_OK;
}
