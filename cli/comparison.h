/* What `ab` and `tune` share: a workload from the command line, and a race's findings in words. */
#ifndef PLAIT_CLI_COMPARISON_H
#define PLAIT_CLI_COMPARISON_H

#include "cli/command.h"
#include "tools/lab/race.h"

/* The arguments must outlive it. */
plait_workload workload_from(const arguments *args);

/* A change of results comes first, then the verdicts, the sides, and the steps that differ. */
void print_race(const plait_race *race, const json_t *findings);

#endif
