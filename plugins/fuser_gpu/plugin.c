/* The plugin's pass and entry point, and a provider that hands each node to its method. */
#include <string.h>

#include <plait/ext/placement.h>

#include "plugins/fuser_gpu/fuser.h"
#include "sdk/fuse/choose.h"

/* Each operand is some registers of every thread, and a hundred bytes of the kernel's argument. */
enum { MOST_INPUTS = 16 };

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "rows", "true",
                 "Fuse reductions, softmax and normalisations with their neighbours"),
    PLAIT_OPTION(INT, "max_nodes", "64", "The most nodes in a group", .min = 1, .max = 256),
    {0},
};

static plait_status start(const plait_options *chosen, void **state) {
    fuser *f = *state = host->allocate(sizeof *f);
    if (f)
        *f = (fuser){0};
    return f ? PLAIT_OK : PLAIT_FAILED;
}

static void stop(void *state) {
    plait_gpu_code_free(((fuser *)state)->code);
    host->free(state);
}

static plait_status find_gpu(fuser *f, const plait_graph *graph) {
    if (f->code)
        return PLAIT_OK;
    if (!(f->gpu = plait_gpu_of(graph)) || !(f->code = plait_gpu_code_create(f->gpu)))
        return PLAIT_FAILED;
    f->rules = (plait_fusion_rules){.device = f->gpu->device,
                                    .most_inputs = MOST_INPUTS,
                                    .most_operands = MOST_OPERANDS,
                                    .folds_any_dtype = true};
    return PLAIT_OK;
}

static plait_status fuse_graph(const plait_pass_call *call) {
    fuser *f = call->plugin;
    PLAIT_TRY(find_gpu(f, call->graph));
    plait_fusion fusion = {.rules = &f->rules,
                           .provider = "fuser_gpu",
                           .max_nodes = plait_option_int(call->options, "max_nodes"),
                           .fuses_rows = plait_option_bool(call->options, "rows"),
                           .expands_all = true};
    return plait_fuse_graph(&fusion, call->graph);
}

/* ---- Taking nodes */

/* The host works out shape arithmetic while it sizes the graph, and needs the results itself. */
static const method *method_for(const fuser *f, const plait_node *node) {
    static const method *const methods[] = {&as_loops, &as_mask, &as_moves, &as_sum_to};
    const plait_type *type = plait_output_type(node, 0);
    if (!type || (type->n_contents >= 0 && !host->node_body(node)))
        return NULL;
    for (int32_t i = 0; i < PLAIT_COUNT(methods); i++)
        if (methods[i]->takes(&f->rules, node))
            return methods[i];
    return NULL;
}

static int32_t device_for(void *state, const plait_node *node) {
    fuser *f = state;
    bool is_anothers =
        host->node_body(node) && strcmp(plait_attr_string(node, "provider"), "fuser_gpu") != 0;
    return !is_anothers && find_gpu(f, host->node_graph(node)) == PLAIT_OK && method_for(f, node)
               ? f->gpu->device
               : PLAIT_DEVICE_UNKNOWN;
}

static plait_status accept(plait_claim *claim) {
    fuser *f = claim->plugin;
    PLAIT_TRY(find_gpu(f, host->node_graph(claim->node)));
    if (!plait_gpu_may_take(f->gpu, claim->node) || !method_for(f, claim->node))
        return PLAIT_DECLINED;
    claim->device = f->gpu->device;
    claim->flags = PLAIT_KERNEL_REPLAYS;
    return PLAIT_OK;
}

/* ---- Kernels */

plait_status add_program(kernel *k, const plait_loop *loop, bool has_rows) {
    program p;
    PLAIT_TRY(
        program_compile(&k->arena, k->owner->code, loop, (kernel_use){has_rows, k->may_add}, &p));
    return PLAIT_PUSH(&k->arena, k->programs, p);
}

plait_status add_simple_program(kernel *k, plait_instr *instrs, int32_t count) {
    bool reads = instrs[0].prim == PLAIT_PRIM_INPUT;
    bool folds = false;
    for (int32_t i = 0; i < count; i++)
        folds |= plait_is_fold(instrs[i].prim);
    plait_operand operands[] = {
        {.dtype = instrs[0].dtype},
        {.dtype = instrs[count - 1].dtype, .written = true, .per_row = folds}};
    plait_loop loop = {{instrs, count}, {operands + !reads, 1 + reads}, reads};
    return add_program(k, &loop, folds);
}

static plait_status join_sources(kernel *k) {
    size_t length = 0;
    for (int32_t i = 0; i < k->programs.count; i++)
        length += strlen(k->programs.at[i].text.text);
    char *end = PLAIT_NEW(&k->arena, char, length + 1);
    if (!(k->source = end))
        return PLAIT_FAILED;
    for (int32_t i = 0; i < k->programs.count; i++)
        end = stpcpy(end, k->programs.at[i].text.text);
    return PLAIT_OK;
}

static void release(void *own) {
    plait_arena arena = ((kernel *)own)->arena;
    plait_arena_free(&arena);
}

static plait_status compile(plait_claim *claim) {
    plait_arena arena = {0};
    kernel *k = PLAIT_NEW(&arena, kernel, 1);
    if (!k)
        return PLAIT_FAILED;
    *k = (kernel){arena, claim->plugin, method_for(claim->plugin, claim->node)};
    k->may_add = host->node_phase(claim->node) == PLAIT_BACKWARD;
    plait_status status = k->how ? k->how->compile(k, claim) : PLAIT_DECLINED;
    if (status == PLAIT_OK)
        status = join_sources(k);
    if (status == PLAIT_OK)
        claim->kernel = k;
    else
        release(k);
    return status;
}

static plait_status prepare(plait_prepare *call) {
    return ((const kernel *)call->kernel)->how->prepare(call);
}

static plait_status run(const plait_run *call) {
    const kernel *k = call->kernel;
    PLAIT_ON_GPU(k->owner->gpu);
    return k->how->run(call);
}

static const char *source(void *own) {
    return ((const kernel *)own)->source;
}

static const void *extension(const char *id) {
    static const plait_placement placement = {sizeof placement, device_for};
    return strcmp(id, PLAIT_EXT_PLACEMENT) == 0 ? &placement : NULL;
}

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = fuse_graph};

static const plait_provider provider = {
    .size = sizeof provider,
    .accept = accept,
    .compile = compile,
    .prepare = prepare,
    .run = run,
    .release = release,
    .source = source,
};

PLAIT_PLUGIN(.summary = "Fuses pointwise operators and reductions into CUDA kernels, with NVRTC",
             .options = options, .start = start, .stop = stop, .pass = &pass, .provider = &provider,
             .extension = extension)
