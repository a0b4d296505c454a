#include "tools/lineup.h"

#include <string.h>

const char *plait_list_key(int32_t list) {
    static const char *const keys[PLAIT_LISTS] = {"load", "passes", "kernels"};
    return keys[list];
}

typedef struct {
    plait_arena *arena;
    plait_lineup *lineup;
} reading;

static plait_status note_setting(void *user, const char *section, const char *key,
                                 const char *value) {
    const reading *r = user;
    for (int32_t list = 0; list < PLAIT_LISTS; list++)
        if (strcmp(section, "pipeline") == 0 && strcmp(key, plait_list_key(list)) == 0)
            return plait_split(r->arena, &r->lineup->lists[list], value, " \t\r\n,");
    return PLAIT_OK;
}

plait_status plait_read_lineup(plait_arena *arena, const plait_config *config,
                               plait_lineup *lineup) {
    *lineup = (plait_lineup){0};
    return plait_list_settings(config, note_setting, &(reading){arena, lineup});
}

static bool sets_a_list(const char *setting) {
    for (int32_t list = 0; list < PLAIT_LISTS; list++) {
        plait_text start = {""};
        plait_text_add(&start, "pipeline.%s=", plait_list_key(list));
        if (strncmp(setting, start.text, strlen(start.text)) == 0)
            return true;
    }
    return false;
}

plait_status plait_apply_lineup(plait_arena *arena, const plait_lineup *lineup,
                                plait_config *config) {
    plait_words settings = {0};
    for (const char *const *given = config->settings; given && *given; given++)
        if (!sets_a_list(*given))
            PLAIT_TRY(plait_add_word(arena, &settings, *given));
    for (int32_t list = 0; list < PLAIT_LISTS; list++) {
        const char *words = plait_join(arena, &lineup->lists[list], " ");
        if (!words)
            return PLAIT_FAILED;
        PLAIT_TRY(plait_add_word(
            arena, &settings, plait_format(arena, "pipeline.%s=%s", plait_list_key(list), words)));
    }
    config->settings = settings.at;
    return PLAIT_OK;
}
