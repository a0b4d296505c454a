#include "tools/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool plait_ends_with(const char *text, const char *suffix) {
    size_t length = text ? strlen(text) : 0;
    return text && length >= strlen(suffix) &&
           strcasecmp(text + length - strlen(suffix), suffix) == 0;
}

char *plait_replace(plait_arena *arena, const char *text, const char *old, const char *with) {
    const char *done = "";
    for (const char *found; done && (found = strstr(text, old)); text = found + strlen(old))
        done = plait_format(arena, "%s%.*s%s", done, (int)(found - text), text, with);
    return done ? plait_format(arena, "%s%s", done, text) : NULL;
}

plait_status plait_add_word(plait_arena *arena, plait_words *words, const char *word) {
    PLAIT_TRY(word ? PLAIT_PUSH(arena, *words, word) : PLAIT_FAILED);
    PLAIT_TRY(PLAIT_PUSH(arena, *words, NULL));
    words->count--;
    return PLAIT_OK;
}

plait_status plait_add_new_words(plait_arena *arena, plait_words *words, const char *list) {
    for (plait_text word; plait_next_word(&list, &word);)
        if (plait_find_word(words, word.text) < 0)
            PLAIT_TRY(plait_add_word(arena, words, plait_arena_string(arena, word.text)));
    return PLAIT_OK;
}

plait_status plait_split(plait_arena *arena, plait_words *words, const char *text,
                         const char *separators) {
    char *copy = text ? plait_arena_string(arena, text) : NULL;
    if (!copy)
        return PLAIT_FAILED;
    for (const char *piece; (piece = strsep(&copy, separators));)
        if (*piece)
            PLAIT_TRY(plait_add_word(arena, words, piece));
    return PLAIT_OK;
}

int32_t plait_find_word(const plait_words *words, const char *word) {
    for (int32_t i = 0; i < words->count; i++)
        if (strcmp(words->at[i], word) == 0)
            return i;
    return -1;
}

char *plait_join(plait_arena *arena, const plait_words *words, const char *separator) {
    size_t bytes = 1;
    for (int32_t i = 0; i < words->count; i++)
        bytes += strlen(words->at[i]) + strlen(separator);
    char *text = PLAIT_NEW(arena, char, bytes), *end = text;
    for (int32_t i = 0; text && i < words->count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), words->at[i]);
    return text;
}

plait_status plait_stream_open(plait_memory_stream *memory) {
    *memory = (plait_memory_stream){0};
    memory->stream = open_memstream(&memory->text, &memory->length);
    return memory->stream ? PLAIT_OK : PLAIT_FAIL("%m");
}

char *plait_stream_close(plait_arena *arena, plait_memory_stream *memory, plait_status status) {
    if (ferror(memory->stream) | fclose(memory->stream))
        status = PLAIT_FAIL("%m");
    char *kept = status == PLAIT_OK ? plait_arena_string(arena, memory->text) : NULL;
    free(memory->text);
    return kept;
}
