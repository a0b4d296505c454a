/* The [pipeline] section: which plugins it names, and whether its order holds. */
#include "kernel/pipeline/pipeline.h"

#include <string.h>

#include "sdk/base/suggest.h"

static const char SECTION[] = MAIN_SECTION;
static const char KEYS[] = "extends passes kernels load plugin_path reader memory_megabytes";

/* ---- Its sections and keys */

static plait_status check_own_key(const setting *line) {
    if (!line->key || plait_has_word(KEYS, line->key))
        return PLAIT_OK;
    plait_suggestion suggestion = {.typed = line->key};
    const char *keys = KEYS;
    for (plait_text key; plait_next_word(&keys, &key);)
        plait_suggestion_offer(&suggestion, key.text);
    return PLAIT_FAIL("%s: [%s] has no key '%s'%s", line->where, SECTION, line->key,
                      plait_suggestion_text(&suggestion).text);
}

/* A plugin's section may stay when the plugin is left out, and must not cause it to be opened. */
static plait_status check_sections(pipeline *p) {
    names plugins = {0};
    PLAIT_TRY(list_files(&p->arena, &p->folders, ".so", &plugins));
    for (int32_t i = 0; i < p->settings.count; i++) {
        const setting *line = &p->settings.at[i];
        bool known = strcmp(line->section, SECTION) == 0;
        if (known)
            PLAIT_TRY(check_own_key(line));
        for (int32_t k = 0; !known && k < plugins.count; k++)
            known = section_is_of(line->section, plugins.at[k]);
        if (known)
            continue;
        plait_suggestion suggestion = {.typed = line->section};
        plait_suggestion_offer(&suggestion, SECTION);
        for (int32_t k = 0; k < plugins.count; k++)
            plait_suggestion_offer(&suggestion, plugins.at[k]);
        plait_text close = plait_suggestion_text(&suggestion);
        return PLAIT_FAIL("%s: the section [%s] belongs to no plugin%s", line->where, line->section,
                          *close.text ? close.text
                                      : "; one of your own is found through plugin_path");
    }
    return PLAIT_OK;
}

/* ---- Its lists */

typedef plait_status (*word_handler)(pipeline *p, const char *word, const char *where);

static plait_status each_word(pipeline *p, const char *key, word_handler handle) {
    const setting *line = settings_find(&p->settings, SECTION, key);
    if (!line)
        return PLAIT_OK;
    const char *list = tidy_words(&p->arena, line->value);
    if (!list)
        return PLAIT_FAILED;
    for (plait_text word; plait_next_word(&list, &word);)
        PLAIT_TRY(handle(p, word.text, line->where));
    return PLAIT_OK;
}

