/* The graph as text: see docs/graph-text.md. Printing is plait_graph_print. */
#ifndef KERNEL_TEXT_H
#define KERNEL_TEXT_H

#include "kernel/graph/graph.h"

/* The words that stand before a type, by number. NULL for the usual case, which needs none. */
extern const char *const kind_words[5];
extern const char *const storage_words[4];

/* Fills an empty graph. An error names the line. */
plait_status graph_parse(plait_graph *graph, const char *text);

#endif
