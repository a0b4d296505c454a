/* Seconds since some fixed moment. */
#ifndef PLAIT_SDK_CLOCK_H
#define PLAIT_SDK_CLOCK_H

double plait_seconds(void);
/* Several times cheaper, and good to about 10 ms. */
double plait_coarse_seconds(void);

#endif
