#include "kernel/text/text.h"
plait_status graph_parse(plait_graph *graph, const char *text) { return PLAIT_FAIL("not yet"); }
char *plait_graph_print(plait_graph *graph, uint32_t flags) { plait_set_error("not yet"); return NULL; }
