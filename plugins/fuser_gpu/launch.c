#include "plugins/fuser_gpu/launch.h"

#include <string.h>

#include "sdk/base/tensor.h"

static plait_status compile(const program *p, bool is_huge, CUfunction *function) {
    PLAIT_SCOPED_ARENA(scratch);
    const char *source = emit_source(&scratch, &p->text, is_huge);
    return source ? plait_gpu_compile(p->code, source, ENTRY, function) : PLAIT_FAILED;
}

plait_status program_compile(plait_arena *arena, plait_gpu_code *code, const plait_loop *loop,
                             kernel_use use, program *p) {
    p->code = code;
    PLAIT_TRY(emit_kernel(arena, loop, use, &p->text));
    return compile(p, false, &p->function);
}

void domain_set_tensor(domain *d, int32_t k, const plait_tensor *tensor) {
    plait_tensor spread = plait_broadcast(tensor, d->rank, d->dims);
    d->element_bytes[k] = (int64_t)plait_dtype_bytes(tensor->dtype);
    memcpy(d->strides[k], spread.strides, sizeof spread.strides);
}

plait_status check_grid(int64_t blocks) {
    return blocks <= INT32_MAX ? PLAIT_OK
                               : PLAIT_FAIL("it has more elements than a GPU's grid can cover");
}

static bool has_whole_words(const mapping *m, const operand *o, int32_t lanes) {
    for (int axis = 1; axis < m->n_axes; axis++)
        if (o->strides[axis] % lanes != 0)
            return false;
    return o->strides[0] == 1;
}

plait_status launch_prepare(const program *p, domain *d, launch *l) {
    d->lanes = p->text.lanes;
    d->n_operands = p->text.n_operands;
    map_domain(d, &l->m, l->operands);
    PLAIT_TRY(check_grid(l->m.row_blocks.size * l->m.parts));
    for (int32_t k = 0; k < d->n_operands; k++)
        l->word_bytes[k] =
            has_whole_words(&l->m, &l->operands[k], d->lanes) ? d->lanes * d->element_bytes[k] : 0;
    if (p->text.constants.count > 0)
        memcpy(l->bytes + sizeof(mapping) + d->n_operands * sizeof(operand), p->text.constants.at,
               p->text.constants.count * sizeof(uint64_t));
    l->function = p->function;
    return domain_is_huge(d) ? compile(p, true, &l->function) : PLAIT_OK;
}

size_t launch_scratch_bytes(const program *p, const launch *l) {
    return l->m.parts > 1 ? p->text.n_folds * l->m.parts * l->m.rows * sizeof *l->m.totals : 0;
}

/* The driver has copied the argument by the time that this returns. */
static plait_status queue(launch *l, int64_t stage, int64_t parts, CUstream stream) {
    l->m.stage = stage;
    return CU(cuLaunchKernel, l->function, l->m.row_blocks.size * parts, 1, 1, THREADS, 1, 1, 0,
              stream, (void *[]){l}, NULL);
}

plait_status launch_run(const program *p, launch *l, void *scratch, CUstream stream) {
    if (l->m.rows == 0 || l->m.parts == 0)
        return PLAIT_OK;
    for (int32_t k = 0; k < p->text.n_operands; k++)
        l->operands[k].is_wide =
            l->word_bytes[k] && (uintptr_t)l->operands[k].data % l->word_bytes[k] == 0;
    if (l->m.parts == 1)
        return queue(l, ALL_STAGES, 1, stream);
    l->m.totals = scratch;
    for (int32_t stage = 0; stage < p->text.n_stages; stage++)
        PLAIT_TRY(queue(l, stage, l->m.parts, stream));
    return queue(l, p->text.n_stages, p->text.writes_packs ? l->m.parts : 1, stream);
}
