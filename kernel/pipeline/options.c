/* Checking a plugin's sections against the options that it declares. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/pipeline/pipeline.h"
#include "sdk/base/suggest.h"

typedef struct {
    const char *key, *value;
} resolved;

struct plait_options {
    PLAIT_ARRAY(resolved) all;
};

const char *options_get(const plait_options *options, const char *key) {
    for (int32_t i = 0; i < options->all.count; i++)
        if (strcmp(options->all.at[i].key, key) == 0)
            return options->all.at[i].value;
    return "";
}

bool section_is_of(const char *section, const char *name) {
    size_t length = strlen(name);
    return strncmp(section, name, length) == 0 && (!section[length] || section[length] == '.');
}

static plait_status check_key(const plugin *owner, const setting *line) {
    plait_suggestion suggestion = {.typed = line->key};
    PLAIT_EACH_ROW (plait_option, option, owner->offers->options) {
        if (strcmp(option->key, line->key) == 0)
            return PLAIT_OK;
        plait_suggestion_offer(&suggestion, option->key);
    }
    return PLAIT_FAIL("%s: %s has no option '%s'%s", line->where, owner->name, line->key,
                      plait_suggestion_text(&suggestion).text);
}

plait_status options_check_keys(const pipeline *p, const plugin *owner) {
    for (int32_t i = 0; i < p->settings.count; i++) {
        const setting *line = &p->settings.at[i];
        if (line->key && section_is_of(line->section, owner->name))
            PLAIT_TRY(check_key(owner, line));
    }
    return PLAIT_OK;
}

static plait_status refuse(const setting *line, const plait_suggestion *suggestion) {
    return PLAIT_FAIL("%s: '%s' is not a value of %s%s", line->where, suggestion->typed, line->key,
                      plait_suggestion_text(suggestion).text);
}

static plait_status check_choice(const setting *line, const char *word, const char *choices) {
    if (plait_has_word(choices, word))
        return PLAIT_OK;
    plait_suggestion suggestion = {.typed = word};
    for (plait_text choice; plait_next_word(&choices, &choice);)
        plait_suggestion_offer(&suggestion, choice.text);
    return refuse(line, &suggestion);
}

static plait_status check_op(const pipeline *p, const setting *line, const char *word) {
    plait_suggestion suggestion = {.typed = word};
    for (int32_t i = 0; i < p->op_list.count; i++)
        if (strcmp(p->op_list.at[i]->name, word) == 0)
            return PLAIT_OK;
    for (int32_t i = 0; i < p->op_list.count; i++)
        plait_suggestion_offer(&suggestion, p->op_list.at[i]->name);
    return refuse(line, &suggestion);
}

static plait_status check_words(pipeline *p, const plait_option *option, setting *line) {
    const char *list = line->value = tidy_words(&p->arena, line->value);
    if (!list)
        return PLAIT_FAILED;
    for (plait_text word; plait_next_word(&list, &word);) {
        if (option->kind == PLAIT_OPTION_OPS)
            PLAIT_TRY(check_op(p, line, word.text));
        else if (option->kind == PLAIT_OPTION_WORDS)
            PLAIT_TRY(check_choice(line, word.text, option->choices));
        else if (!plait_has_word(option->choices, word.text) &&
                 !pipeline_use(p, word.text, line->where))
            return PLAIT_FAILED;
    }
    return PLAIT_OK;
}

static plait_status check_bool(setting *line) {
    static const char *const spellings[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (int32_t i = 0; i < PLAIT_COUNT(spellings); i++)
        if (strcasecmp(line->value, spellings[i]) == 0) {
            line->value = spellings[i % 2];
            return PLAIT_OK;
        }
    return check_choice(line, line->value, "true false");
}

plait_status options_read_int(const setting *line, int64_t least, int64_t most, int64_t *number) {
    char *end;
    errno = 0;
    *number = strtoll(line->value, &end, 10);
    if (end != line->value && !*end && !errno && *number >= least && *number <= most)
        return PLAIT_OK;
    return PLAIT_FAIL("%s: %s is '%s', but must be a whole number from %" PRId64 " to %" PRId64,
                      line->where, line->key, line->value, least, most);
}

/* Leaves the value in the form that the plugin gets. */
static plait_status check_value(pipeline *p, const plait_option *option, setting *line) {
    switch (option->kind) {
    case PLAIT_OPTION_BOOL:
        return check_bool(line);
    case PLAIT_OPTION_INT:
        return options_read_int(line, option->min, option->max, &(int64_t){0});
    case PLAIT_OPTION_CHOICE:
        return check_choice(line, line->value, option->choices);
    case PLAIT_OPTION_TEXT:
        return PLAIT_OK;
    default:
        return check_words(p, option, line);
    }
}

const plait_options *options_resolve(pipeline *p, const plugin *owner, const char *section) {
    plait_options *options = PLAIT_NEW(&p->arena, plait_options, 1);
    if (!options)
        return NULL;
    PLAIT_EACH_ROW (plait_option, option, owner->offers->options) {
        const setting *given = settings_find(&p->settings, section, option->key);
        if (!given)
            given = settings_find(&p->settings, owner->name, option->key);
        setting line = given ? *given
                             : (setting){section, option->key,
                                         option->default_value ? option->default_value : "",
                                         owner->name, NULL};
        if (check_value(p, option, &line) != PLAIT_OK ||
            PLAIT_PUSH(&p->arena, options->all, (resolved){option->key, line.value}) != PLAIT_OK)
            return NULL;
    }
    return options;
}
