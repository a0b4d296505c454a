/* Compiles a group: each of its loops becomes a program, or with folds two. */
#include <stdlib.h>

#include "plugins/fuser_cpu/compilers.h"
#include "plugins/fuser_cpu/fuser.h"

plait_status accept_group(plait_claim *claim) {
    return host->node_body(claim->node) ? PLAIT_OK : PLAIT_DECLINED;
}

static plait_status join_sources(fused_kernel *kernel) {
    size_t length;
    FILE *out = open_memstream(&kernel->source, &length);
    if (!out)
        return PLAIT_FAIL("out of memory");
    for (int32_t i = 0; i < kernel->fused.loops.count; i++)
        for (int32_t across = 0; across < 2 && kernel->compiled[i].code[across]; across++)
            fprintf(out, "/* Loop %d%s */\n%s", i, across ? ", for rows that are interleaved" : "",
                    code_source(kernel->compiled[i].code[across]));
    return close_text(out);
}

static plait_status compile_loops(fused_kernel *kernel, plait_node *group, const char *compiler) {
    PLAIT_TRY(plait_fused_build(&kernel->arena, &cpu_rules, group, &kernel->fused));
    kernel->compiled = PLAIT_NEW(&kernel->arena, compiled_loop, kernel->fused.loops.count);
    if (!kernel->compiled)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < kernel->fused.loops.count; i++) {
        const plait_loop *loop = &kernel->fused.loops.at[i].loop;
        compiled_loop *compiled = &kernel->compiled[i];
        for (int32_t across = 0; across <= compiled->programs[0].folds; across++) {
            plait_program *program = &compiled->programs[across];
            PLAIT_TRY(plait_program_build(&kernel->arena, loop, across, program));
            PLAIT_TRY(code_acquire(program, compiler, &compiled->code[across]));
        }
        if (kernel->fused.folds.domain && !compiled->programs[0].folds)
            return PLAIT_DECLINED;
    }
    return join_sources(kernel);
}

plait_status compile_group(plait_claim *claim) {
    plait_arena arena = {0};
    fused_kernel *kernel = PLAIT_NEW(&arena, fused_kernel, 1);
    if (!kernel)
        return PLAIT_FAILED;
    kernel->arena = arena;
    const plait_attr *compiler = plait_attr_of(claim->node, "compiler");
    bool is_named = compiler && compiler->kind == PLAIT_ATTR_STRING;
    plait_status status = compile_loops(
        kernel, claim->node, is_named ? compiler->data : host->option(claim->plugin, "compiler"));
    if (status != PLAIT_OK) {
        release_group(kernel);
        return status;
    }
    plait_fused_describe_ports(&kernel->fused, claim);
    claim->kernel = kernel;
    claim->prepared_bytes = prepared_bytes(kernel);
    return PLAIT_OK;
}

void release_group(void *kernel) {
    const fused_kernel *own = kernel;
    for (int32_t i = 0; own->compiled && i < own->fused.loops.count; i++)
        for (int32_t across = 0; across < 2; across++)
            code_release(own->compiled[i].code[across]);
    free(own->source);
    plait_arena arena = own->arena;
    plait_arena_free(&arena);
}

const char *group_source(void *kernel) {
    return ((const fused_kernel *)kernel)->source;
}
