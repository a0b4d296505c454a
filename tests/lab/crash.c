/* A test plugin that does not come back: as a pass from one rewrite, and as a kernel from a run. */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/lab/fault.h"

static plait_status crash(plait_node *node, const plait_options *options) {
    const char *how = host->option(options, "how");
    while (strcmp(how, "hang") == 0)
        pause();
    if (strcmp(how, "exit") == 0)
        _exit(0);
    if (strcmp(how, "signal") == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        signal(SIGSEGV, SIG_DFL); /* past a sanitiser's handler */
        raise(SIGSEGV);
    }
    return PLAIT_FAIL("it was told to fail");
}

static plait_status run_on_graph(const plait_pass_call *call) {
    return strike_in_graph(call, crash);
}

static plait_status run(const plait_run *call) {
    return crash(NULL, call->kernel);
}

static const plait_option options[] = {
    VICTIM_OPTIONS,
    PLAIT_OPTION(CHOICE, "how", "signal", "How it ends", .choices = "signal hang exit fail"),
    {0},
};
static const plait_pass pass = {sizeof pass, .run_on_graph = run_on_graph};
static const plait_provider provider = {sizeof provider, .accept = accept_victim, .run = run};

PLAIT_PLUGIN(.summary = "For tests: crashes, hangs or fails", .options = options,
             .start = keep_options, .pass = &pass, .provider = &provider)
