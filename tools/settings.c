#include "tools/settings.h"

#include <string.h>

typedef struct {
    plait_arena *arena;
    const char *section, *key, *value;
} lookup;

static plait_status keep_if_wanted(void *user, const char *section, const char *key,
                                   const char *value) {
    lookup *wanted = user;
    if (strcmp(section, wanted->section) == 0 && strcmp(key, wanted->key) == 0)
        wanted->value = plait_arena_string(wanted->arena, value);
    return wanted->value ? PLAIT_OK : PLAIT_FAILED;
}

const char *plait_read_setting(plait_arena *arena, const plait_config *config, const char *section,
                               const char *key) {
    lookup wanted = {arena, section, key, ""};
    return plait_list_settings(config, keep_if_wanted, &wanted) == PLAIT_OK ? wanted.value : NULL;
}

plait_status plait_add_setting(plait_arena *arena, plait_config *config, const char *setting) {
    plait_words settings = {0};
    for (const char *const *given = config->settings; given && *given; given++)
        PLAIT_TRY(plait_add_word(arena, &settings, *given));
    PLAIT_TRY(plait_add_word(arena, &settings, setting));
    config->settings = settings.at;
    return PLAIT_OK;
}

const char *plait_override_setting(plait_arena *arena, const plait_config *config,
                                   const plait_words *given) {
    const char *earlier =
        plait_read_setting(arena, config, PLAIT_OVERRIDE_SECTION, PLAIT_OVERRIDE_KEY);
    plait_memory_stream out;
    if (!earlier || plait_stream_open(&out) != PLAIT_OK)
        return NULL;
    fprintf(out.stream, PLAIT_OVERRIDE_PREFIX "%s", earlier);
    for (int32_t i = 0; i < given->count; i++) {
        fputc(' ', out.stream);
        for (const unsigned char *c = (const unsigned char *)given->at[i]; *c; c++)
            fprintf(out.stream, *c <= ' ' || *c == '%' ? "%%%02X" : "%c", *c);
    }
    return plait_stream_close(arena, &out, PLAIT_OK);
}
