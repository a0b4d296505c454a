/* inih parses; the reader that feeds it counts lines, notes sections, and takes off what inih would
 * mistake: a comment after #, and the indentation of a key. An indented line that is not a key
 * stays indented, and so continues the value above it. */
#include "kernel/pipeline/settings.h"

#include <ini.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/base/error.h"

enum { LONGEST_LINE = 1 << 16, MOST_LINES = 10000 };

static const char BLANKS[] = " \t\r\n";
static const char NO_BREAK_SPACE[] = "\xC2\xA0"; /* what text pasted from a page has for a blank */

typedef struct {
    plait_arena *arena;
    settings *all;
    const char *path;
    FILE *file;
    int line;
    bool continues;
    plait_status status;
} reading;

static char *trimmed(plait_arena *arena, const char *start, const char *end) {
    while (start < end && strchr(BLANKS, *start))
        start++;
    while (start < end && strchr(BLANKS, end[-1]))
        end--;
    return plait_format(arena, "%.*s", (int)(end - start), start);
}

char *tidy_words(plait_arena *arena, const char *list) {
    static const char separators[] = " \t\r\n,\"'";
    char *tidy = PLAIT_NEW(arena, char, strlen(list) + 1);
    for (char *end = tidy; tidy && *(list += strspn(list, separators));) {
        size_t length = strcspn(list, separators);
        if (end != tidy)
            *end++ = ' ';
        end = mempcpy(end, list, length);
        list += length;
    }
    return tidy;
}

setting *settings_find(const settings *all, const char *section, const char *key) {
    for (int32_t i = 0; i < all->count; i++)
        if (all->at[i].key && strcmp(all->at[i].key, key) == 0 &&
            strcmp(all->at[i].section, section) == 0)
            return &all->at[i];
    return NULL;
}

static plait_status add_line(reading *r, const char *section, const char *key, const char *value) {
    setting line = {section, key, value, plait_format(r->arena, "%s:%d", r->path, r->line),
                    r->path};
    return section && value && line.where ? PLAIT_PUSH(r->arena, *r->all, line) : PLAIT_FAILED;
}

static plait_status tidy_line(reading *r, char *line) {
    if (r->line > MOST_LINES)
        return PLAIT_FAIL("the file is past the limit of %d lines", MOST_LINES);
    if (!strchr(line, '\n') && !feof(r->file))
        return PLAIT_FAIL("the line is not UTF-8 text, or is past the limit of %d bytes",
                          LONGEST_LINE);
    for (char *c = line; (c = strstr(c, NO_BREAK_SPACE));)
        memset(c, ' ', strlen(NO_BREAK_SPACE));
    size_t mark = r->line == 1 && strncmp(line, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    char *start = line + mark + strspn(line + mark, BLANKS);
    for (char *c = start; *c; c++)
        if ((*c == '#' || *c == ';') && (c == start || strchr(" \t],", c[-1]))) {
            *c = '\0';
            break;
        }
    r->continues = start > line + mark && *start && *start != '[' && !strchr(start, '=') &&
                   !strstr(start, ": ");
    if (!r->continues)
        memmove(line, start, strlen(start) + 1);
    const char *close = *line == '[' ? strchr(line, ']') : NULL;
    if (close && close[1 + strspn(close + 1, BLANKS)])
        return PLAIT_FAIL("only a comment may follow a section's name on its line");
    return close ? add_line(r, trimmed(r->arena, line + 1, close), NULL, "") : PLAIT_OK;
}

static char *read_line(char *line, int room, void *arg) {
    reading *r = arg;
    if (r->status != PLAIT_OK || !fgets(line, room, r->file))
        return NULL;
    r->line++;
    r->status = tidy_line(r, line);
    return r->status == PLAIT_OK ? line : NULL;
}

static char *unquoted(plait_arena *arena, const char *value) {
    size_t length = strlen(value);
    bool quoted = length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;
    return trimmed(arena, value + quoted, value + length - quoted);
}

static plait_status add_key(reading *r, const char *key, const char *value) {
    if (r->all->count == 0)
        return PLAIT_FAIL("'%s' stands before any section; put [pipeline] above it", key);
    setting *last = &r->all->at[r->all->count - 1];
    if (r->continues && last->key) {
        last->value = plait_format(r->arena, "%s%s%s", last->value, *last->value ? " " : "", value);
        return last->value ? PLAIT_OK : PLAIT_FAILED;
    }
    const setting *earlier = settings_find(r->all, last->section, key);
    if (earlier)
        return PLAIT_FAIL("'%s' is already set, at %s", key, earlier->where);
    key = plait_arena_string(r->arena, key);
    return key ? add_line(r, last->section, key, unquoted(r->arena, value)) : PLAIT_FAILED;
}

static int on_key(void *arg, const char *section, const char *key, const char *value) {
    reading *r = arg;
    r->status = add_key(r, key, value);
    return 1;
}

/* inih is linked statically, so these switches are libplait's alone. */
static void allow_long_lines(void) {
    ini_use_stack = false;
    ini_max_line = ini_initial_alloc = LONGEST_LINE;
}

plait_status settings_read(plait_arena *arena, settings *all, const char *path) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, allow_long_lines);
    reading r = {.arena = arena, .all = all, .path = path, .file = fopen(path, "re")};
    if (!r.file)
        return PLAIT_FAIL("%s: %m", path);
    int bad_line = ini_parse_stream(read_line, &r, on_key, &r);
    plait_status status = PLAIT_OK;
    if (ferror(r.file) || bad_line < 0)
        status = PLAIT_FAIL("%s: %m", path);
    else if (bad_line)
        status = PLAIT_FAIL("%s:%d: expected [SECTION] or KEY = VALUE", path, bad_line);
    else if (r.status != PLAIT_OK)
        status = PLAIT_FAIL_IN("%s:%d", path, r.line);
    fclose(r.file);
    return status;
}

plait_status settings_put(plait_arena *arena, settings *all, setting line) {
    setting *earlier = line.key ? settings_find(all, line.section, line.key) : NULL;
    if (!earlier)
        return PLAIT_PUSH(arena, *all, line);
    *earlier = line;
    return PLAIT_OK;
}

plait_status settings_override(plait_arena *arena, settings *all, const char *text) {
    const char *equals = strchr(text, '=');
    const char *dot = equals ? memrchr(text, '.', equals - text) : NULL;
    if (!dot)
        return PLAIT_FAIL("setting '%s': expected SECTION.KEY=VALUE", text);
    setting given = {trimmed(arena, text, dot), trimmed(arena, dot + 1, equals),
                     trimmed(arena, equals + 1, equals + strlen(equals)),
                     plait_format(arena, "setting '%s'", text), NULL};
    if (!given.section || !given.key || !given.value || !given.where)
        return PLAIT_FAILED;
    return settings_put(arena, all, given);
}
