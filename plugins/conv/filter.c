/* Runs plait.ConvWeightGradient: chooses a method and a cut, and adds up the pieces.
 *
 * A task has a piece of the positions, and ranges of the outputs and of the columns. Ranges repeat
 * the packing of the other operand. Pieces repeat nothing, but each needs weights of its own. */
#include "plugins/conv/filter.h"

#include <string.h>

#include "plugins/conv/kinds.h"
#include "plugins/conv/operator.h"
#include "plugins/conv/tail.h"
#include "plugins/conv/weights.h"
#include "plugins/conv/winograd.h"
#include "sdk/op/tasks.h"
#include "sdk/provider/nodes.h"

enum { DY, X, W };

enum {
    THIN_CHANNELS = 8,          /* with fewer, a tap would leave most of a panel empty */
    CHUNK_PIXELS = 128,         /* enough to hide the store of each tile of sums */
    CHUNK_TILES = 32,           /* the same, and their transform */
    BLOCK_FLOATS = 48 << 10,    /* packed inputs stay in the second-level cache */
    DEPTHWISE_FLOATS = 8 << 10, /* in a chunk, which is how far ahead operands are fetched */
    POINTER_FLOATS = sizeof(uintptr_t) / sizeof(float),
    SUM_FLOATS = 16 << 10, /* in a task that adds up pieces */
    MOST_THREAD_TASKS = 2,
    SHARING_CYCLES = 5000
};
#define PACK_CYCLES 0.4  /* for one float */
#define STORE_CYCLES 0.5 /* for one weight */

typedef struct {
    plait_kernel_base base;
    conv_kind kind;
    bool fits_winograd;
} kernel;

typedef struct {
    int64_t pieces, output_ranges, column_ranges;
    int64_t range_outputs, range_columns;
} cut;

typedef struct {
    filter_plan plan;
    cut cut;
    conv_image x; /* without its data */
    int64_t dy_stride;
    int64_t weights, piece_floats; /* a later piece has room for the weights and the biases */
} prepared;

/* ---- Compiling */

static bool accepts(const plait_claim *claim) {
    const plait_node *node = claim->node;
    conv_kind kind;
    return plait_is_op(node, "plait.ConvWeightGradient") &&
           conv_is_image(plait_input_type(node, DY)) && conv_is_image(plait_input_type(node, X)) &&
           conv_kind_of(claim->plugin, node, plait_input_type(node, W), &kind);
}

static plait_status compile(plait_claim *claim) {
    const plait_type *weights = plait_input_type(claim->node, W);
    kernel *k = claim->kernel;
    k->fits_winograd = conv_fits_winograd(claim->plugin, claim->node, weights);
    conv_kind_of(claim->plugin, claim->node, weights, &k->kind);
    for (int32_t i = DY; i <= W; i++) {
        claim->inputs[i]->flags |= PLAIT_PORT_STRIDED | (i == W ? PLAIT_PORT_UNREAD : 0);
        claim->inputs[i]->order = i == W ? PLAIT_ROW_MAJOR : plait_channels_last(weights->rank);
    }
    for (int32_t i = 0; i < host->node_output_count(claim->node); i++)
        claim->outputs[i]->flags |= PLAIT_PORT_CAN_ADD;
    return PLAIT_OK;
}

/* ---- Planning */

static filter_plan plan_for(const conv_layer *layer, int64_t batch, filter_method method) {
    filter_plan plan = {.layer = *layer,
                        .method = method,
                        .positions = batch * layer->y.output * layer->x.output,
                        .points = layer->y.kernel * layer->x.kernel,
                        .columns = layer->in_channels / layer->groups,
                        .depth = CHUNK_PIXELS};
    if (method == FILTER_PATCHES) {
        plan.columns *= plan.points;
        plan.points = 1;
    } else if (method == FILTER_WINOGRAD) {
        plan.positions = winograd_tile_count(layer, batch);
        plan.points = WINOGRAD_POINTS;
        plan.depth = CHUNK_TILES;
    } else if (method == FILTER_DEPTHWISE) {
        plan.depth = plait_ceil_div(DEPTHWISE_FLOATS, layer->channels);
        plan.depth = PLAIT_MIN(plait_round_up(plan.depth, FILTER_NEIGHBOURS), CHUNK_PIXELS);
        return plan;
    }
    int64_t narrowest = method == FILTER_PATCHES ? plan.columns : PLAIT_LINE_FLOATS;
    int64_t room = BLOCK_FLOATS / (narrowest * plan.points);
    plan.depth = PLAIT_MIN(plan.depth, PLAIT_MAX(room, CHUNK_TILES));
    return plan;
}

