/* A run in Chrome's trace format, for Perfetto or chrome://tracing. */
#ifndef PLAIT_TOOLS_SEE_TRACE_H
#define PLAIT_TOOLS_SEE_TRACE_H

#include "tools/plan.h"

/* The first row shows the segments and the next their steps. Steps that overlap in time take
 * further rows, which are not threads: any thread may work on any step. */
json_t *plait_trace_json(const plait_report *report);

#endif
