#include "plugins/fuser_gpu/launch.h"

#include <string.h>

#include "sdk/base/tensor.h"

plait_status program_compile(plait_arena *arena, plait_gpu_code *code, const plait_loop *loop,
                             bool has_rows, program *p) {
    PLAIT_SCOPED_ARENA(scratch);
    PLAIT_TRY(emit_kernel(arena, loop, has_rows, &p->text));
    const char *source = emit_source(&scratch, &p->text);
    return source ? plait_gpu_compile(code, source, ENTRY, &p->function) : PLAIT_FAILED;
}

void domain_set_tensor(domain *d, int32_t k, const plait_tensor *tensor) {
    plait_tensor spread = plait_broadcast(tensor, d->rank, d->dims);
    d->element_bytes[k] = (int64_t)plait_dtype_bytes(tensor->dtype);
    for (int32_t axis = 0; axis < d->rank; axis++)
        d->strides[k][axis] = spread.strides[axis] * d->element_bytes[k];
}

plait_status launch_prepare(const program *p, domain *d, launch *l) {
    d->lanes = p->text.lanes;
    d->n_operands = p->text.n_operands;
    map_domain(d, &l->m, l->operands);
    if (p->text.constants.count > 0)
        memcpy(l->bytes + sizeof(mapping) + d->n_operands * sizeof(operand), p->text.constants.at,
               p->text.constants.count * sizeof(uint64_t));
    return l->m.row_blocks.size * l->m.parts <= INT32_MAX
               ? PLAIT_OK
               : PLAIT_FAIL("it has more elements than a GPU's grid can cover");
}

size_t launch_scratch_bytes(const program *p, const launch *l) {
    return l->m.parts > 1 ? p->text.n_folds * l->m.parts * l->m.rows * sizeof *l->m.totals : 0;
}

/* The driver has copied the argument by the time that this returns. */
static plait_status queue(const program *p, launch *l, int64_t stage, int64_t parts,
                          CUstream stream) {
    l->m.stage = stage;
    return CU(cuLaunchKernel, p->function, l->m.row_blocks.size * parts, 1, 1, THREADS, 1, 1, 0,
              stream, (void *[]){l}, NULL);
}

plait_status launch_run(const program *p, launch *l, void *scratch, CUstream stream) {
    if (l->m.rows == 0 || l->m.parts == 0)
        return PLAIT_OK;
    if (l->m.parts == 1)
        return queue(p, l, ALL_STAGES, 1, stream);
    l->m.totals = scratch;
    for (int32_t stage = 0; stage < p->text.n_stages; stage++)
        PLAIT_TRY(queue(p, l, stage, l->m.parts, stream));
    return queue(p, l, p->text.n_stages, p->text.writes_packs ? l->m.parts : 1, stream);
}
