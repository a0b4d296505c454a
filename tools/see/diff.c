/* Nearly every line of a graph defines a name, and so is unique. The longest run of unique lines
 * that keep their order anchors the diff, which takes n log n however much has changed. */
#include "tools/see/diff.h"

#include <string.h>

#include "sdk/base/map.h"

enum { CONTEXT = 2, NONE = -1 };

typedef struct {
    plait_arena *arena;
    plait_words old, new;
    int32_t *partner; /* for each old line: the new one that it stays as, or NONE */
} matching;

/* Where a line stands on each side, and how often. */
typedef struct {
    int32_t count[2], place[2];
} sightings;

static plait_status sight(matching *m, plait_map *lines, const plait_words *text, int32_t side) {
    for (int32_t i = 0; i < text->count; i++) {
        void **slot = plait_map_slot(m->arena, lines, text->at[i], strlen(text->at[i]));
        if (!slot || (!*slot && !(*slot = PLAIT_NEW(m->arena, sightings, 1))))
            return PLAIT_FAILED;
        sightings *seen = *slot;
        seen->count[side]++;
        seen->place[side] = i;
    }
    return PLAIT_OK;
}

/* By patience sorting. `tops[n]` ends the best run of n + 1 lines so far. */
static plait_status match_unique_lines(matching *m) {
    plait_map lines = {0};
    PLAIT_TRY(sight(m, &lines, &m->old, 0));
    PLAIT_TRY(sight(m, &lines, &m->new, 1));
    int32_t count = m->old.count, longest = 0;
    int32_t *twin = PLAIT_NEW(m->arena, int32_t, 3 * (size_t)count);
    if (!twin)
        return PLAIT_FAILED;
    int32_t *tops = twin + count, *previous = tops + count;
    for (int32_t i = 0; i < count; i++) {
        const sightings *seen = plait_map_get(&lines, m->old.at[i], strlen(m->old.at[i]));
        m->partner[i] = NONE;
        if (seen->count[0] != 1 || seen->count[1] != 1)
            continue;
        twin[i] = seen->place[1];
        int32_t low = 0;
        for (int32_t high = longest; low < high;) {
            int32_t middle = (low + high) / 2;
            if (twin[tops[middle]] < twin[i])
                low = middle + 1;
            else
                high = middle;
        }
        previous[i] = low > 0 ? tops[low - 1] : NONE;
        tops[low] = i;
        longest = PLAIT_MAX(longest, low + 1);
    }
    for (int32_t i = longest > 0 ? tops[longest - 1] : NONE; i != NONE; i = previous[i])
        m->partner[i] = twin[i];
    return PLAIT_OK;
}

/* Between two anchors, the lines that are the same from either end stay too. */
static void match_neighbours(matching *m) {
    for (int32_t i = 0, j = 0; i < m->old.count; i++, j++) {
        int32_t anchor = i;
        while (anchor < m->old.count && m->partner[anchor] == NONE)
            anchor++;
        int32_t new_anchor = anchor < m->old.count ? m->partner[anchor] : m->new.count;
        int32_t end = anchor, new_end = new_anchor;
        while (i < end && j < new_end && strcmp(m->old.at[i], m->new.at[j]) == 0)
            m->partner[i++] = j++;
        while (i < end && j < new_end && strcmp(m->old.at[end - 1], m->new.at[new_end - 1]) == 0)
            m->partner[--end] = --new_end;
        i = anchor;
        j = new_anchor;
    }
}

typedef struct {
    char sign;
    const char *text;
    int32_t old, new; /* how many lines of each side come before it */
} diff_line;

typedef PLAIT_ARRAY(diff_line) diff_lines;

static plait_status list_lines(const matching *m, diff_lines *lines) {
    for (int32_t i = 0, j = 0; i < m->old.count || j < m->new.count;) {
        diff_line line = {.old = i, .new = j};
        line.sign = i == m->old.count       ? '+'
                    : m->partner[i] == NONE ? '-'
                    : m->partner[i] == j    ? ' '
                                            : '+';
        line.text = line.sign == '+' ? m->new.at[j] : m->old.at[i];
        i += line.sign != '+';
        j += line.sign != '-';
        PLAIT_TRY(PLAIT_PUSH(m->arena, *lines, line));
    }
    return PLAIT_OK;
}

static void print_hunk(FILE *out, const diff_line *first, const diff_line *last) {
    fprintf(out, "@@ -%d,%d +%d,%d @@\n", first->old + 1,
            last->old + (last->sign != '+') - first->old, first->new + 1,
            last->new + (last->sign != '-') - first->new);
    for (const diff_line *line = first; line <= last; line++)
        fprintf(out, "%c%s\n", line->sign, line->text);
}

static void print_hunks(FILE *out, const diff_lines *lines) {
    for (int32_t first = 0; first < lines->count; first++) {
        if (lines->at[first].sign == ' ')
            continue;
        int32_t last = first;
        for (int32_t i = first; i < lines->count && i <= last + 2 * CONTEXT + 1; i++)
            last = lines->at[i].sign == ' ' ? last : i;
        print_hunk(out, &lines->at[PLAIT_MAX(first - CONTEXT, 0)],
                   &lines->at[PLAIT_MIN(last + CONTEXT, lines->count - 1)]);
        first = last;
    }
}

static plait_status write_diff(FILE *out, const char *before, const char *after) {
    PLAIT_SCOPED_ARENA(arena);
    matching m = {&arena};
    diff_lines lines = {0};
    PLAIT_TRY(plait_split(&arena, &m.old, before, "\n"));
    PLAIT_TRY(plait_split(&arena, &m.new, after, "\n"));
    if (!(m.partner = PLAIT_NEW(&arena, int32_t, m.old.count)))
        return PLAIT_FAILED;
    PLAIT_TRY(match_unique_lines(&m));
    match_neighbours(&m);
    PLAIT_TRY(list_lines(&m, &lines));
    print_hunks(out, &lines);
    return PLAIT_OK;
}

char *plait_diff(plait_arena *arena, const char *before, const char *after) {
    plait_memory_stream out;
    if (plait_stream_open(&out) != PLAIT_OK)
        return NULL;
    return plait_stream_close(arena, &out, write_diff(out.stream, before, after));
}
