/* What must change in a model's file for it to hold a table of new weights. */
#ifndef PLAIT_ONNX_CHANGES_H
#define PLAIT_ONNX_CHANGES_H

#include "plugins/onnx/writer.h"

typedef struct replacement {
    const plait_new_weight *weight;
    int32_t places; /* the initializers and nodes that define its name in the file */
    bool is_added;  /* as an initializer, since it has no place or an Identity had it */
    /* Of a weight with no place: its uses in the graph, and those found in the file. */
    int32_t uses, uses_found;
} replacement;

typedef struct changes {
    PLAIT_ARRAY(replacement) replacements;
    plait_map by_name; /* the same */
    plait_map nodes;   /* the graph's, by their first output's name */
    plait_map types;   /* of its values and of the new weights, by name */
    bool is_surveyed;  /* the file has been gone through once, so `places` are final */
    bool resizes;      /* some weight gets another shape */
} changes;

plait_status list_changes(plait_arena *arena, plait_graph *graph, const plait_new_weight *weights,
                          changes *c);
/* The file defines this name here. NULL if it is to stay as it is. */
replacement *claim(changes *c, span name);
void end_survey(changes *c);
/* Exporters merge weights that are equal, and training parts them again. This is the name of the
 * weight, which the file lacks, that the graph's node now reads at that input; or NULL. */
const char *parted_input(changes *c, const plait_node *node, int32_t index);
/* Fails unless each new weight has gone to the one place where it belongs. */
plait_status check_changes(const changes *c);

#endif