/* Roughly what one task takes. */
static double task_cycles(const filter_plan *plan, const cut *c) {
    int64_t each = plait_ceil_div(plan->positions, c->pieces);
    int64_t groups = plait_ceil_div(c->range_outputs, plan->layer.channels / plan->layer.groups);
    double outputs = (double)c->range_outputs, columns = (double)c->range_columns;
    double points = (double)plan->points, inputs = columns * (double)groups;
    if (plan->method == FILTER_DEPTHWISE)
        return (double)each * outputs * (2 * points * CONV_PRODUCT_CYCLES + 2 * PACK_CYCLES);
    double packed = inputs * points + outputs * (plan->method == FILTER_WINOGRAD ? points : 1);
    double stored = (double)plait_ceil_div(each, plan->depth) * outputs * columns * points;
    return (double)each *
               (outputs * columns * points * CONV_PRODUCT_CYCLES + packed * PACK_CYCLES) +
           stored * STORE_CYCLES;
}

static cut cut_into(const filter_plan *plan, int64_t pieces, int64_t outputs, int64_t columns) {
    int64_t channels = plan->layer.channels;
    cut c = {.pieces = PLAIT_MAX(PLAIT_MIN(pieces, plan->positions), 1),
             .range_outputs = plait_round_up(plait_ceil_div(channels, outputs), PLAIT_LINE_FLOATS),
             .range_columns =
                 plait_round_up(plait_ceil_div(plan->columns, columns), PLAIT_LINE_FLOATS)};
    c.range_outputs = PLAIT_MIN(c.range_outputs, channels);
    if (plan->method == FILTER_PATCHES || c.range_columns > plan->columns)
        c.range_columns = plan->columns;
    c.output_ranges = plait_ceil_div(channels, c.range_outputs);
    c.column_ranges = plait_ceil_div(plan->columns, c.range_columns);
    return c;
}

static int64_t task_count(const cut *c) {
    return c->pieces * c->output_ranges * c->column_ranges;
}

static double time_of(const prepared *p, const filter_plan *plan, const cut *c, int32_t threads) {
    double rounds = (double)plait_ceil_div(task_count(c), threads) + 0.03;
    double summed = (double)(c->pieces - 1) * (double)p->weights * 2 * STORE_CYCLES / threads;
    return rounds * task_cycles(plan, c) + summed +
           SHARING_CYCLES * ((task_count(c) > 1) + (c->pieces > 1));
}

/* Takes the plan, with its best cut, if that is faster than `best`. */
static void consider(prepared *p, filter_plan plan, int32_t threads, double *best) {
    int64_t most = threads > 1 ? MOST_THREAD_TASKS * threads : 1;
    for (int64_t tasks = 1; tasks <= most; tasks = PLAIT_MAX(2 * tasks, threads))
        for (int64_t pieces = 1; pieces <= tasks; pieces++)
            for (int64_t outputs = tasks / pieces; outputs > 0 && tasks % pieces == 0; outputs--) {
                if (tasks / pieces % outputs != 0)
                    continue;
                cut c = cut_into(&plan, pieces, outputs, tasks / pieces / outputs);
                double time = time_of(p, &plan, &c, threads);
                if (time < *best) {
                    *best = time;
                    p->plan = plan;
                    p->cut = c;
                }
            }
}

