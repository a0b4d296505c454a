/* What this machine can do at best, measured now, in about half a second. */
#ifndef PLAIT_TOOLS_PEAK_H
#define PLAIT_TOOLS_PEAK_H

#include <plait/base.h>

typedef struct plait_peak {
    double flops_per_second; /* float32 multiply-adds in registers, at two operations each */
    double bytes_per_second; /* read from a buffer that no cache holds */
} plait_peak;

plait_status plait_measure_peak(int32_t threads, plait_peak *peak);

#endif
