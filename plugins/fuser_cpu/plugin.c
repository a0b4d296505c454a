/* The plugin's options and entry point. Its state is the text of the option `compiler`. */
#include <string.h>

#include "plugins/fuser_cpu/fuser.h"
#include "sdk/fuse/choose.h"

/* Each input is a stream through the cache, and has a buffer. */
const plait_fusion_rules cpu_rules = {.device = PLAIT_CPU, .most_inputs = 32, .knows_idioms = true};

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

static void settle(void *state) {
    code_settle();
}

/* A labelled use of the pass may name another compiler than the plugin's section does. */
static plait_status fuse_graph(const plait_pass_call *call) {
    const char *compiler = host->option(call->options, "compiler");
    const plait_attr *attrs = PLAIT_ATTRS(PLAIT_STRING("compiler", compiler));
    plait_fusion fusion = {
        .rules = &cpu_rules,
        .provider = "fuser_cpu",
        .attrs = strcmp(compiler, host->option(call->plugin, "compiler")) != 0 ? attrs : NULL,
        .max_nodes = plait_option_int(call->options, "max_nodes"),
        .fuses_rows = plait_option_bool(call->options, "rows")};
    return plait_fuse_graph(&fusion, call->graph);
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
    .source = group_source,
};

PLAIT_PLUGIN(.summary = "Fuses pointwise operators and reductions into compiled loops",
             .options = options, .pass = &pass, .provider = &provider, .settle = settle)
