/* Guessing what a mistyped word was meant to be. */
#ifndef PLAIT_SDK_SUGGEST_H
#define PLAIT_SDK_SUGGEST_H

#include "sdk/base/plugin.h"

/* Start with {.typed = word}, and offer each word that would have been right. */
typedef struct plait_suggestion {
    const char *typed;
    plait_text nearest, offered;
    int32_t distance, count;
} plait_suggestion;

void plait_suggestion_offer(plait_suggestion *suggestion, const char *word);
/* The end of a message: "; did you mean 'x'?" if one is near, else "; there are: x, y", else "". */
plait_text plait_suggestion_text(const plait_suggestion *suggestion);

#endif