static plait_status add_loaded(pipeline *p, const char *name, const char *where) {
    return pipeline_use(p, name, where) ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status add_provider(pipeline *p, const char *name, const char *where) {
    plugin *used = pipeline_use(p, name, where);
    if (used && !used->offers->provider)
        return PLAIT_FAIL("%s: %s provides no kernels%s", where, name,
                          used->offers->pass ? "; it belongs in 'passes'" : "");
    return used ? PLAIT_PUSH(&p->arena, p->providers, used) : PLAIT_FAILED;
}

static plait_status add_pass(pipeline *p, const char *word, const char *where) {
    pass_use pass = {.name = plait_arena_string(&p->arena, word)};
    const char *name = plait_format(&p->arena, "%.*s", (int)strcspn(word, "."), word);
    if (!pass.name || !name || !(pass.plugin = pipeline_use(p, name, where)))
        return PLAIT_FAILED;
    if (!pass.plugin->offers->pass)
        return PLAIT_FAIL("%s: %s is not a pass%s", where, name,
                          pass.plugin->offers->provider ? "; it belongs in 'kernels'" : "");
    pass.options = options_resolve(p, pass.plugin, word);
    return pass.options ? PLAIT_PUSH(&p->arena, p->passes, pass) : PLAIT_FAILED;
}

/* ---- The order of its passes */

/* Only for a message, so it may open plugins that the pipeline does not name. */
static const char *who_provides(pipeline *p, const char *fact) {
    names all = {0};
    list_files(&p->arena, &p->folders, ".so", &all);
    for (int32_t i = 0; i < all.count; i++) {
        const char *path = find_plugin(&p->arena, &p->folders, all.at[i]);
        const plait_plugin *offers = path ? open_plugin(&p->arena, path) : NULL;
        if (offers && offers->pass && plait_has_word(offers->pass->provides, fact))
            return all.at[i];
    }
    return "a pass that provides it";
}

static plait_status check_need(pipeline *p, int32_t index, const char *fact) {
    const char *name = p->passes.at[index].name;
    for (int32_t i = index - 1; i >= 0; i--) {
        const plait_pass *earlier = p->passes.at[i].plugin->offers->pass;
        if (plait_has_word(earlier->provides, fact))
            return PLAIT_OK;
        if (plait_has_word(earlier->spoils, fact))
            return PLAIT_FAIL("%s needs '%s', which %s spoils; put %s between them", name, fact,
                              p->passes.at[i].name, who_provides(p, fact));
    }
    return PLAIT_FAIL("%s needs '%s'; put %s before it", name, fact, who_provides(p, fact));
}

static plait_status check_order(pipeline *p) {
    const char *planning = NULL;
    for (int32_t i = 0; i < p->passes.count; i++) {
        const plait_pass *pass = p->passes.at[i].plugin->offers->pass;
        if (!pass->run_on_plan && planning)
            return PLAIT_FAIL(
                "%s needs the finished graph, which %s still changes; put %s after it", planning,
                p->passes.at[i].name, planning);
        if (pass->run_on_plan)
            planning = p->passes.at[i].name;
        const char *needs = pass->needs;
        for (plait_text fact; plait_next_word(&needs, &fact);)
            PLAIT_TRY(check_need(p, i, fact.text));
    }
    return PLAIT_OK;
}

/* ---- The whole */

plait_status pipeline_open(pipeline *p, const plait_config *config) {
    PLAIT_TRY(pipeline_read(p, config));
    PLAIT_TRY(check_sections(p));
    const setting *cap = settings_find(&p->settings, SECTION, "memory_megabytes");
    if (cap)
        PLAIT_TRY(options_read_int(cap, 0, INT32_MAX, &p->memory_megabytes));
    PLAIT_TRY(each_word(p, "load", add_loaded));
    PLAIT_TRY(each_word(p, "kernels", add_provider));
    PLAIT_TRY(each_word(p, "passes", add_pass));
    if (check_order(p) != PLAIT_OK)
        return PLAIT_FAIL_IN("%s", settings_find(&p->settings, SECTION, "passes")->where);
    p->is_open = p->providers.count > 0;
    if (p->is_open)
        return PLAIT_OK;
    const setting *kernels = settings_find(&p->settings, SECTION, "kernels");
    return PLAIT_FAIL("%s: nothing provides kernels; [%s] needs a line such as 'kernels = ops'",
                      kernels ? kernels->where : p->path, SECTION);
}

plugin *pipeline_reader(pipeline *p) {
    const setting *line = settings_find(&p->settings, SECTION, "reader");
    const char *where = line ? line->where : p->path;
    plugin *reader = pipeline_use(p, line ? line->value : "onnx", where);
    if (reader && !reader->offers->read) {
        plait_set_error("%s: %s does not read models", where, reader->name);
        return NULL;
    }
    return reader;
}

void pipeline_close(pipeline *p) {
    for (int32_t i = p->plugins.count - 1; i >= 0; i--)
        if (p->plugins.at[i]->started && p->plugins.at[i]->offers->stop)
            p->plugins.at[i]->offers->stop(p->plugins.at[i]->state);
    plait_arena_free(&p->arena);
}
