#include "tools/lab/recipe.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/file.h"
#include "tools/settings.h"

typedef struct {
    plait_arena *arena;
    plait_recipe *recipe;
    plait_ingredients *found;
    plait_status status;
} reading;

/* The file may be written to another folder. */
static const char *absolute_folders(plait_arena *arena, const char *list) {
    char *here = get_current_dir_name();
    const char *all = "";
    for (size_t length; all && *list; list += length + (list[length] == ':')) {
        length = strcspn(list, ":");
        bool relative = *list != '/' && here;
        all = plait_format(arena, "%s%s%s%s%.*s", all, *all ? ":" : "", relative ? here : "",
                           relative ? "/" : "", (int)length, list);
    }
    free(here);
    return all;
}

static plait_status add_setting(void *user, const char *section, const char *key,
                                const char *value) {
    reading *r = user;
    bool is_path = strcmp(section, "pipeline") == 0 && strcmp(key, "plugin_path") == 0;
    plait_setting copy = {plait_arena_string(r->arena, section), plait_arena_string(r->arena, key),
                          is_path ? absolute_folders(r->arena, value)
                                  : plait_arena_string(r->arena, value)};
    return copy.section && copy.key && copy.value ? PLAIT_PUSH(r->arena, *r->recipe, copy)
                                                  : PLAIT_FAILED;
}

plait_status plait_recipe_read(plait_arena *arena, const plait_config *config,
                               plait_recipe *recipe) {
    *recipe = (plait_recipe){0};
    return plait_list_settings(config, add_setting, &(reading){arena, recipe});
}

static void add_ingredient(void *user, const char *name, const char *path,
                           const plait_plugin *plugin) {
    reading *r = user;
    if (!plugin || r->status != PLAIT_OK)
        return;
    plait_ingredient found = {plait_arena_string(r->arena, name), plugin->pass, plugin->provider,
                              plugin->options};
    r->status = found.name ? PLAIT_PUSH(r->arena, *r->found, found) : PLAIT_FAILED;
}

plait_status plait_find_ingredients(plait_arena *arena, const plait_config *config,
                                    plait_ingredients *found) {
    reading r = {.arena = arena, .found = found};
    PLAIT_TRY(plait_list_plugins(config, add_ingredient, &r));
    return r.status;
}

const plait_ingredient *plait_ingredient_of(const plait_ingredients *all, const char *use) {
    size_t length = strcspn(use, ".");
    for (const plait_ingredient *one = all->at; one < all->at + all->count; one++)
        if (strlen(one->name) == length && strncmp(one->name, use, length) == 0)
            return one;
    return NULL;
}

static plait_setting *find(const plait_recipe *recipe, const char *section, const char *key) {
    for (plait_setting *s = recipe->at; s < recipe->at + recipe->count; s++)
        if (strcmp(s->section, section) == 0 && (!key || strcmp(s->key, key) == 0))
            return s;
    return NULL;
}

const char *plait_recipe_get(const plait_recipe *recipe, const char *section, const char *key) {
    const plait_setting *found = find(recipe, section, key);
    return found ? found->value : NULL;
}

plait_status plait_recipe_set(plait_arena *arena, plait_recipe *recipe, plait_setting setting) {
    plait_recipe copy = {plait_arena_copy(arena, recipe->at, recipe->count, sizeof *recipe->at),
                         recipe->count, recipe->count};
    if (!copy.at || !setting.value)
        return PLAIT_FAILED;
    *recipe = copy;
    plait_setting *earlier = find(recipe, setting.section, setting.key);
    if (!earlier)
        return PLAIT_PUSH(arena, *recipe, setting);
    *earlier = setting;
    return PLAIT_OK;
}

plait_status plait_recipe_list(plait_arena *arena, const plait_recipe *recipe, const char *key,
                               plait_words *words) {
    const char *given = plait_recipe_get(recipe, "pipeline", key);
    *words = (plait_words){0};
    return plait_split(arena, words, given ? given : "", " \t,");
}

plait_status plait_recipe_apply(plait_arena *arena, const plait_recipe *recipe,
                                plait_config *config) {
    const char **texts = PLAIT_NEW(arena, const char *, recipe->count + 1);
    for (int32_t i = 0; texts && i < recipe->count; i++) {
        plait_setting s = recipe->at[i];
        if (!(texts[i] = plait_format(arena, "%s.%s=%s", s.section, s.key, s.value)))
            return PLAIT_FAILED;
    }
    config->pipeline = "/dev/null";
    config->settings = texts;
    return texts ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- Writing */

static const char *help_for(const plait_ingredients *known, const plait_setting *setting) {
    const plait_ingredient *owner = plait_ingredient_of(known, setting->section);
    PLAIT_EACH_ROW (plait_option, option, owner ? owner->options : NULL)
        if (strcmp(option->key, setting->key) == 0)
            return option->help;
    return NULL;
}

/* No line of it can pose as a key, whatever a file's name holds. */
static void print_comment(FILE *out, const char *text) {
    do {
        int length = (int)strcspn(text, "\n");
        fprintf(out, ";%s%.*s\n", length ? " " : "", length, text);
        text += length;
    } while (*text++);
}

/* Which initializers are overridden belongs to one run's inputs. */
static bool is_written(const plait_setting *s) {
    return strcmp(s->section, PLAIT_OVERRIDE_SECTION) != 0 ||
           strcmp(s->key, PLAIT_OVERRIDE_KEY) != 0;
}

static void print_section(FILE *out, const plait_recipe *recipe, const plait_ingredients *known,
                          const char *section) {
    bool has_heading = false;
    for (const plait_setting *s = recipe->at; s < recipe->at + recipe->count; s++) {
        if (strcmp(s->section, section) != 0 || !is_written(s))
            continue;
        if (!has_heading)
            fprintf(out, "\n[%s]\n", section);
        has_heading = true;
        const char *help = help_for(known, s);
        if (help)
            print_comment(out, help);
        fprintf(out, "%s =%s%s\n", s->key, *s->value ? " " : "", s->value);
    }
}

plait_status plait_recipe_write(const char *path, const plait_recipe *recipe,
                                const plait_ingredients *known, const plait_words *remarks) {
    PLAIT_SCOPED_ARENA(arena);
    plait_memory_stream out;
    PLAIT_TRY(plait_stream_open(&out));
    for (int32_t i = 0; i < remarks->count; i++)
        print_comment(out.stream, remarks->at[i]);
    for (const plait_setting *s = recipe->at; s < recipe->at + recipe->count; s++)
        if (find(recipe, s->section, NULL) == s)
            print_section(out.stream, recipe, known, s->section);
    const char *text = plait_stream_close(&arena, &out, PLAIT_OK);
    return text ? plait_write_text(path, text) : PLAIT_FAILED;
}
