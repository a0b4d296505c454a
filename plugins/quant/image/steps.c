#include "plugins/quant/image/steps.h"

#include <string.h>

const plait_value *read_steps(const plait_claim *claim, byte_steps *steps) {
    const plait_value *value = host->graph_output(host->node_body(claim->node), 0);
    byte_step step;
    while (steps->count < MOST_STEPS && read_step(value, NULL, &(form_nodes){0}, &step)) {
        if (step.other && host->value_producer(step.other, NULL))
            read_step(value, step.other, &(form_nodes){0}, &step);
        memmove(steps->at + 1, steps->at, steps->count++ * sizeof step);
        steps->at[0] = step;
        value = step.x;
    }
    for (int32_t i = 0; i < steps->count; i++) {
        if (steps->at[i].table)
            continue;
        if (host->value_producer(steps->at[i].other, &steps->others[i]))
            return NULL;
        claim->inputs[steps->others[i]]->flags |= PLAIT_PORT_STRIDED;
    }
    return value;
}

void apply_steps(const byte_steps *steps, int64_t rows, int64_t columns, byte_tile from,
                 const byte_tile *others, byte_tile to) {
    const byte_kernels *kernels = PLAIT_SIMD_CHOOSE(image_byte_kernels);
    for (int32_t i = 0; i < steps->count; i++, from = to) {
        const byte_step *step = &steps->at[i];
        /* Rows that follow each other without a gap are one long row. */
        bool joins = to.row_stride == columns && from.row_stride == columns * from.column_stride &&
                     (step->table || others[i].row_stride == columns * others[i].column_stride);
        int64_t height = joins ? 1 : rows, width = joins ? rows * columns : columns;
        if (step->table)
            kernels->look_up(step->table, height, width, from, to);
        else
            kernels->blend(&step->blend, height, width, from, others[i], to);
    }
}
