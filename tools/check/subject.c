#include "tools/check/subject.h"

#include <dlfcn.h>
#include <plait/ext/property.h>
#include <string.h>

#include "tools/child.h"
#include "tools/file.h"
#include "tools/settings.h"

/* ---- In the child, which sends the offers and then the signatures */

static void send_signatures(int socket, const plait_plugin *plugin, bool are_own) {
    PLAIT_EACH_OP (op, plugin) {
        int32_t fewest = op->max_inputs == PLAIT_VARIADIC ? 2 : 1;
        plait_signature row = {.n_inputs = PLAIT_MAX(op->min_inputs, fewest),
                               .n_outputs = PLAIT_MAX(op->min_outputs, 1),
                               .is_own = are_own};
        if (op->domain && *op->domain)
            plait_text_add(&row.name, "\"%s\".", op->domain);
        plait_text_add(&row.name, "%s", op->name);
        bool is_request = strcmp(row.name.text, "\"plait\".Gradient") == 0;
        if (!is_request && !(op->flags & PLAIT_OP_IMPURE))
            plait_send(socket, &row, sizeof row);
    }
}

static void send_standard(void *socket, const char *name, const char *path,
                          const plait_plugin *plugin) {
    if (plugin && strcmp(name, "ops") == 0)
        send_signatures(*(int *)socket, plugin, false);
}

typedef struct {
    const char *name, *path;
    plait_config loading;
} meeting;

static plait_status describe(void *arg, int socket) {
    const meeting *m = arg;
    plait_model *model = plait_model_parse("graph (x: f32[N]) { return x }", &m->loading);
    if (!model)
        return PLAIT_FAILED;
    void *library = dlopen(m->path, RTLD_NOW);
    plait_plugin_entry_fn entry =
        library ? (plait_plugin_entry_fn)dlsym(library, PLAIT_PLUGIN_ENTRY) : NULL;
    plait_plugin plugin;
    plait_pass pass;
    plait_copy_sized(&plugin, sizeof plugin, entry ? entry(host) : NULL);
    plait_copy_sized(&pass, sizeof pass, plugin.pass);
    plait_offers offers = {.graph_pass = pass.run_on_graph != NULL,
                           .plan_pass = pass.run_on_plan != NULL,
                           .provider = plugin.provider != NULL,
                           .property = plugin.extension && plugin.extension(PLAIT_EXT_PROPERTY),
                           .operators = plugin.op_tables != NULL,
                           .spoils_shapes = plait_has_word(pass.spoils, "shapes")};
    plait_model_free(model);
    plait_send(socket, &offers, sizeof offers);
    send_signatures(socket, &plugin, true);
    if (strcmp(m->name, "ops") == 0)
        return PLAIT_OK;
    plait_config shipped = {.size = sizeof shipped, .pipeline = "reference"};
    return plait_list_plugins(&shipped, send_standard, &socket);
}

/* ---- In the parent */

static plait_status ask_child(plait_arena *arena, meeting *m, double seconds,
                              plait_tested_plugin *s) {
    plait_child child;
    PLAIT_TRY(plait_child_start(&child, describe, m));
    plait_status status = PLAIT_OK;
    bool answered = plait_receive(child.socket, &s->offers, sizeof s->offers, seconds);
    for (plait_signature row;
         answered && status == PLAIT_OK && plait_receive(child.socket, &row, sizeof row, seconds);)
        status = PLAIT_PUSH(arena, s->operators, row);
    plait_ending ending = plait_child_finish(&child, answered ? seconds : 1);
    if (ending == PLAIT_CHILD_DONE)
        return status;
    return ending == PLAIT_CHILD_FAILED ? PLAIT_FAILED : PLAIT_FAIL_IN("loading %s", m->path);
}

/* Puts the plugin's folder before those that the pipeline names. */
static plait_status search_first(plait_arena *arena, const char *folder, plait_config *config) {
    const char *others = plait_read_setting(arena, config, "pipeline", "plugin_path");
    if (!others)
        return PLAIT_FAILED;
    return plait_add_setting(arena, config,
                             plait_format(arena, "pipeline.plugin_path=%s:%s", folder, others));
}

/* Its options may name their operators. */
static plait_status load_after_ops(plait_arena *arena, plait_lineup *lineup, const char *name) {
    PLAIT_TRY(plait_add_new_words(arena, &lineup->lists[PLAIT_LOAD], "ops"));
    return plait_add_new_words(arena, &lineup->lists[PLAIT_LOAD], name);
}

