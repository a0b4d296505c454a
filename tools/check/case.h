/* One test of a plugin, and what came of it. Neither holds a pointer, so both pass between
 * processes as they are. */
#ifndef PLAIT_TOOLS_CHECK_CASE_H
#define PLAIT_TOOLS_CHECK_CASE_H

#include "sdk/base/map.h"
#include "sdk/base/plugin.h"

/* A set of these is a mask. Those before PLAIT_SYMBOLIC say how a graph is run, and the others how
 * it is written. */
typedef enum plait_condition {
    PLAIT_SPECIAL,     /* NaNs, infinities and negative zeros among the inputs */
    PLAIT_STRIDED,     /* inputs are not row-major */
    PLAIT_THREADS,     /* a run has several */
    PLAIT_CALLERS,     /* several threads run the model at once */
    PLAIT_NO_PASS,     /* the plugin's pass is left out, so its kernels meet single nodes */
    PLAIT_DECLINING,   /* every rewrite that the plugin announces is declined */
    PLAIT_DIFFERENCES, /* an output dx is held against finite differences by the input x */
    PLAIT_SYMBOLIC,    /* sizes are names, and change from run to run */
    PLAIT_CONSTANTS,   /* weights are constants, not inputs */
    PLAIT_BROADCAST,   /* the input b lacks an axis, or has one of size 1 */
    PLAIT_SUMMED,      /* two copies of the graph are added, which makes an add request */
    PLAIT_GRADIENT,    /* the gradients by the inputs are further outputs */
    PLAIT_CONDITIONS
} plait_condition;

const char *plait_condition_name(plait_condition condition);

static inline bool plait_holds(uint32_t conditions, plait_condition condition) {
    return conditions >> condition & 1;
}

enum { PLAIT_LETTERS = 26 };

typedef struct plait_case {
    char graph[8192];
    int64_t sizes[PLAIT_LETTERS]; /* of the symbols A to Z, or -1 */
    uint32_t conditions;
    uint64_t seed; /* of its inputs */
    bool is_offer; /* only to learn whether the plugin claims any of it: nothing is run */
} plait_case;

typedef enum plait_defect_kind {
    PLAIT_NO_FAULT,
    PLAIT_WRONG_RESULT,
    PLAIT_WRONG_GRADIENT,
    PLAIT_STRAY_WRITE,
    PLAIT_BROKEN_PROMISE,
    PLAIT_FAILURE,
    PLAIT_CRASH,
    PLAIT_HANG
} plait_defect_kind;

typedef struct plait_ruling {
    plait_defect_kind fault;
    bool is_void;    /* the reference refuses the graph or its inputs, for the reason in `detail` */
    bool is_claimed; /* the plugin had a part in it */
    bool was_added;  /* one of its kernels got an add request */
    plait_text kernels, rewrites; /* operators that it accepted, and rewrites that it announced */
    plait_text warning;
    char detail[1024];
} plait_ruling;

/* Keeps the first fault. */
void plait_rule(plait_ruling *ruling, plait_defect_kind fault, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The next of a sequence of random numbers, below `limit`. */
static inline int64_t plait_draw(uint64_t *state, int64_t limit) {
    ++*state;
    return (int64_t)(plait_hash(state, sizeof *state, 0) >> 1) % limit;
}

#endif
