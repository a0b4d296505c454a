#include "sdk/base/plugin.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_BYTES = 4096 };

const plait_host *host;

void plait_copy_sized(void *ours, size_t bytes, const void *theirs) {
    memset(ours, 0, bytes);
    if (theirs)
        memcpy(ours, theirs, PLAIT_MIN(*(const uint32_t *)theirs, bytes));
    *(uint32_t *)ours = bytes;
}

void plait_set_error(const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    host->fail(message);
}

void plait_prefix_error(const char *format, ...) {
    char context[MESSAGE_BYTES / 8];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    plait_set_error("%s: %s", context, host->last_error());
}

void plait_text_add(plait_text *text, const char *format, ...) {
    size_t used = strlen(text->text);
    va_list args;
    va_start(args, format);
    vsnprintf(text->text + used, sizeof text->text - used, format, args);
    va_end(args);
}

bool plait_option_bool(const plait_options *options, const char *key) {
    return strcmp(host->option(options, key), "true") == 0;
}

int64_t plait_option_int(const plait_options *options, const char *key) {
    return strtoll(host->option(options, key), NULL, 10);
}

bool plait_next_word(const char **list, plait_text *word) {
    if (!*list)
        return false;
    const char *start = *list + strspn(*list, " ");
    size_t length = strcspn(start, " ");
    snprintf(word->text, sizeof word->text, "%.*s", (int)length, start);
    *list = start + length;
    return length > 0;
}

bool plait_has_word(const char *list, const char *word) {
    for (plait_text next; plait_next_word(&list, &next);)
        if (strcmp(next.text, word) == 0)
            return true;
    return false;
}
