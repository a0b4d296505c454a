#include "tools/lab/interval.h"

#include <math.h>

#include "tools/timing.h"

/* With fewer samples, even their whole range holds the median less than 95 times in 100. */
enum { FEWEST_RANKED = 6 };
/* With fewer heats, Student's interval is too wide to be of use, and their range stands in. */
enum { FEWEST_HEATS = 4 };

#define NORMAL_QUANTILE 1.96
#define NEGLIGIBLE 0.02

typedef struct {
    double low, high;
} range;

/* Student's 95% interval for the mean of from 2 to PLAIT_MOST_HEATS samples. */
static range around_mean(const double *samples, int32_t count) {
    static const double quantiles[PLAIT_MOST_HEATS - 1] = {
        12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14, 2.13};
    if (count < 2 || count > PLAIT_MOST_HEATS)
        return (range){-INFINITY, INFINITY};
    double mean = 0;
    double squares = 0;
    for (int32_t i = 0; i < count; i++)
        mean += samples[i] / count;
    for (int32_t i = 0; i < count; i++)
        squares += (samples[i] - mean) * (samples[i] - mean);
    double half = quantiles[count - 2] * sqrt(squares / (count - 1) / count);
    return (range){mean - half, mean + half};
}

/* By ranks, which assume nothing of the noise: how many lie below the median is binomial. */
static range around_median(const double *sorted, int32_t count) {
    if (count < FEWEST_RANKED)
        return around_mean(sorted, count);
    int32_t outside = (int32_t)((count - 1 - NORMAL_QUANTILE * sqrt(count)) / 2);
    return (range){sorted[outside], sorted[count - 1 - outside]};
}

static range across_heats(double *logs, const int32_t *ends, int32_t n_heats) {
    double medians[PLAIT_MOST_HEATS] = {0};
    range all = {INFINITY, -INFINITY};
    for (int32_t h = 0, begin = 0; h < n_heats; begin = ends[h++]) {
        medians[h] = plait_quantile(logs + begin, ends[h] - begin, 0.5);
        all = (range){fmin(all.low, medians[h]), fmax(all.high, medians[h])};
    }
    return n_heats < FEWEST_HEATS ? all : around_mean(medians, n_heats);
}

plait_interval plait_median_ratio(double *ratios, const int32_t *ends, int32_t n_heats) {
    int32_t count = ends[n_heats - 1];
    for (int32_t i = 0; i < count; i++)
        ratios[i] = log(ratios[i]);
    range heats = across_heats(ratios, ends, n_heats);
    double median = plait_quantile(ratios, count, 0.5);
    range pooled = around_median(ratios, count);
    return (plait_interval){exp(median), exp(fmin(median, fmin(pooled.low, heats.low))),
                            exp(fmax(median, fmax(pooled.high, heats.high)))};
}

const char *plait_verdict(plait_interval a_over_b) {
    return a_over_b.low > 1 + NEGLIGIBLE ? "b" : a_over_b.high < 1 - NEGLIGIBLE ? "a" : "same";
}
