/* The plugin under test: what it offers, and the two pipelines that are compared. */
#ifndef PLAIT_TOOLS_CHECK_SUBJECT_H
#define PLAIT_TOOLS_CHECK_SUBJECT_H

#include "tools/lineup.h"

typedef struct plait_offers {
    bool graph_pass, plan_pass, provider, property, operators;
    bool spoils_shapes;
} plait_offers;

typedef struct plait_signature {
    plait_text name; /* as a graph's text spells it */
    int32_t n_inputs, n_outputs;
    bool is_own; /* the subject defines it */
} plait_signature;

typedef struct plait_tested_plugin {
    const char *name;
    const char *pass; /* the word in `passes` that does its work */
    plait_offers offers;
    PLAIT_ARRAY(plait_signature) operators; /* the standard ones and its own, if not random */
    plait_config tested, reference;
    plait_lineup lineup; /* of `tested` */
} plait_tested_plugin;

/* Only a child process opens the file, and has so many seconds to. If `given` names a pipeline, the
 * plugin is tested in that; otherwise in the smallest one that gives it work. */
plait_status plait_meet_subject(plait_arena *arena, const char *path, const plait_config *given,
                                double seconds, plait_tested_plugin *subject);

#endif
