/* The provider of a ConvInteger and its tail. That is either a scaling and steps on its bytes, or
 * any other pointwise nodes, as an epilogue. */
#include "plugins/quant/image/cut.h"
#include "plugins/quant/image/image.h"
#include "plugins/quant/image/steps.h"
#include "plugins/quant/image/weights.h"
#include "sdk/loop/epilogue.h"
#include "sdk/provider/nodes.h"

enum { X, W, X_ZERO_POINT };
enum { MOST_OPERANDS = 8, NO_INPUT = -1, FEW_CHANNELS = 4 };

typedef struct {
    plait_kernel_base base;
    plait_node *node;
    int32_t image, zero_point; /* which inputs of the group they are */
    packed_weights weights;

    bool scales;
    scaling scaling;
    byte_steps steps;
    plait_epilogue epilogue;
    /* Which input each step or each operand of the epilogue reads, or NO_INPUT. */
    int32_t operands[MOST_OPERANDS];
    int32_t n_operands;
} convolution;

typedef struct {
    image_layer layer;
    layer_cut cut;
    plait_image_strides output, operands[MOST_OPERANDS];
    bool rows_join; /* a box's pixels lie evenly in the output and in each operand */
} plan;

/* ---- Compiling */

static double channel_number(const plait_tensor *constant, int64_t channel, double otherwise) {
    return constant ? plait_load_double(constant->dtype, constant->data,
                                        channel % plait_tensor_count(constant))
                    : otherwise;
}

static plait_status compile_scaling(convolution *c, const scaling_form *form) {
    int64_t channels = plait_input_type(form->convolution, W)->dims[0];
    plait_arena *arena = &c->base.arena;
    c->scaling = (scaling){.bias = PLAIT_NEW(arena, int32_t, channels + SCALING_SLACK),
                           .scale = PLAIT_NEW(arena, float, channels + SCALING_SLACK),
                           .offset = PLAIT_NEW(arena, float, channels + SCALING_SLACK),
                           .to = form->to};
    if (!c->scaling.bias || !c->scaling.scale || !c->scaling.offset)
        return PLAIT_FAILED;
    for (int64_t i = 0; i < channels; i++) {
        c->scaling.bias[i] = (int32_t)channel_number(form->bias, i, 0);
        c->scaling.scale[i] = (float)(channel_number(form->scale, i, 1) / form->divisor);
        c->scaling.offset[i] = (float)(channel_number(form->offset, i, 0) / form->divisor);
    }
    c->node = form->convolution;
    c->scales = true;
    c->n_operands = c->steps.count;
    for (int32_t i = 0; i < c->steps.count; i++)
        c->operands[i] = c->steps.at[i].table ? NO_INPUT : c->steps.others[i];
    return PLAIT_OK;
}

static plait_status compile_epilogue(convolution *c, const plait_claim *claim, plait_graph *body) {
    PLAIT_ARRAY(plait_node *) tail = {0};
    PLAIT_EACH_NODE (node, body) {
        if (!c->node && is_byte_convolution(node))
            c->node = node;
        else
            PLAIT_TRY(PLAIT_PUSH(&c->base.arena, tail, node));
    }
    plait_value *result = host->graph_output(body, 0);
    if (!c->node)
        return PLAIT_DECLINED;
    PLAIT_TRY(
        plait_epilogue_compile(&c->base.arena, tail.at, tail.count, &result, 1, &c->epilogue));
    if (c->epilogue.n_read > MOST_OPERANDS)
        return PLAIT_DECLINED;
    c->n_operands = c->epilogue.n_read;
    for (int32_t i = 0; i < c->n_operands; i++) {
        if (host->value_producer(c->epilogue.operands[i], &c->operands[i]))
            c->operands[i] = NO_INPUT;
        else
            claim->inputs[c->operands[i]]->flags |= PLAIT_PORT_STRIDED;
    }
    return PLAIT_OK;
}

