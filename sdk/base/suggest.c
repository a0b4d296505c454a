#include "sdk/base/suggest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 63, MOST_LISTED = 16 };

/* Levenshtein's, blind to case, over the start of each word. */
static int32_t edit_distance(const char *a, const char *b) {
    int32_t length = (int32_t)strnlen(b, LONGEST_WORD);
    int32_t row[LONGEST_WORD + 1];
    for (int32_t j = 0; j <= length; j++)
        row[j] = j;
    for (int32_t i = 0; a[i] && i < LONGEST_WORD; i++) {
        int32_t diagonal = row[0]++;
        for (int32_t j = 1; j <= length; j++) {
            bool same = tolower((unsigned char)a[i]) == tolower((unsigned char)b[j - 1]);
            int32_t changed = diagonal + !same;
            int32_t skipped = PLAIT_MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = PLAIT_MIN(changed, skipped);
        }
    }
    return row[length];
}

void plait_suggestion_offer(plait_suggestion *suggestion, const char *word) {
    int32_t distance = edit_distance(suggestion->typed, word);
    if (suggestion->count == 0 || distance < suggestion->distance) {
        suggestion->distance = distance;
        suggestion->nearest = (plait_text){""};
        plait_text_add(&suggestion->nearest, "%s", word);
    }
    plait_text_add(&suggestion->offered, "%s%s", suggestion->count++ ? ", " : "", word);
}

plait_text plait_suggestion_text(const plait_suggestion *suggestion) {
    plait_text out = {""};
    int32_t near = 1 + (int32_t)strlen(suggestion->typed) / 4;
    if (suggestion->count > 0 && suggestion->distance <= near)
        plait_text_add(&out, "; did you mean '%s'?", suggestion->nearest.text);
    else if (suggestion->count > 0 && suggestion->count <= MOST_LISTED)
        plait_text_add(&out, "; there %s: %s", suggestion->count > 1 ? "are" : "is",
                       suggestion->offered.text);
    return out;
}
