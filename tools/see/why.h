/* The story of one of a model's nodes: what each pass did to it, why those that left it alone did
 * so, and where it runs. */
#ifndef PLAIT_TOOLS_SEE_WHY_H
#define PLAIT_TOOLS_SEE_WHY_H

#include <plait/plait.h>

#include "tools/text.h"

typedef struct plait_story_line {
    const char *who;  /* a pass or a provider; or "model", or "plan" */
    const char *kind; /* one word, for programs */
    const char *what;
} plait_story_line;

/* Start with {arena}. */
typedef struct plait_story {
    plait_arena *arena;
    const char *name; /* of the node */
    PLAIT_ARRAY(plait_story_line) lines;

    const char *pass;               /* that is running */
    const char *place;              /* of the node, when it was last looked for */
    plait_words producers, readers; /* the names of its neighbours in the model */
    bool failed;
} plait_story;

/* Before the model is compiled. `name` is that of a node, or of a value that one computes. */
plait_status plait_story_begin(plait_story *story, plait_model *model, const char *name);
/* To be called with each of the model's events. */
void plait_story_follow(plait_story *story, const plait_event *event);
/* Adds where the node and its neighbours ran. */
plait_status plait_story_end(plait_story *story, const plait_report *report);

/* Whether the step does the work of the model's node of that name, or computes that value. */
bool plait_step_stands_for(const plait_step_report *step, const char *name);

#endif
