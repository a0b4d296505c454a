/* A graph for Graphviz. Each group, and each branch of an If, is a box round its nodes. */
#ifndef PLAIT_TOOLS_SEE_DOT_H
#define PLAIT_TOOLS_SEE_DOT_H

#include "tools/text.h"

/* NULL on failure. */
char *plait_graph_dot(plait_arena *arena, plait_graph *graph);

#endif