/* `infer` supplies what a pass may need, and `memory` makes the add requests and the writes in
 * place. A plugin's operators meet `fuser_cpu`, which compiles their expressions. */
static plait_status line_up(plait_arena *arena, plait_tested_plugin *s) {
    const plait_offers *o = &s->offers;
    plait_words *passes = &s->lineup.lists[PLAIT_PASSES];
    bool is_fused = o->operators && !o->graph_pass;
    PLAIT_TRY(load_after_ops(arena, &s->lineup, s->name));
    PLAIT_TRY(plait_add_new_words(arena, passes, "infer grad"));
    PLAIT_TRY(plait_add_new_words(arena, passes, o->graph_pass && !o->plan_pass ? s->name : ""));
    PLAIT_TRY(plait_add_new_words(arena, passes, o->property ? "partition" : ""));
    PLAIT_TRY(
        plait_add_new_words(arena, passes, is_fused ? "fuser_cpu memory bulk" : "memory bulk"));
    PLAIT_TRY(plait_add_new_words(arena, passes, o->plan_pass ? s->name : ""));
    PLAIT_TRY(
        plait_add_new_words(arena, &s->lineup.lists[PLAIT_KERNELS], o->provider ? s->name : ""));
    PLAIT_TRY(plait_add_new_words(arena, &s->lineup.lists[PLAIT_KERNELS], "views ops"));
    if (!o->property)
        return PLAIT_OK;
    return plait_add_setting(arena, &s->tested,
                             plait_format(arena, "partition.property=%s", s->name));
}

/* The user's own, but able to take gradients. */
static plait_status adopt_lineup(plait_arena *arena, plait_tested_plugin *s) {
    PLAIT_TRY(plait_read_lineup(arena, &s->tested, &s->lineup));
    plait_words *passes = &s->lineup.lists[PLAIT_PASSES], with_grad = {0};
    if (plait_find_word(passes, "grad") >= 0)
        return PLAIT_OK;
    PLAIT_TRY(plait_add_word(arena, &with_grad, "grad"));
    for (int32_t i = 0; i < passes->count; i++)
        PLAIT_TRY(plait_add_word(arena, &with_grad, passes->at[i]));
    *passes = with_grad;
    return PLAIT_OK;
}

/* A pipeline finds a plugin by its name, in a folder. */
static plait_status split_path(plait_arena *arena, const char *path, const char **folder,
                               const char **name) {
    if (plait_file_length(path, &(size_t){0}) != PLAIT_OK)
        return PLAIT_FAIL_IN("%s", path);
    const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
    int length = (int)strcspn(file, ". \t,");
    if (length == 0 || strcmp(file + length, ".so") != 0)
        return PLAIT_FAIL("%s: a plugin's file is NAME.so, with no dot, comma or space in NAME",
                          path);
    *name = plait_format(arena, "%.*s", length, file);
    *folder = slash ? plait_format(arena, "%.*s", (int)(file - path), path) : "./";
    return *name && *folder ? PLAIT_OK : PLAIT_FAILED;
}

plait_status plait_meet_subject(plait_arena *arena, const char *path, const plait_config *given,
                                double seconds, plait_tested_plugin *s) {
    const char *folder;
    *s = (plait_tested_plugin){.tested = *given};
    PLAIT_TRY(split_path(arena, path, &folder, &s->name));
    s->tested.pipeline = given->pipeline ? given->pipeline : "reference";
    PLAIT_TRY(search_first(arena, folder, &s->tested));

    plait_config plain = {.size = sizeof plain,
                          .threads = 1,
                          .pipeline = "reference",
                          .settings = s->tested.settings};
    plait_lineup lineup;
    PLAIT_TRY(
        plait_read_lineup(arena, &(plait_config){sizeof plain, .pipeline = "reference"}, &lineup));
    s->reference = plain;
    PLAIT_TRY(plait_apply_lineup(arena, &lineup, &s->reference));
    meeting m = {s->name, plait_format(arena, "%s%s.so", folder, s->name), plain};
    if (!m.path)
        return PLAIT_FAILED;
    PLAIT_TRY(load_after_ops(arena, &lineup, s->name));
    PLAIT_TRY(plait_apply_lineup(arena, &lineup, &m.loading));
    PLAIT_TRY(ask_child(arena, &m, seconds, s));

    if (s->offers.operators)
        s->reference = m.loading;
    s->pass = s->offers.property && !s->offers.graph_pass ? "partition" : s->name;
    PLAIT_TRY(given->pipeline ? adopt_lineup(arena, s) : line_up(arena, s));
    return plait_apply_lineup(arena, &s->lineup, &s->tested);
}
