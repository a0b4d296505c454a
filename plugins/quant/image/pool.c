/* The providers of MaxPool on bytes, and of the mean of each channel of a quantised image. Either
 * is alone in its group, so the image is input 0. */
#include "plugins/quant/image/forms.h"
#include "plugins/quant/image/image.h"

enum { MEAN_CHANNELS = 64 }; /* in one task */

typedef struct {
    plait_kernel_base base;
    const plait_node *node;
    plait_grid grid;
} pool;

static void declare_input(plait_claim *claim) {
    claim->inputs[0]->flags |= PLAIT_PORT_STRIDED;
    claim->inputs[0]->order = plait_channels_last(plait_input_type(claim->node, 0)->rank);
}

static plait_status prepare_input(plait_prepare *call) {
    const plait_tensor *input = call->inputs[0];
    pooled_image *image = call->prepared;
    *image = (pooled_image){.strides = plait_image_strides_of(input, input->rank),
                            .flip = flip_of(input->dtype)};
    bool lies_apart = input->dims[1] > 1 && input->strides[1] != 1;
    return lies_apart && plait_tensor_count(input) > 0 ? PLAIT_DECLINED : PLAIT_OK;
}

static pooled_image image_at(const plait_run *run, int64_t index) {
    pooled_image image = *(const pooled_image *)run->prepared;
    image.data = (uint8_t *)run->inputs[0]->data + index * image.strides.image;
    return image;
}

/* ---- MaxPool */

static bool accepts_maximum(const plait_claim *claim) {
    return is_image_group(claim->node, IMAGE_MAXIMUM);
}

static plait_status compile_maximum(plait_claim *claim) {
    pool *p = claim->kernel;
    p->node = host->graph_first(host->node_body(claim->node));
    declare_input(claim);
    claim->outputs[0]->flags |= PLAIT_PORT_STRIDED | PLAIT_PORT_SPACED;
    claim->outputs[0]->order = claim->inputs[0]->order;
    return is_byte_pool(p->node) ? PLAIT_OK : PLAIT_DECLINED;
}

static plait_status prepare_maximum(plait_prepare *call) {
    const pool *p = call->kernel;
    pooled_image *image = call->prepared;
    PLAIT_TRY(prepare_input(call));
    image_axes_of(p->node, call->inputs[0], NULL, &image->y, &image->x);
    image_keep_channels_last(call->outputs[0]);
    call->n_tasks = call->inputs[0]->dims[0] * image->y.output;
    return PLAIT_OK;
}

static plait_status maximum_task(const plait_run *run, int64_t index, int32_t worker) {
    const plait_tensor *output = run->outputs[0];
    int64_t rows = ((const pooled_image *)run->prepared)->y.output;
    pooled_image image = image_at(run, index / rows);
    plait_image_strides s = plait_image_strides_of(output, output->rank);
    byte_tile to = {(uint8_t *)output->data + index / rows * s.image + index % rows * s.row,
                    s.pixel, 1};
    PLAIT_SIMD_CHOOSE(image_byte_kernels)->pool_row(&image, index % rows, output->dims[1], to);
    return PLAIT_OK;
}

const plait_kind image_maxima = {
    .kernel_bytes = sizeof(pool),
    .prepared_bytes = sizeof(pooled_image),
    .accepts = accepts_maximum,
    .compile = compile_maximum,
    .prepare = prepare_maximum,
    .task = maximum_task,
};

/* ---- Means */

static bool accepts_mean(const plait_claim *claim) {
    return is_image_group(claim->node, IMAGE_MEAN);
}

static plait_status compile_mean(plait_claim *claim) {
    pool *p = claim->kernel;
    declare_input(claim);
    return read_mean(host->graph_output(host->node_body(claim->node), 0), &(form_nodes){0},
                     &p->grid)
               ? PLAIT_OK
               : PLAIT_DECLINED;
}

static plait_status prepare_mean(plait_prepare *call) {
    const plait_tensor *input = call->inputs[0];
    pooled_image *image = call->prepared;
    PLAIT_TRY(prepare_input(call));
    image->y.input = input->rank == 4 ? input->dims[2] : 1;
    image->x.input = input->dims[input->rank - 1];
    if (image->x.input == 0 || image->strides.row == image->x.input * image->strides.pixel) {
        image->x.input *= image->y.input;
        image->y.input = 1;
    }
    call->n_tasks = input->dims[0] * plait_ceil_div(input->dims[1], MEAN_CHANNELS);
    return PLAIT_OK;
}

static plait_status mean_task(const plait_run *run, int64_t index, int32_t worker) {
    const pool *p = run->kernel;
    int64_t count = run->inputs[0]->dims[1], blocks = plait_ceil_div(count, MEAN_CHANNELS);
    int64_t first = index % blocks * MEAN_CHANNELS, totals[MEAN_CHANNELS] = {0};
    span channels = {first, PLAIT_MIN(first + MEAN_CHANNELS, count)};
    pooled_image image = image_at(run, index / blocks);
    PLAIT_SIMD_CHOOSE(image_byte_kernels)->total(&image, channels, totals);
    int64_t pixels = image.y.input * image.x.input;
    int64_t zeros = pixels * (p->grid.zero_point + image.flip);
    float *means = (float *)run->outputs[0]->data + index / blocks * count + first;
    for (int64_t i = 0; i < span_length(channels); i++)
        means[i] = (float)((double)(totals[i] - zeros) * p->grid.scale / (double)pixels);
    return PLAIT_OK;
}

const plait_kind image_means = {
    .kernel_bytes = sizeof(pool),
    .prepared_bytes = sizeof(pooled_image),
    .accepts = accepts_mean,
    .compile = compile_mean,
    .prepare = prepare_mean,
    .task = mean_task,
};
