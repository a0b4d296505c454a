/* Runs one task of a plan. */
#include "plugins/conv/plan.h"

#include "plugins/conv/winograd.h"
#include "sdk/provider/nodes.h"

typedef struct {
    const plait_run *run;
    const conv_plan *plan;
    char *scratch;
    int64_t first_row[CONV_MOST_STAGES]; /* of the image in hand, through the batch */
    int64_t done[CONV_MOST_STAGES];      /* the next row of that image to compute */
    conv_span columns[CONV_MOST_STAGES], channels[CONV_MOST_STAGES];
    conv_image images[CONV_MOST_STAGES]; /* each stage's input */
    conv_image pooled;
    uintptr_t next_input;
} task;

/* The inputs under the windows of some outputs, padding aside. */
static conv_span inputs_under(const plait_window_axis *axis, conv_span outputs) {
    int64_t first = PLAIT_MIN(PLAIT_MAX(conv_origin(axis, outputs.first), 0), axis->input);
    int64_t end = conv_origin(axis, outputs.end - 1) + conv_extent(axis);
    end = conv_length(outputs) > 0 ? PLAIT_MIN(end, axis->input) : first;
    return (conv_span){first, PLAIT_MAX(end, first)};
}

static const float *input_data(const task *t, int32_t input, int64_t offset) {
    return input == CONV_NO_INPUT ? NULL : (const float *)t->run->inputs[input]->data + offset;
}

/* A stage's part for some rows, which count from the top of the image in hand. */
static conv_part part_of(const task *t, int32_t index, conv_span rows) {
    const conv_stage *stage = &t->plan->stages[index];
    conv_box box = {{t->first_row[index] + rows.first, t->first_row[index] + rows.end},
                    t->columns[index],
                    t->channels[index]};
    int64_t pixel = box.rows.first * stage->layer.x.output + box.columns.first;
    int64_t channel = box.channels.first;
    conv_part part = {
        .layer = &stage->layer,
        .in = t->images[index],
        .pooled = t->pooled,
        .box = box,
        .addend = input_data(t, stage->tail.addend, pixel * stage->tail.addend_stride + channel),
        .addend_stride = stage->tail.addend_stride,
        .gate = input_data(t, stage->tail.gate, pixel * stage->tail.gate_stride + channel),
        .gate_stride = stage->tail.gate_stride,
        .next_input = t->next_input,
        .scratch = t->scratch};
    if (stage->link) {
        part.bias = input_data(t, stage->link->bias, channel);
        part.scale = input_data(t, stage->link->scale, channel);
        part.mean = input_data(t, stage->link->mean, channel);
        part.variance = input_data(t, stage->link->variance, channel);
    }
    if (index == t->plan->n_stages - 1) {
        part.out_stride = t->plan->out_stride;
        part.out = (float *)t->run->outputs[0]->data + pixel * part.out_stride + channel;
        if (t->plan->adds) {
            part.addend = part.out;
            part.addend_stride = part.out_stride;
        }
    } else {
        part.out_stride = stage->ring.pixel_stride;
        part.out = conv_row(&t->images[index + 1], 0, rows.first, channel);
    }
    return part;
}

/* Applies what the kernel left of the tail to some of a part's pixels, counted from its first. */
static void apply_tail(const task *t, const conv_stage *stage, const conv_part *part, int64_t skip,
                       int64_t count) {
    int64_t first = part->box.rows.first * part->layer->x.output + part->box.columns.first + skip;
    if (stage->tail.tail)
        conv_apply_tail(&stage->tail, t->run->inputs, part->layer,
                        (conv_span){first, first + count}, part->box.channels,
                        part->out + skip * part->out_stride, part->out_stride, t->scratch);
}

/* ---- Rows */

/* Computes those of a stage's rows that it has not yet, after what they need of the stage before.
 */
static void produce(task *t, int32_t index, conv_span rows) {
    const conv_stage *stage = &t->plan->stages[index];
    rows.first = PLAIT_MAX(rows.first, t->done[index]);
    if (rows.first >= rows.end || conv_length(t->columns[index]) == 0)
        return;
    if (index > 0)
        produce(t, index - 1, inputs_under(&stage->layer.y, rows));
    bool is_strip = conv_length(t->columns[index]) < stage->layer.x.output;
    for (conv_span some = rows; some.first < rows.end; some.first = some.end) {
        some.end = is_strip ? some.first + 1 : rows.end; /* as conv_box asks */
        if (index < t->plan->n_stages - 1) {
            const conv_image *ring = &t->images[index + 1];
            int64_t room = ring->ring_rows - (some.first - ring->first_row) % ring->ring_rows;
            some.end = PLAIT_MIN(some.first + room, some.end);
        }
        conv_part part = part_of(t, index, some);
        stage->kernel(&part);
        apply_tail(t, stage, &part, 0, conv_length(some) * conv_length(part.box.columns));
    }
    t->done[index] = rows.end;
}

