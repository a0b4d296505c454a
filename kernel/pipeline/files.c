/* Finding a pipeline's file, those that it extends, and the folders of its plugins. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "kernel/pipeline/pipeline.h"
#include "sdk/base/suggest.h"

enum { MOST_EXTENDED = 16 };

static bool is_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISDIR(facts.st_mode);
}

/* What a relative path in this line starts from: "", or a folder with its slash. */
static const char *folder_of(plait_arena *arena, const setting *line) {
    const char *slash = line && line->file ? strrchr(line->file, '/') : NULL;
    return slash ? plait_format(arena, "%.*s", (int)(slash + 1 - line->file), line->file) : "";
}

static plait_status refuse_name(plait_arena *arena, const char *folder, const char *name) {
    names shipped = {0};
    PLAIT_TRY(list_files(arena, &(names){&folder, 1, 1}, ".ini", &shipped));
    plait_suggestion suggestion = {.typed = name};
    for (int32_t i = 0; i < shipped.count; i++)
        plait_suggestion_offer(&suggestion, shipped.at[i]);
    return PLAIT_FAIL("'%s' is neither a file nor a shipped pipeline%s", name,
                      plait_suggestion_text(&suggestion).text);
}

/* A bare word is a shipped pipeline first, so that no file in the working folder can pose
 * as one. */
static plait_status locate(plait_arena *arena, const char *base, const char *name,
                           const char **path) {
    const char *folder = installed_folder(arena, "conf");
    if (!base || !folder || !(*path = plait_format(arena, "%s/%s.ini", folder, name)))
        return PLAIT_FAILED;
    bool bare = !strpbrk(name, "/.");
    if (bare && is_file(*path))
        return PLAIT_OK;
    if (!(*path = plait_format(arena, "%s%s", *name == '/' ? "" : base, name)))
        return PLAIT_FAILED;
    return !bare || is_file(*path) ? PLAIT_OK : refuse_name(arena, folder, name);
}

/* Reads the files that this one extends, and then lays it over them. */
static plait_status read_layers(pipeline *p, const char *path, int32_t depth) {
    settings own = {0};
    PLAIT_TRY(settings_read(&p->arena, &own, path));
    const setting *extends = settings_find(&own, MAIN_SECTION, "extends");
    if (extends) {
        const char *base;
        if (depth == MOST_EXTENDED)
            return PLAIT_FAIL("%s: pipelines extend each other in a circle, or more than %d deep",
                              extends->where, MOST_EXTENDED);
        if (locate(&p->arena, folder_of(&p->arena, extends), extends->value, &base) != PLAIT_OK)
            return PLAIT_FAIL_IN("%s", extends->where);
        if (!is_file(base))
            return PLAIT_FAIL("%s: there is no file %s", extends->where, base);
        PLAIT_TRY(read_layers(p, base, depth + 1));
    }
    for (const setting *line = own.at; line < own.at + own.count; line++)
        if (line != extends)
            PLAIT_TRY(settings_put(&p->arena, &p->settings, *line));
    return PLAIT_OK;
}

static plait_status find_folders(pipeline *p) {
    const setting *line = settings_find(&p->settings, MAIN_SECTION, "plugin_path");
    const char *base = folder_of(&p->arena, line);
    const char *installed = installed_folder(&p->arena, "plugins");
    if (!base || !installed)
        return PLAIT_FAILED;
    PLAIT_TRY(add_folders(&p->arena, &p->folders, line ? line->value : NULL, base));
    p->n_own_folders = p->folders.count;
    PLAIT_TRY(add_folders(&p->arena, &p->folders, secure_getenv("PLAIT_PLUGIN_PATH"), ""));
    return PLAIT_PUSH(&p->arena, p->folders, installed);
}

plait_config config_or_default(const plait_config *given) {
    plait_config config;
    plait_copy_sized(&config, sizeof config, given);
    return config;
}

plait_status pipeline_read(pipeline *p, const plait_config *config) {
    const char *name = config->pipeline ? config->pipeline : secure_getenv("PLAIT_PIPELINE");
    PLAIT_TRY(locate(&p->arena, "", name && *name ? name : "pipeline", &p->path));
    PLAIT_TRY(read_layers(p, p->path, 0));
    for (const char *const *text = config->settings; text && *text; text++)
        PLAIT_TRY(settings_override(&p->arena, &p->settings, *text));
    const setting *extends = settings_find(&p->settings, MAIN_SECTION, "extends");
    return extends ? PLAIT_FAIL("%s: only a file can extend another", extends->where)
                   : find_folders(p);
}

/* ---- For an embedder */

static const char *own_folders(pipeline *p) {
    const char *list = "";
    for (int32_t i = 0; list && i < p->n_own_folders; i++)
        list = plait_format(&p->arena, "%s%s%s", list, i ? ":" : "", p->folders.at[i]);
    return list;
}

plait_status plait_list_settings(const plait_config *config, plait_setting_visitor visit,
                                 void *user) {
    SCOPED_PIPELINE(p);
    plait_config whole = config_or_default(config);
    PLAIT_TRY(pipeline_read(&p, &whole));
    const setting *folders = settings_find(&p.settings, MAIN_SECTION, "plugin_path");
    for (const setting *line = p.settings.at; line < p.settings.at + p.settings.count; line++) {
        const char *value = line == folders ? own_folders(&p) : line->value;
        if (!value || (line->key && visit(user, line->section, line->key, value) == PLAIT_FAILED))
            return PLAIT_FAILED;
    }
    return PLAIT_OK;
}
