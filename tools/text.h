/* Texts of any length, and lists of them, in an arena. NULL is a failure, and is passed on. */
#ifndef PLAIT_TOOLS_TEXT_H
#define PLAIT_TOOLS_TEXT_H

#include <stdio.h>

#include "sdk/base/arena.h"

/* In either case of letters. False for NULL. */
bool plait_ends_with(const char *text, const char *suffix);

/* With `with` in place of each `old`, which is not empty. */
char *plait_replace(plait_arena *arena, const char *text, const char *old, const char *with);

/* Zero is an empty one. Once it holds a word, `at` ends with a NULL that is not counted. */
typedef PLAIT_ARRAY(const char *) plait_words;

plait_status plait_add_word(plait_arena *arena, plait_words *words, const char *word);
/* Adds a copy of each word of a list with spaces between, unless it is there. */
plait_status plait_add_new_words(plait_arena *arena, plait_words *words, const char *list);
/* Adds each piece of the text that lies between any of the separators. */
plait_status plait_split(plait_arena *arena, plait_words *words, const char *text,
                         const char *separators);
/* The place of its first use, or -1. */
int32_t plait_find_word(const plait_words *words, const char *word);
char *plait_join(plait_arena *arena, const plait_words *words, const char *separator);

/* A text that is written with stdio. */
typedef struct plait_memory_stream {
    FILE *stream;
    char *text;
    size_t length;
} plait_memory_stream;

plait_status plait_stream_open(plait_memory_stream *memory);
/* Closes it, and gives what was written, unless `status` or a write has failed. */
char *plait_stream_close(plait_arena *arena, plait_memory_stream *memory, plait_status status);

#endif