static plait_status declare_ports(convolution *c, const plait_claim *claim) {
    const plait_value *zero_point = host->node_input(c->node, X_ZERO_POINT);
    const plait_type *weight = plait_input_type(c->node, W);
    int32_t weight_input;
    c->zero_point = NO_INPUT;
    if (host->value_producer(host->node_input(c->node, X), &c->image) ||
        host->value_producer(host->node_input(c->node, W), &weight_input) ||
        (zero_point && host->value_producer(zero_point, &c->zero_point)))
        return PLAIT_DECLINED;
    if (host->value_use_count(host->node_input(c->node, W)) == 1)
        claim->inputs[weight_input]->flags |= PLAIT_PORT_UNREAD | PLAIT_PORT_STRIDED;
    claim->inputs[c->image]->flags |= PLAIT_PORT_STRIDED;
    if (c->weights.groups * c->weights.group_inputs > FEW_CHANNELS)
        claim->inputs[c->image]->order = plait_channels_last(weight->rank);
    claim->outputs[0]->flags |= PLAIT_PORT_STRIDED | PLAIT_PORT_SPACED;
    claim->outputs[0]->order = plait_channels_last(weight->rank);
    return PLAIT_OK;
}

static bool accepts(const plait_claim *claim) {
    return is_image_group(claim->node, IMAGE_CONVOLUTION);
}

static plait_status compile(plait_claim *claim) {
    convolution *c = claim->kernel;
    scaling_form form;
    if (read_scaling(read_steps(claim, &c->steps), &(form_nodes){0}, &form))
        PLAIT_TRY(compile_scaling(c, &form));
    else
        PLAIT_TRY(compile_epilogue(c, claim, host->node_body(claim->node)));
    PLAIT_TRY(image_pack_weights(c->node, &c->weights));
    return declare_ports(c, claim);
}

/* ---- Preparing */

/* The step from a pixel to the next, also where a row has only one. */
static bool lies_evenly(plait_image_strides *s, const image_layer *layer) {
    if (layer->x.output == 1)
        s->pixel = s->row;
    return layer->y.output == 1 || s->row == layer->x.output * s->pixel;
}

static plait_status prepare(plait_prepare *call) {
    const convolution *c = call->kernel;
    plan *p = call->prepared;
    const plait_tensor *input = call->inputs[c->image];
    const plait_type *weight = plait_input_type(c->node, W);
    plait_tensor weight_shape = plait_tensor_make(weight->dtype, weight->rank, weight->dims, NULL);
    p->layer = (image_layer){.weights = c->weights,
                             .input = plait_image_strides_of(input, input->rank),
                             .flip = flip_of(input->dtype)};
    image_axes_of(c->node, input, &weight_shape, &p->layer.y, &p->layer.x);
    p->cut = image_cut(&p->layer, input->dims[0], call->threads);

    image_keep_channels_last(call->outputs[0]);
    p->output = plait_image_strides_of(call->outputs[0], input->rank);
    p->rows_join = lies_evenly(&p->output, &p->layer) && p->cut.columns.pieces == 1;
    for (int32_t i = 0; i < c->n_operands; i++)
        if (c->operands[i] != NO_INPUT) {
            p->operands[i] = plait_image_strides_of(call->inputs[c->operands[i]], input->rank);
            p->rows_join &= lies_evenly(&p->operands[i], &p->layer);
        }
    call->n_tasks = p->cut.n_tasks;
    call->worker_bytes = c->epilogue.scratch_bytes + p->cut.scratch_bytes;
    return PLAIT_OK;
}

/* ---- Running */

typedef struct {
    image_box box; /* first, so that emit finds the rest */
    const plait_run *run;
    int64_t image;
    void *epilogue_scratch;
} job;

/* Pixels that lie evenly, from one row and column on. */
typedef struct {
    int64_t row, column, count;
    span channels;
    const int32_t *sums;
    int64_t stride;
} block;