/* Empties the rings, and computes some rows of image n. */
static void run_image(task *t, int64_t n, conv_span rows) {
    int32_t last = t->plan->n_stages - 1;
    conv_span needed = rows;
    for (int32_t i = last; i >= 0; i--) {
        const plait_window_axis *y = &t->plan->stages[i].layer.y;
        t->first_row[i] = n * y->output;
        t->done[i] = 0;
        needed = inputs_under(y, needed);
        t->images[i].first_row = needed.first;
    }
    int64_t steps = plait_ceil_div(conv_length(rows), t->plan->cut.step_rows);
    for (int64_t step = 0; step < steps; step++) {
        conv_span some = conv_share(conv_length(rows), step, steps);
        produce(t, last, (conv_span){rows.first + some.first, rows.first + some.end});
    }
}

/* A ring holds rows of one image, but a lone stage can run on from one image into the next. */
static void run_rows(task *t, conv_span rows) {
    int64_t height = t->plan->n_stages > 1 ? conv_last_layer(t->plan)->y.output : rows.end;
    for (int64_t n = rows.first / height; n * height < rows.end; n++)
        run_image(t, n,
                  (conv_span){PLAIT_MAX(rows.first - n * height, 0),
                              PLAIT_MIN(rows.end - n * height, height)});
}

/* ---- Winograd's tiles */

static void run_tiles(task *t, conv_span tiles) {
    const conv_stage *stage = &t->plan->stages[0];
    const conv_layer *layer = &stage->layer;
    conv_part part = part_of(t, 0, (conv_span){0, t->plan->batch * layer->y.output});
    winograd_kernel *kernel = PLAIT_SIMD_CHOOSE(conv_winograd);
    kernel(&part, tiles);
    int64_t across = winograd_tiles_along(&layer->x);
    for (int64_t tile = tiles.first, end; tile < tiles.end; tile = end) {
        end = PLAIT_MIN(plait_round_up(tile + 1, across), tiles.end);
        winograd_patch patch = winograd_patch_of(layer, (conv_span){tile, end});
        for (int64_t row = 0; row < patch.rows; row++)
            apply_tail(t, stage, &part, patch.pixel + row * layer->x.output, patch.columns);
    }
}

/* ---- Setting out */

/* Works back from the last stage's columns and channels to every stage's, and to their inputs. */
static void set_out(task *t, conv_span columns, conv_span range) {
    const conv_plan *plan = t->plan;
    for (int32_t i = plan->n_stages - 1; i >= 0; i--) {
        const conv_stage *stage = &plan->stages[i];
        t->columns[i] = plan->cut.strip_columns ? columns : (conv_span){0, stage->layer.x.output};
        t->channels[i] = stage->takes_range ? range : (conv_span){0, stage->layer.channels};
        columns = inputs_under(&stage->layer.x, columns);
        if (i == plan->n_stages - 1)
            continue;
        conv_image *ring = &t->images[i + 1];
        *ring = stage->ring;
        ring->data = (float *)(t->scratch + stage->ring_byte);
        ring->row_stride = conv_length(t->columns[i]) * ring->pixel_stride;
        ring->first_column = t->columns[i].first;
        ring->first_channel = t->channels[i].first;
    }
    const conv_chain *chain = t->run->kernel;
    t->images[0] = plan->input;
    t->images[0].data = t->run->inputs[chain->input]->data;
    t->pooled = plan->pooled;
    if (chain->links[0].forward_input != CONV_NO_INPUT)
        t->pooled.data = t->run->inputs[chain->links[0].forward_input]->data;
}

static uintptr_t input_after(const task *t, int64_t n, int64_t column) {
    for (int32_t i = t->plan->n_stages - 1; i >= 0; i--) {
        const conv_layer *layer = &t->plan->stages[i].layer;
        column = layer->is_transposed ? column / layer->x.stride
                                      : inputs_under(&layer->x, (conv_span){0, column}).end;
    }
    const conv_image *in = &t->images[0];
    return (uintptr_t)in->data + (n * in->image_stride + column * in->pixel_stride) * sizeof(float);
}

plait_status conv_task(const plait_run *run, int64_t index, int32_t worker) {
    const conv_plan *plan = run->prepared;
    const conv_cut *cut = &plan->cut;
    const conv_layer *last = conv_last_layer(plan);
    int64_t piece = index / cut->ranges;
    int64_t channel = index % cut->ranges * cut->range_channels;
    conv_span range = {channel, PLAIT_MIN(channel + cut->range_channels, last->channels)};
    conv_span columns = {0, last->x.output};
    conv_span rows = conv_share(plan->batch * last->y.output, piece, cut->pieces);
    if (cut->strip_columns) {
        int64_t strips = plait_ceil_div(last->x.output, cut->strip_columns);
        columns.first = piece % strips * cut->strip_columns;
        columns.end = PLAIT_MIN(columns.first + cut->strip_columns, last->x.output);
        rows = (conv_span){piece / strips, piece / strips + 1};
    }
    task t = {.run = run, .plan = plan, .scratch = plait_worker_scratch(run, worker)};
    set_out(&t, columns, range);
    if (last->is_line)
        t.next_input = input_after(&t, rows.first, columns.end);
    if (last->kind == CONV_WINOGRAD)
        run_tiles(&t, conv_share(winograd_tile_count(last, plan->batch), piece, cut->pieces));
    else
        run_rows(&t, rows);
    return PLAIT_OK;
}
