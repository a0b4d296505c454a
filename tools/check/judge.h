/* Trying cases in a child process, which is replaced whenever one goes wrong. */
#ifndef PLAIT_TOOLS_CHECK_JUDGE_H
#define PLAIT_TOOLS_CHECK_JUDGE_H

#include "tools/check/case.h"
#include "tools/check/subject.h"
#include "tools/child.h"

typedef struct plait_judge {
    const plait_tested_plugin *subject;
    double timeout;   /* for one case, in seconds */
    double tolerance; /* 0 for each graph's default */
    plait_child child;
} plait_judge;

/* A crash or a hang is a ruling like any other. It fails only if no process can be started. */
plait_status plait_judge_case(plait_judge *judge, const plait_case *test, plait_ruling *ruling);
void plait_dismiss_judge(plait_judge *judge);

#endif
