/* A pipeline's text: the keys of its INI file, and the settings laid over them. */
#ifndef KERNEL_SETTINGS_H
#define KERNEL_SETTINGS_H

#include "sdk/base/arena.h"

typedef struct {
    const char *section;
    const char *key; /* NULL for the line that opens the section */
    const char *value;
    const char *where; /* "FILE:LINE", or the setting as it was given */
    const char *file;  /* NULL for one that was laid over the file */
} setting;

typedef PLAIT_ARRAY(setting) settings;

plait_status settings_read(plait_arena *arena, settings *all, const char *path);
/* Adds the line, or replaces the one with its section and key. */
plait_status settings_put(plait_arena *arena, settings *all, setting line);
/* From "SECTION.KEY=VALUE". It replaces what the file says. */
plait_status settings_override(plait_arena *arena, settings *all, const char *text);
setting *settings_find(const settings *all, const char *section, const char *key);
/* A list as people type it, with commas or any blanks, as words with one space between. */
char *tidy_words(plait_arena *arena, const char *list);

#endif