static byte_tile tile_at(const job *j, const block *b, const plait_tensor *tensor,
                         plait_image_strides s) {
    int64_t offset =
        j->image * s.image + b->row * s.row + b->column * s.pixel + b->channels.first * s.channel;
    return (byte_tile){(uint8_t *)plait_element(tensor, offset), s.pixel, s.channel};
}

static void finish_bytes(const job *j, const block *b) {
    const convolution *c = j->run->kernel;
    const plan *p = j->run->prepared;
    byte_tile to = tile_at(j, b, j->run->outputs[0], p->output), others[MOST_STEPS];
    to.column_stride = 1;
    PLAIT_SIMD_CHOOSE(image_byte_kernels)
        ->scale(&c->scaling, b->count, b->channels, b->sums, b->stride, to);
    for (int32_t i = 0; i < c->n_operands; i++)
        if (c->operands[i] != NO_INPUT)
            others[i] = tile_at(j, b, j->run->inputs[c->operands[i]], p->operands[i]);
    apply_steps(&c->steps, b->count, span_length(b->channels), to, others, to);
}

static void finish_by_epilogue(const job *j, const block *b) {
    const convolution *c = j->run->kernel;
    const plan *p = j->run->prepared;
    plait_tile tiles[MOST_OPERANDS + 1];
    for (int32_t i = 0; i <= c->n_operands; i++) {
        byte_tile t = {(uint8_t *)b->sums, b->stride, 1};
        if (i == c->n_operands)
            t = tile_at(j, b, j->run->outputs[0], p->output);
        else if (c->operands[i] != NO_INPUT)
            t = tile_at(j, b, j->run->inputs[c->operands[i]], p->operands[i]);
        tiles[i] = (plait_tile){t.data, t.row_stride, t.column_stride, PLAIT_WRITE};
    }
    plait_epilogue_apply(&c->epilogue, b->count, span_length(b->channels), tiles,
                         j->epilogue_scratch);
}

static void emit(const image_box *box, span pixels, span channels, const int32_t *sums,
                 int64_t stride) {
    const job *j = (const job *)box;
    const convolution *c = j->run->kernel;
    const plan *p = j->run->prepared;
    int64_t width = span_length(box->columns);
    for (int64_t pixel = pixels.first, end; pixel < pixels.end; pixel = end) {
        end = p->rows_join ? pixels.end : PLAIT_MIN(plait_round_up(pixel + 1, width), pixels.end);
        block b = {.row = box->rows.first + pixel / width,
                   .column = box->columns.first + pixel % width,
                   .count = end - pixel,
                   .channels = channels,
                   .sums = sums + (pixel - pixels.first) * stride,
                   .stride = stride};
        (c->scales ? finish_bytes : finish_by_epilogue)(j, &b);
    }
}

static plait_status task(const plait_run *run, int64_t index, int32_t worker) {
    const convolution *c = run->kernel;
    const plan *p = run->prepared;
    char *scratch = plait_worker_scratch(run, worker);
    job j = {
        .box = {.layer = &p->layer, .scratch = scratch + c->epilogue.scratch_bytes, .emit = emit},
        .run = run,
        .epilogue_scratch = scratch};
    j.image = image_find_box(&p->cut, index, &j.box);
    j.box.input = (uint8_t *)run->inputs[c->image]->data + j.image * p->layer.input.image;
    j.box.zero_point =
        p->layer.flip ^
        (c->zero_point == NO_INPUT ? 0 : *(uint8_t *)run->inputs[c->zero_point]->data);
    p->cut.kernel->run(&j.box);
    return PLAIT_OK;
}

const plait_kind image_convolutions = {
    .kernel_bytes = sizeof(convolution),
    .prepared_bytes = sizeof(plan),
    .accepts = accepts,
    .compile = compile,
    .prepare = prepare,
    .task = task,
};