static void choose_plan(prepared *p, const kernel *k, const conv_layer *layer, int64_t batch,
                        int32_t threads) {
    bool is_thin = layer->in_channels / layer->groups < THIN_CHANNELS;
    filter_method method = k->kind == CONV_DEPTHWISE ? FILTER_DEPTHWISE
                           : is_thin                 ? FILTER_PATCHES
                                                     : FILTER_TAPS;
    double best = __builtin_inf();
    consider(p, plan_for(layer, batch, method), threads, &best);
    if (k->fits_winograd && !is_thin)
        consider(p, plan_for(layer, batch, FILTER_WINOGRAD), threads, &best);
}

/* A line between two points' matrices puts them in different cache sets. */
static void lay_out_operands(filter_plan *plan, const cut *c, int64_t lanes) {
    int64_t panel = plait_panel_columns();
    int64_t piece = PLAIT_MAX(plait_ceil_div(plan->positions, c->pieces), 1);
    plan->depth = plait_even_part(piece, plan->depth,
                                  plan->method == FILTER_DEPTHWISE ? FILTER_NEIGHBOURS : 1);
    plan->gradients.point_stride =
        plait_round_up(plan->depth * lanes, PLAIT_LINE_FLOATS) + PLAIT_LINE_FLOATS;
    plan->gradients.vector_stride =
        plan->gradients.point_stride * (plan->method == FILTER_WINOGRAD ? plan->points : 1);
    bool is_patches = plan->method == FILTER_PATCHES;
    plan->inputs.position_stride =
        is_patches ? plait_round_up(plan->columns, lanes) + lanes : panel;
    plan->inputs.point_stride = plan->depth * plan->inputs.position_stride + PLAIT_LINE_FLOATS;
    plan->inputs.panel_stride = is_patches ? panel : plan->points * plan->inputs.point_stride;
    int64_t fitting = PLAIT_MAX(BLOCK_FLOATS / plan->inputs.panel_stride, 1) * panel;
    plan->block_columns =
        is_patches ? plan->columns : plait_even_part(c->range_columns, fitting, panel);
}

static void lay_out_scratch(filter_plan *plan, const cut *c, int64_t lanes) {
    int64_t vectors = plait_ceil_div(c->range_outputs, lanes), panel = plait_panel_columns();
    int64_t gradients = vectors * plan->gradients.vector_stride;
    int64_t inputs = plan->method == FILTER_PATCHES
                         ? plan->inputs.point_stride
                         : plan->block_columns / panel * plan->inputs.panel_stride;
    int64_t sums = plan->points * PLAIT_TILE_ROWS * panel;
    if (plan->method == FILTER_DEPTHWISE) {
        gradients = inputs = 0;
        sums = vectors * plan->points * lanes;
    }
    int64_t zeros = PLAIT_MAX(plan->layer.in_channels, plan->layer.channels);
    int64_t table = filter_taps(plan) * plan->depth * POINTER_FLOATS;
    plan->inputs_at = gradients;
    plan->sums_at = plan->inputs_at + plait_round_up(inputs, PLAIT_LINE_FLOATS);
    plan->zeros_at = plan->sums_at + plait_round_up(sums, PLAIT_LINE_FLOATS);
    plan->table_at = plan->zeros_at + plait_round_up(zeros, PLAIT_LINE_FLOATS);
    plan->scratch_floats = plan->table_at + table;
}

static plait_status prepare(plait_prepare *call) {
    const kernel *k = call->kernel;
    const plait_tensor *dy = call->inputs[DY], *x = call->inputs[X];
    conv_layer layer = conv_layer_of(call->node, k->kind, x, plait_input_type(call->node, W));
    prepared *p = call->prepared;
    p->weights = plait_tensor_count(call->outputs[0]);
    p->piece_floats = plait_round_up(p->weights + layer.channels, PLAIT_LINE_FLOATS);
    p->x = conv_image_of(x);
    choose_plan(p, k, &layer, x->dims[0], call->threads);
    bool reads_x =
        p->x.channel_stride == 1 || p->plan.method == FILTER_PATCHES || plait_tensor_count(x) == 0;
    bool reads_dy =
        conv_pixel_stride(plait_image_strides_of(dy, dy->rank), &layer, x->dims[0], &p->dy_stride);
    if (p->plan.positions > 0 && !(reads_x && reads_dy)) {
        call->refused_input = reads_x ? DY : X;
        return PLAIT_DECLINED;
    }
    int64_t lanes = *PLAIT_SIMD_CHOOSE(conv_lanes);
    lay_out_operands(&p->plan, &p->cut, lanes);
    lay_out_scratch(&p->plan, &p->cut, lanes);
    call->worker_bytes = p->plan.scratch_floats * sizeof(float);
    call->scratch_bytes = (p->cut.pieces - 1) * p->piece_floats * sizeof(float);
    call->n_tasks = p->cut.pieces == 1 && p->plan.positions > 0 ? task_count(&p->cut) : 0;
    return PLAIT_OK;
}

