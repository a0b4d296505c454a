#include "kernel/base/error.h"

#include <stdio.h>

static _Thread_local char last_error[ERROR_BYTES];

plait_status error_set(const char *message) {
    if (message != last_error)
        snprintf(last_error, sizeof last_error, "%s", message);
    return PLAIT_FAILED;
}

void error_save(char copy[ERROR_BYTES]) {
    snprintf(copy, ERROR_BYTES, "%s", last_error);
}

const char *plait_last_error(void) {
    return last_error;
}
