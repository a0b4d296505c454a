/* Making a model, from any source, and freeing it. */
#include <string.h>

#include "kernel/model/model.h"
#include "kernel/text/text.h"

typedef plait_status (*graph_filler)(plait_model *model, const void *arg);

static plait_value *find_value(const plait_graph *graph, const char *name) {
    const graph_family *family = graph->family;
    for (int32_t i = 0; i < family->holders.count; i++)
        if (family->holders.at[i]->graph == graph && strcmp(family->holders.at[i]->name, name) == 0)
            return family->holders.at[i];
    for (const plait_node *node = graph->first; node; node = node->next)
        for (int32_t i = 0; i < node->n_outputs; i++)
            if (strcmp(node->outputs[i]->name, name) == 0)
                return node->outputs[i];
    return NULL;
}

static plait_status expose_values(plait_graph *graph, const char *const *wanted) {
    for (; wanted && *wanted; wanted++) {
        plait_value *value = find_value(graph, *wanted);
        if (!value)
            return PLAIT_FAIL("the model has no value named '%s'", *wanted);
        PLAIT_TRY(graph_add_output(graph, *wanted, value, NULL));
    }
    return PLAIT_OK;
}

static plait_status make_parameters(plait_graph *graph, const char *const *wanted) {
    for (; wanted && *wanted; wanted++) {
        plait_value *value = find_value(graph, *wanted);
        if (!value || !value->weight)
            return PLAIT_FAIL("the model has no initializer named '%s'", *wanted);
        PLAIT_TRY(value_make_parameter(value));
    }
    return PLAIT_OK;
}

static plait_status list_weights(plait_model *model) {
    const graph_family *family = model->source->family;
    for (int32_t i = 0; i < family->holders.count; i++) {
        plait_value *value = family->holders.at[i];
        value->weight->is_source = true;
        if (value->weight->is_parameter)
            PLAIT_TRY(PLAIT_PUSH(graph_arena(model->source), model->parameters, value));
    }
    return PLAIT_OK;
}

