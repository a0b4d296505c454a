#include "tools/check/case.h"

#include <stdarg.h>
#include <stdio.h>

const char *plait_condition_name(plait_condition condition) {
    static const char *const names[PLAIT_CONDITIONS] = {
        "nan",         "strided",  "threads",   "callers",   "no-pass", "declining",
        "differences", "symbolic", "constants", "broadcast", "summed",  "gradient"};
    return names[condition];
}

void plait_rule(plait_ruling *ruling, plait_defect_kind fault, const char *format, ...) {
    if (ruling->fault)
        return;
    ruling->fault = fault;
    va_list values;
    va_start(values, format);
    vsnprintf(ruling->detail, sizeof ruling->detail, format, values);
    va_end(values);
}
