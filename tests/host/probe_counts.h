/* What the probe's device has been asked to do, which it offers as an extension. */
#ifndef TESTS_HOST_PROBE_COUNTS_H
#define TESTS_HOST_PROBE_COUNTS_H

#define PROBE_COUNTS "probe.counts/1"

typedef struct {
    _Atomic int copies, recordings, replays;
    void (*before_copy)(void); /* may be set by the test */
} probe_counts;

#endif
