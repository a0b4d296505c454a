/* Testing a plugin against the reference: finding what it claims, trying that under many
 * conditions, and shrinking what goes wrong. */
#ifndef PLAIT_TOOLS_CHECK_CHECK_H
#define PLAIT_TOOLS_CHECK_CHECK_H

#include "sdk/base/dtype.h"
#include "tools/check/judge.h"
#include "tools/check/sketch.h"

typedef struct plait_defect {
    plait_case test;
    plait_ruling ruling;
} plait_defect;

/* Of the cases that ran, and in which the plugin had a part. */
typedef struct plait_coverage {
    int64_t cases, add_requests, empty;
    int64_t by_condition[PLAIT_CONDITIONS];
    int64_t by_dtype[PLAIT_DTYPE_LIMIT];
    plait_words kernels, rewrites, operators;
    plait_text warning; /* the first */
} plait_coverage;

typedef struct plait_check {
    plait_arena *arena;
    plait_judge judge;
    uint64_t seed;
    int64_t most_cases;
    double seconds; /* after which no further case is drawn */

    int32_t n_offered, n_claimed;
    plait_coverage coverage;
    PLAIT_ARRAY(plait_defect) defects;
} plait_check;

/* A defect is no failure: both succeed unless the check itself cannot go on. */
plait_status plait_check_plugin(plait_check *check);
plait_status plait_check_case(plait_check *check, const plait_case *test);

/* Makes the sketch smaller for as long as the same kind of fault shows, and keeps `defect` true. */
plait_status plait_shrink_sketch(plait_judge *judge, plait_sketch *sketch, plait_defect *defect);

#endif
