/* What the stages of a bisection share. */
#ifndef PLAIT_TOOLS_BISECT_SEARCH_H
#define PLAIT_TOOLS_BISECT_SEARCH_H

#include "tools/bisect/bisect.h"

typedef struct plait_fault_search {
    const plait_bisection *asked;
    plait_finding *found;
    plait_words variables;        /* the names that gradients are taken by */
    plait_trial guilty, innocent; /* with the culprit, and with all that comes before it */
} plait_fault_search;

/* Tries something of size `n`, and says whether it goes wrong. */
typedef plait_status (*plait_probe_fn)(void *arg, int32_t n, bool *goes_wrong);

/* Halves the range until `*wrong` is one more than `right`. Both are taken on trust. The last probe
 * that goes wrong, if any does, is that of the answer. */
plait_status plait_halve_range(plait_probe_fn probe, void *arg, int32_t right, int32_t *wrong);

/* Runs a trial, and shows it as progress. */
plait_status plait_attempt(const plait_fault_search *s, const plait_subject *subject,
                           const plait_trial *trial, const char *what, plait_outcome *outcome);

/* In shrink.c: fills in the finding from `value` on. */
plait_status plait_shrink(const plait_fault_search *s);

#endif
