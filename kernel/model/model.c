/* Looking at a model, running it, and its parameters. */
#include "kernel/model/model.h"

#include <string.h>

const char *plait_version(void) {
    return PLAIT_VERSION;
}

int32_t plait_model_threads(const plait_model *model) {
    return model->home->threads;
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
    return graph_result_count(model->source);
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

const plait_source *plait_model_source(const plait_model *model) {
    const household *home = model->home;
    plait_status status = home->file.bytes
                              ? mapping_check(mappings_find(&home->module.files, home->file.bytes))
                              : PLAIT_FAIL("the model was not read from a file");
    return status == PLAIT_OK ? &home->file : NULL;
}

plait_status plait_model_list_files(const plait_model *model, plait_file_visitor visit,
                                    void *user) {
    const mappings *files = &model->home->module.files;
    for (int32_t i = 0; i < files->all.count; i++) {
        const mapping *map = &files->all.at[i];
        plait_source file = {sizeof file, map->start, map->facts.st_size, map->path};
        PLAIT_TRY(mapping_check(map));
        PLAIT_TRY(visit(user, &file));
    }
    return PLAIT_OK;
}

int32_t plait_model_device(const plait_model *model, const char *name) {
    const pipeline *p = &model->home->pipeline;
    for (int32_t device = PLAIT_CPU + 1; device < device_limit(p); device++)
        if (strcmp(device_plugin(p, device)->name, name) == 0)
            return device;
    return PLAIT_DEVICE_UNKNOWN;
}

const void *plait_model_extension(plait_model *model, const char *name, const char *id,
                                  void **state) {
    HOLD_FORK;
    WORK_FOR(model->home);
    pipeline *p = &model->home->pipeline;
    const plugin *owner = pipeline_use(p, name, p->path);
    if (!owner)
        return NULL;
    const void *offered = owner->offers->extension ? owner->offers->extension(id) : NULL;
    if (!offered)
        plait_set_error("%s does not offer %s", name, id);
    *state = owner->state;
    return offered;
}

void plait_model_settle(plait_model *model) {
    WORK_FOR(model->home);
    const pipeline *p = &model->home->pipeline;
    for (int32_t i = 0; i < p->plugins.count; i++)
        if (p->plugins.at[i]->started && p->plugins.at[i]->offers->settle)
            p->plugins.at[i]->offers->settle(p->plugins.at[i]->state);
}

void plait_model_counters(const plait_model *model, plait_counters *counters) {
    const module *m = &model->home->module;
    *counters = (plait_counters){sizeof *counters,    m->passes_run,     m->kernels_compiled,
                                 m->kernels_prepared, m->weights_packed, m->stages_placed};
}

char *plait_model_print_optimised(plait_model *model, const plait_tensor *const *inputs,
                                  uint32_t flags) {
    if (inputs && check_inputs(model->source, inputs) != PLAIT_OK)
        return NULL;
    WORK_FOR(model->home);
    household_lock(model->home);
    plait_graph *graph = optimised_graph(model, inputs);
    char *text = graph ? plait_graph_print(graph, flags) : NULL;
    graph_destroy(graph);
    household_unlock(model->home);
    return text;
}

plait_status plait_model_compile(plait_model *model, const plait_tensor *const *inputs) {
    PLAIT_TRY(check_inputs(model->source, inputs));
    WORK_FOR(model->home);
    return compile_variant(model, inputs);
}

/* ---- Running */

static plait_status run_borrowed(plait_model *model, const plait_call *call) {
    variant *v;
    runner *r = borrow_runner(model, call->inputs, &v);
    if (!r)
        return PLAIT_FAILED;
    uint64_t serial = ++model->runs;
    r->seed = (call->seed ? call->seed : serial) * UINT64_C(0xd1342543de82ef95);
    r->is_timing = call->report != NULL;
    plait_status status = check_input_types(v->graph, call->inputs);
    if (status == PLAIT_OK)
        status = runner_run(r, call);
    if (status == PLAIT_OK && call->report && (*call->report = runner_report(r)))
        memory_disown(*call->report);
    return_runner(model, v, r);
    return status;
}

plait_status plait_model_run(plait_model *model, const plait_call *call) {
    plait_call whole;
    plait_copy_sized(&whole, sizeof whole, call);
    if (!whole.outputs && plait_model_output_count(model) > 0)
        return PLAIT_FAIL("the call has no outputs, or its `size` is not set");
    PLAIT_TRY(check_output_buffers(model->source, whole.outputs));
    PLAIT_TRY(check_inputs(model->source, whole.inputs));
    WORK_FOR(model->home);
    parameters_lock(model->home, model->source->n_updates > 0);
    plait_status status = run_borrowed(model, &whole);
    parameters_unlock(model->home);
    return status;
}

plait_report *plait_model_report(plait_model *model, const plait_tensor *const *inputs) {
    PLAIT_SCOPED_ARENA(arena);
    plait_report *report = NULL;
    plait_call call = {sizeof call, inputs,
                       PLAIT_NEW(&arena, plait_tensor *, model->source->outputs.count),
                       .report = &report};
    if (call.outputs)
        plait_model_run(model, &call);
    return report;
}

/* ---- Parameters */

static weight *parameter_like(const plait_model *model, const char *name,
                              const plait_tensor *like) {
    if (check_memory(&model->home->pipeline, like) != PLAIT_OK) {
        plait_prefix_error("the tensor for parameter '%s'", name);
        return NULL;
    }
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
    WORK_FOR(model->home);
    parameters_lock(model->home, true);
    HOLD_FORK;
    plait_status status = device_copy(&model->home->pipeline, NULL, &w->tensor, from);
    if (status == PLAIT_OK)
        weight_written_on(w, PLAIT_CPU);
    parameters_unlock(model->home);
    return status;
}

plait_status plait_model_read(plait_model *model, const char *name, const plait_tensor *to) {
    weight *w = parameter_like(model, name, to);
    if (!w)
        return PLAIT_FAILED;
    WORK_FOR(model->home);
    parameters_lock(model->home, false);
    plait_status status = weight_refresh_on(w, PLAIT_CPU);
    if (status == PLAIT_OK)
        status = device_copy(&model->home->pipeline, NULL, to, &w->tensor);
    parameters_unlock(model->home);
    return status;
}
