/* Graphs with their dtype and sizes left open, and writing a case from one. */
#ifndef PLAIT_TOOLS_CHECK_SKETCH_H
#define PLAIT_TOOLS_CHECK_SKETCH_H

#include "tools/check/case.h"
#include "tools/check/subject.h"

/* As in {"x[M,K] w[K,N]", "p = MatMul(x, w); y = Relu(p)"}. A value's name is one small letter, and
 * u, v and w are weights. T is the dtype, and any other capital is a size. The outputs are the
 * results that nothing reads. */
typedef struct plait_pattern {
    const char *inputs;
    const char *nodes;
    bool is_own; /* it is about one of the subject's operators */
} plait_pattern;

typedef PLAIT_ARRAY(plait_pattern) plait_patterns;

/* Each operator alone, and the small graphs that passes and fusers look for. */
plait_status plait_list_patterns(plait_arena *arena, const plait_tested_plugin *subject,
                                 plait_patterns *patterns);

typedef struct plait_sketch {
    const plait_pattern *pattern;
    plait_dtype dtype;
    int64_t sizes[PLAIT_LETTERS];
    uint32_t conditions;
    uint32_t dropped; /* a mask of nodes, whose readers get their first operands instead */
    uint64_t seed;
} plait_sketch;

int32_t plait_pattern_length(const plait_pattern *pattern);
plait_status plait_write_case(const plait_sketch *sketch, plait_case *test);

#endif