/* ---- Running */

static conv_span range_of(int64_t index, int64_t length, int64_t whole) {
    return (conv_span){index * length, PLAIT_MIN((index + 1) * length, whole)};
}

static plait_status task(const plait_run *run, int64_t index, int32_t worker) {
    const prepared *p = run->prepared;
    const cut *c = &p->cut;
    int64_t piece = index / c->column_ranges / c->output_ranges;
    filter_part part = {
        .plan = &p->plan,
        .x = p->x,
        .dy = run->inputs[DY]->data,
        .dy_stride = p->dy_stride,
        .positions = conv_share(p->plan.positions, piece, c->pieces),
        .outputs = range_of(index / c->column_ranges % c->output_ranges, c->range_outputs,
                            p->plan.layer.channels),
        .columns = range_of(index % c->column_ranges, c->range_columns, p->plan.columns),
        .dw = piece ? (float *)run->scratch + (piece - 1) * p->piece_floats : run->outputs[0]->data,
        .adds_dw = piece == 0 && run->requests[0] == PLAIT_ADD,
        .scratch = plait_worker_scratch(run, worker)};
    part.x.data = run->inputs[X]->data;
    if (run->n_outputs > 1 && part.columns.first == 0) {
        part.db = piece ? part.dw + p->weights : run->outputs[1]->data;
        part.adds_db = piece == 0 && run->requests[1] == PLAIT_ADD;
    }
    filter_kernel *compute = PLAIT_SIMD_CHOOSE(conv_filter_gradient);
    compute(&part);
    return PLAIT_OK;
}

static void compute_task(void *run, int64_t index, int32_t worker) {
    task(run, index, worker);
}

static void add_pieces(const plait_run *run, float *restrict to, int64_t offset, conv_span span) {
    const prepared *p = run->prepared;
    for (int64_t piece = 1; piece < p->cut.pieces; piece++) {
        const float *from = (const float *)run->scratch + (piece - 1) * p->piece_floats + offset;
        for (int64_t i = span.first; i < span.end; i++)
            to[i] += from[i];
    }
}

static void sum_task(void *arg, int64_t index, int32_t worker) {
    const plait_run *run = arg;
    const prepared *p = run->prepared;
    add_pieces(run, run->outputs[0]->data, 0, range_of(index, SUM_FLOATS, p->weights));
    if (index == 0 && run->n_outputs > 1)
        add_pieces(run, run->outputs[1]->data, p->weights, (conv_span){0, p->plan.layer.channels});
}

/* Several pieces, or nothing to sum. */
static plait_status run_pieces(const plait_run *run) {
    const prepared *p = run->prepared;
    if (p->plan.positions > 0) {
        PLAIT_TRY(for_each_task(run, task_count(&p->cut), compute_task));
        host->parallel_for(plait_ceil_div(p->weights, SUM_FLOATS), sum_task, (void *)run);
        return PLAIT_OK;
    }
    for (int32_t i = 0; i < run->n_outputs; i++)
        if (run->requests[i] != PLAIT_ADD)
            memset(run->outputs[i]->data, 0, plait_tensor_bytes(run->outputs[i]));
    return PLAIT_OK;
}

const plait_kind conv_filter_gradients = {
    .kernel_bytes = sizeof(kernel),
    .prepared_bytes = sizeof(prepared),
    .accepts = accepts,
    .compile = compile,
    .prepare = prepare,
    .run = run_pieces,
    .task = task,
};
