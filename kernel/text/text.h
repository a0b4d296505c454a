/* The graph as text: see docs/graph-text.md. Printing is plait_graph_print. */
#ifndef KERNEL_TEXT_H
#define KERNEL_TEXT_H

#include "kernel/graph/graph.h"

/* Fills an empty graph. An error names the line. */
plait_status graph_parse(plait_graph *graph, const char *text);

#endif
