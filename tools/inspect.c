#include "tools/inspect.h"

#include <string.h>

#define READING_PLUGIN "onnx"

/* A mapped file, and an empty model that lends it a pipeline and a reader. */
typedef struct {
    plait_model *model;
    plait_source source;
    const plait_inspector *inspector;
    void *reader;
} unread_file;

static void close_unread(unread_file *file) {
    plait_model_free(file->model);
}

#define SCOPED_UNREAD_FILE(name) __attribute__((cleanup(close_unread))) unread_file name = {0}

static plait_status leave_empty(void *arg, plait_graph *graph) {
    return PLAIT_OK;
}

static plait_status open_unread(unread_file *file, const char *path, const plait_config *config) {
    plait_config bare = {.size = sizeof bare,
                         .pipeline = config->pipeline,
                         .settings = config->settings,
                         .compile_later = true};
    if (!(file->model = plait_model_build(leave_empty, NULL, &bare)))
        return PLAIT_FAILED;
    file->inspector =
        plait_model_extension(file->model, READING_PLUGIN, PLAIT_EXT_INSPECT, &file->reader);
    if (!file->inspector)
        return PLAIT_FAILED;
    file->source = (plait_source){.size = sizeof file->source, .path = path};
    file->source.bytes =
        host->graph_map_file(plait_model_graph(file->model), path, &file->source.length);
    return file->source.bytes ? PLAIT_OK : PLAIT_FAILED;
}

plait_status plait_describe_model(plait_model *model, plait_description_fn use, void *user) {
    const plait_source *source = plait_model_source(model);
    if (!source)
        return PLAIT_FAILED;
    const plait_inspector *inspector =
        plait_model_extension(model, READING_PLUGIN, PLAIT_EXT_INSPECT, &(void *){NULL});
    return inspector ? inspector->describe(source, use, user) : PLAIT_FAILED;
}

/* ---- Faults */

/* NULL on failure. */
static void **group_slot(plait_faults *faults, const plait_fault *fault) {
    PLAIT_SCOPED_ARENA(arena);
    const char *key =
        plait_format(&arena, "%d\n%s\n%s\n%s", fault->kind, fault->domain, fault->op, fault->cause);
    return key ? plait_map_slot(faults->arena, &faults->by_cause, key, strlen(key)) : NULL;
}

plait_status plait_add_fault(plait_faults *faults, const plait_fault *fault) {
    void **slot = group_slot(faults, fault);
    if (!slot)
        return PLAIT_FAILED;
    if (!*slot) {
        plait_fault_group *group = PLAIT_NEW(faults->arena, plait_fault_group, 1);
        if (!group)
            return PLAIT_FAILED;
        plait_fault *first = &group->first;
        *first = *fault;
        const char **texts[] = {&first->domain, &first->op, &first->name, &first->cause};
        for (int32_t i = 0; i < PLAIT_COUNT(texts); i++)
            if (!(*texts[i] = plait_arena_string(faults->arena, *texts[i])))
                return PLAIT_FAILED;
        PLAIT_TRY(PLAIT_PUSH(faults->arena, faults->groups, group));
        *slot = group;
    }
    ((plait_fault_group *)*slot)->count++;
    return PLAIT_OK;
}

typedef struct {
    plait_faults *faults;
    plait_model *model;
    plait_fill_fn fill;
    void *fill_arg;
    plait_status filled;
} checking;

static plait_status report(void *user, const plait_fault *fault) {
    return plait_add_fault(((checking *)user)->faults, fault);
}

/* It always fails, so that the host does nothing more with the graph. */
static plait_status fill_and_abandon(void *user, plait_graph *graph) {
    checking *c = user;
    c->filled = c->fill(c->fill_arg, graph);
    return PLAIT_FAILED;
}

static plait_status with_graph(void *user, plait_fill_fn fill, void *arg) {
    checking *c = user;
    *c = (checking){c->faults, c->model, fill, arg, PLAIT_FAILED};
    plait_model_derive(c->model, fill_and_abandon, c);
    return c->filled;
}

static bool defines(const plait_plugin *plugin, const plait_fault *missing) {
    if (!plugin)
        return false;
    PLAIT_EACH_OP (op, plugin)
        if (strcmp(op->name, missing->op) == 0 &&
            strcmp(op->domain ? op->domain : "", missing->domain) == 0)
            return true;
    return false;
}

static void offer_plugin(void *user, const char *name, const char *path,
                         const plait_plugin *plugin) {
    const plait_faults *faults = user;
    for (int32_t i = 0; i < faults->groups.count; i++) {
        plait_fault_group *group = faults->groups.at[i];
        if (group->first.kind == PLAIT_FAULT_OPERATOR && defines(plugin, &group->first))
            group->plugin = plait_arena_string(faults->arena, name);
    }
}

plait_status plait_check_file(plait_faults *faults, const char *path, const plait_config *config) {
    SCOPED_UNREAD_FILE(file);
    PLAIT_TRY(open_unread(&file, path, config));
    checking c = {faults, file.model};
    plait_check_call call = {sizeof call, file.reader, &file.source, &c, report, with_graph};
    PLAIT_TRY(file.inspector->check(&call));
    return faults->groups.count ? plait_list_plugins(config, offer_plugin, faults) : PLAIT_OK;
}