/* What the model declares is what users know, so it is shown wherever nothing better was found. */
static plait_status describe_outputs(plait_model *model) {
    const plait_graph *graph = model->source;
    model->output_types = PLAIT_NEW(graph_arena(model->source), plait_type, graph->outputs.count);
    for (int32_t i = 0; model->output_types && i < graph->outputs.count; i++) {
        const plait_type *declared = graph->outputs.at[i].declared;
        plait_type *type = &model->output_types[i];
        *type = graph->outputs.at[i].value->type;
        if (declared && !type->dtype)
            type->dtype = declared->dtype;
        if (!declared || (type->rank >= 0 && type->rank != declared->rank))
            continue;
        for (int32_t axis = 0; axis < declared->rank; axis++) {
            plait_dim said = declared->dims[axis];
            bool says = plait_dim_is_number(said) || symbols_name(&graph->family->symbols, said);
            if (type->rank < 0 || (says && !plait_dim_is_number(type->dims[axis])))
                type->dims[axis] = said;
        }
        type->rank = declared->rank;
    }
    return model->output_types ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status compile_if_fixed(plait_model *model) {
    for (int32_t i = 0; i < model->source->inputs.count; i++)
        if (!plait_type_is_fixed(&model->source->inputs.at[i]->type))
            return PLAIT_OK;
    return compile_variant(model, NULL);
}

/* Shape rules may have seen a parameter as a constant, so what they found is found afresh. */
static plait_status finish(plait_model *model, plait_edit_fn edit, void *arg) {
    plait_graph *graph = model->source;
    if (edit && edit(arg, graph) == PLAIT_FAILED)
        return PLAIT_FAILED;
    graph->family->is_source = false;
    PLAIT_TRY(graph_verify(graph));
    for (int32_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.at[i]->type.storage)
            graph->inputs.at[i]->type.storage = PLAIT_DENSE;
    if (edit || graph->family->has_new_parameters) {
        graph_forget_types(graph);
        PLAIT_TRY(graph_infer(graph));
    }
    graph_collect_weights(graph);
    PLAIT_TRY(list_weights(model));
    return describe_outputs(model);
}

static plait_status fill_source(plait_model *model, const plait_config *config, graph_filler fill,
                                const void *arg) {
    model->source->family->is_source = true;
    if (fill(model, arg) == PLAIT_FAILED)
        return PLAIT_FAILED;
    PLAIT_TRY(expose_values(model->source, config->expose));
    PLAIT_TRY(make_parameters(model->source, config->parameters));
    PLAIT_TRY(finish(model, config->edit, config->edit_arg));
    return config->compile_later ? PLAIT_OK : compile_if_fixed(model);
}

static plait_status load(plait_model *model, const plait_config *config, graph_filler fill,
                         const void *arg, const char *path) {
    PLAIT_TRY(household_open(model->home, config));
    HOLD_FORK;
    WORK_FOR(model->home);
    if (!(model->source = graph_create_root(&model->home->module)))
        return PLAIT_FAILED;
    if (fill_source(model, config, fill, arg) == PLAIT_FAILED)
        return path ? PLAIT_FAIL_IN("%s", path) : PLAIT_FAILED;
    return PLAIT_OK;
}

static plait_model *create(const plait_config *given, graph_filler fill, const void *arg,
                           const char *path) {
    plait_config config = config_or_default(given);
    plait_model *model = memory_allocate(sizeof *model);
    if (model)
        *model = (plait_model){.home = household_create(&config)};
    if (!model || !model->home) {
        plait_free(model);
        return NULL;
    }
    if (load(model, &config, fill, arg, path) == PLAIT_OK)
        return model;
    plait_model_free(model);
    return NULL;
}

static plait_status derive(plait_model *model, const plait_model *base, plait_edit_fn edit,
                           void *arg) {
    if (!(model->source = graph_copy_root(base->source, false)))
        return PLAIT_FAILED;
    model->source->family->is_source = true;
    return finish(model, edit, arg);
}

plait_model *plait_model_derive(plait_model *base, plait_edit_fn edit, void *arg) {
    plait_model *model = memory_allocate(sizeof *model);
    if (!model)
        return NULL;
    *model = (plait_model){.home = base->home, .is_derived = true};
    WORK_FOR(base->home);
    household_lock(base->home);
    plait_status status = derive(model, base, edit, arg);
    household_unlock(base->home);
    if (status == PLAIT_OK)
        return model;
    plait_model_free(model);
    return NULL;
}

void plait_model_free(plait_model *model) {
    if (!model)
        return;
    household_lock(model->home);
    drop_variants(model);
    graph_destroy(model->source);
    household_unlock(model->home);
    if (!model->is_derived)
        household_destroy(model->home);
    plait_free(model);
}

/* ---- The four sources */

static plait_status read_source(plait_model *model, const plait_source *source) {
    const plugin *reader = source->bytes ? pipeline_reader(&model->home->pipeline) : NULL;
    plait_source *kept = &model->home->file;
    *kept = *source;
    if (!reader || (source->path &&
                    !(kept->path = plait_arena_string(&model->home->module.arena, source->path))))
        return PLAIT_FAILED;
    return reader->offers->read(reader->state, kept, model->source);
}

static plait_status from_file(plait_model *model, const void *path) {
    plait_source source = {.size = sizeof source, .path = path};
    source.bytes = mappings_add(&model->home->module.files, path, &source.length);
    return read_source(model, &source);
}

plait_model *plait_model_load(const char *path, const plait_config *config) {
    return create(config, from_file, path, path);
}

static plait_status from_bytes(plait_model *model, const void *arg) {
    plait_source source = *(const plait_source *)arg;
    model->home->bytes = memory_allocate(source.length);
    if (model->home->bytes && source.length > 0)
        memcpy(model->home->bytes, source.bytes, source.length);
    source.bytes = model->home->bytes;
    return read_source(model, &source);
}

plait_model *plait_model_load_bytes(const void *bytes, size_t length, const plait_config *config) {
    return create(config, from_bytes, &(plait_source){sizeof(plait_source), bytes, length}, NULL);
}

static plait_status from_text(plait_model *model, const void *text) {
    return graph_parse(model->source, text);
}

plait_model *plait_model_parse(const char *text, const plait_config *config) {
    return create(config, from_text, text, NULL);
}

typedef struct {
    plait_status (*build)(void *arg, plait_graph *graph);
    void *arg;
} builder;

static plait_status from_builder(plait_model *model, const void *arg) {
    const builder *b = arg;
    return b->build(b->arg, model->source);
}

plait_model *plait_model_build(plait_status (*build)(void *arg, plait_graph *graph), void *arg,
                               const plait_config *config) {
    return create(config, from_builder, &(builder){build, arg}, NULL);
}
