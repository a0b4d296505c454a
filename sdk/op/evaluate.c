/* Each instruction has a register that holds a tile of wide elements. */
#include "sdk/op/evaluate.h"

#include <string.h>

#include "sdk/op/wide.h"

enum { TILE = 512, TASK_ELEMENTS = 16 * TILE };

typedef struct {
    const plait_expr *expr;
    const plait_run *run;
} evaluation;

size_t plait_evaluation_bytes(const plait_expr *expr) {
    return sizeof(plait_wide) * TILE * expr->count;
}

static void execute(const plait_run *run, const plait_instr *instrs, int32_t position,
                    plait_wide (*registers)[TILE], int64_t first, int64_t count) {
    const plait_instr *instr = &instrs[position];
    const int32_t *args = instr->args;
    plait_wide *out = registers[position];
    switch (instr->prim) {
    case PLAIT_PRIM_INPUT: {
        const plait_tensor *output = run->outputs[0];
        plait_tensor input = plait_broadcast(run->inputs[instr->bits], output->rank, output->dims);
        plait_wide_read(out, &input, first, count);
        break;
    }
    case PLAIT_PRIM_CONST: {
        plait_wide element;
        memcpy(&element, &instr->bits, sizeof element);
        plait_wide_load(out, instr->dtype, &element, 0, count);
        break;
    }
    case PLAIT_PRIM_CAST:
        memcpy(out, registers[args[0]], count * sizeof *out);
        plait_wide_cast(instr->dtype, instrs[args[0]].dtype, out, count);
        break;
    case PLAIT_PRIM_SELECT:
        for (int64_t k = 0; k < count; k++)
            out[k] = registers[registers[args[0]][k].i ? args[1] : args[2]][k];
        break;
    default:
        plait_wide_apply(instr->prim, instrs[args[0]].dtype, out, registers[args[0]],
                         args[1] < 0 ? NULL : registers[args[1]], count);
        plait_wide_round(instr->dtype, out, count);
    }
}

static void evaluate_part(void *arg, int64_t index, int32_t worker) {
    const evaluation *job = arg;
    const plait_run *run = job->run;
    plait_wide(*registers)[TILE] =
        (void *)((char *)run->worker_scratch + worker * run->worker_bytes);
    int64_t end = PLAIT_MIN((index + 1) * TASK_ELEMENTS, plait_tensor_count(run->outputs[0]));
    for (int64_t first = index * TASK_ELEMENTS; first < end; first += TILE) {
        int64_t count = PLAIT_MIN(TILE, end - first);
        for (int32_t position = 0; position < job->expr->count; position++)
            execute(run, job->expr->instrs, position, registers, first, count);
        plait_wide_write(run->outputs[0], first, registers[job->expr->count - 1], count);
    }
}

void plait_evaluate(const plait_expr *expr, const plait_run *run) {
    host->parallel_for(plait_ceil_div(plait_tensor_count(run->outputs[0]), TASK_ELEMENTS),
                       evaluate_part, &(evaluation){expr, run});
}
