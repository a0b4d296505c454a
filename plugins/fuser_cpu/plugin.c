/* The plugin's options and entry point. Its state is the text of the option `compiler`. */
#include "plugins/fuser_cpu/fuser.h"

static const plait_option options[] = {
    PLAIT_OPTION(
        CHOICE, "compiler", "auto",
        "tcc: built in. cc: the system's, as CC names it. auto: tcc at first, and cc in the "
        "background for kernels that turn out hot",
        .choices = "auto tcc cc"),
    PLAIT_OPTION(BOOL, "rows", "true",
                 "Fuse reductions, softmax and normalisations with their neighbours"),
    PLAIT_OPTION(INT, "max_nodes", "64", "The most nodes in a group", .min = 1, .max = 256),
    {0},
};

static plait_status start(const plait_options *chosen, void **state) {
    *state = (void *)host->option(chosen, "compiler");
    return PLAIT_OK;
}

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = fuse_graph};

static const plait_provider provider = {
    .size = sizeof provider,
    .accept = accept_group,
    .compile = compile_group,
    .prepare = prepare_group,
    .run = run_group,
    .task = run_task,
    .release = release_group,
};

PLAIT_PLUGIN(.summary = "Fuses pointwise operators and reductions into compiled loops",
             .options = options, .start = start, .pass = &pass, .provider = &provider)
