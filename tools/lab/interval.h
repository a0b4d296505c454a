/* How sure a measured ratio is. */
#ifndef PLAIT_TOOLS_LAB_INTERVAL_H
#define PLAIT_TOOLS_LAB_INTERVAL_H

#include <stdint.h>

enum { PLAIT_MOST_HEATS = 16 };

/* An estimate, and its 95% interval. */
typedef struct plait_interval {
    double ratio, low, high;
} plait_interval;

/* The median of some ratios, at least two, which were taken in heats: heat h is those from
 * `ends[h - 1]` up to `ends[h]`, and is not empty. The ratios are overwritten.
 *
 * Within a heat they are independent, but share a bias: where a model's memory happens to lie makes
 * it a little faster or slower for as long as it is loaded. So the interval is the wider of the one
 * that all the ratios give, and the one that the heats' medians give. */
plait_interval plait_median_ratio(double *ratios, const int32_t *ends, int32_t n_heats);

/* Which is faster, given A's time over B's: "same" unless all of it lies outside 0.98 to 1.02. */
const char *plait_verdict(plait_interval a_over_b);

#endif
