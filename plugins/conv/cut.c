/* Chooses how a plan is cut into tasks and steps.
 *
 * Pieces of the pixels each read all the weights, and repeat the rows where they meet. Ranges of
 * the channels each read all the input. Rough costs, in cycles, say which mix is best. */
#include "plugins/conv/plan.h"

#include "plugins/conv/line.h"
#include "plugins/conv/winograd.h"

enum {
    STEP_FLOATS = 48 << 10,  /* what a step touches stays in the second-level cache */
    FEWEST_STEP_PIXELS = 96, /* to be worth a pass over the weights */
    MOST_PHASES = 16,        /* that each get so many */
    MOST_TILES = 32,         /* of Winograd's, in one task */
    MOST_THREAD_TASKS = 4,
    SHARING_CYCLES = 5000, /* to wake other threads and wait for them */
    RANGE_MULTIPLE = 16    /* a cache line, and a whole vector of any width */
};
#define FETCH_CYCLES 0.25 /* for one float from beyond the core's own caches */
#define GAP_CYCLES 100.0  /* for a pixel's first line, where only some of its channels are read */

/* So many pixels and channels of the last stage. */
typedef struct {
    int64_t rows, columns, channels;
} extent;

typedef struct {
    double cycles;
    double floats; /* of input and results, in all stages */
} cost;

static double weights_per_channel(const conv_layer *layer) {
    double taps = (double)layer->y.kernel * (double)layer->x.kernel;
    return layer->kind == CONV_DENSE ? taps * (double)layer->in_channels / (double)layer->groups
                                     : taps;
}

/* The results of a transposed layer for each of its input's pixels. */
static double spread_of(const conv_layer *layer) {
    return layer->is_transposed ? (double)layer->y.stride * (double)layer->x.stride : 1;
}

static int64_t inputs_for(const conv_layer *layer, const plait_window_axis *axis, int64_t outputs) {
    outputs = PLAIT_MAX(outputs, 1);
    return layer->is_transposed ? plait_ceil_div(outputs, axis->stride)
                                : conv_inputs_for(axis, outputs);
}

/* Outside a product each input is loaded for fewer sums, and each result costs a few taps more. */
static double cycles_per_result(const conv_layer *layer) {
    double weights = weights_per_channel(layer) / spread_of(layer);
    if (layer->is_line)
        weights = (double)line_products(line_taps(layer)) * (double)layer->in_channels / LINE_TILE;
    return (layer->kind == CONV_DENSE ? weights : 2 * (weights + 4)) * CONV_PRODUCT_CYCLES;
}

/* The input channels that so many of the layer's own depend on. */
static double channels_read(const conv_layer *layer, double channels) {
    if (layer->kind == CONV_DENSE && layer->groups == 1)
        return (double)layer->in_channels;
    return channels * (double)layer->in_channels / (double)layer->channels;
}

static cost cost_of(const conv_plan *plan, extent e) {
    double images = 1;
    int64_t height = conv_last_layer(plan)->y.output;
    if (e.rows > height) {
        images = (double)e.rows / (double)height;
        e.rows = height;
    }
    cost sum = {0};
    double channels = (double)e.channels;
    for (int32_t i = plan->n_stages - 1; i >= 0; i--) {
        const conv_layer *layer = &plan->stages[i].layer;
        double results = images * (double)e.rows * (double)e.columns * channels;
        sum.floats += results;
        sum.cycles += results * cycles_per_result(layer);
        if (layer->weights)
            sum.cycles += channels * weights_per_channel(layer) * FETCH_CYCLES;
        channels = channels_read(layer, channels);
        e.rows = inputs_for(layer, &layer->y, e.rows);
        e.columns = inputs_for(layer, &layer->x, e.columns);
    }
    const conv_layer *first = &plan->stages[0].layer;
    double pixels = images * (double)e.rows * (double)e.columns;
    double inputs = pixels * channels;
    if (first->kind == CONV_DENSE && channels < (double)first->in_channels)
        sum.cycles += pixels * GAP_CYCLES;
    return (cost){sum.cycles + inputs * FETCH_CYCLES, sum.floats + inputs};
}

/* A range holds whole panels and whole groups, and starts at a whole vector. */
static int64_t range_multiple(const conv_plan *plan) {
    int64_t multiple = PLAIT_MAX(plait_panel_columns(), RANGE_MULTIPLE);
    for (int32_t i = 0; i < plan->n_stages; i++) {
        const conv_stage *stage = &plan->stages[i];
        if (!stage->takes_range || stage->layer.kind != CONV_DENSE || stage->layer.groups == 1)
            continue;
        int64_t group = stage->layer.channels / stage->layer.groups;
        for (multiple = group; multiple % RANGE_MULTIPLE != 0;)
            multiple += group;
    }
    return multiple;
}

static conv_cut cut_into_ranges(const conv_plan *plan, int64_t ranges) {
    int64_t channels = conv_last_layer(plan)->channels;
    int64_t each = plait_round_up(plait_ceil_div(channels, ranges), range_multiple(plan));
    each = PLAIT_MIN(each, channels);
    return (conv_cut){.ranges = plait_ceil_div(channels, each), .range_channels = each};
}

/* The most rows, or columns if `e` has none, up to `limit`, that make a step. */
static int64_t longest_step(const conv_plan *plan, extent e, int64_t limit) {
    bool by_columns = e.columns == 0;
    const conv_layer *last = conv_last_layer(plan);
    double phases = last->kind == CONV_DENSE ? PLAIT_MIN(spread_of(last), MOST_PHASES) : 1;
    int64_t fewest = (last->is_line ? LINE_STEP : FEWEST_STEP_PIXELS) * (int64_t)phases;
    int64_t low = by_columns ? fewest : plait_ceil_div(fewest, e.columns);
    int64_t high = last->is_line ? 0 : limit;
    while (low < high) {
        int64_t middle = high - (high - low) / 2;
        *(by_columns ? &e.columns : &e.rows) = middle;
        if (cost_of(plan, e).floats <= (double)STEP_FLOATS)
            low = middle;
        else
            high = middle - 1;
    }
    return PLAIT_MIN(low, limit);
}

/* Each of these completes a cut with about so many pieces, and gives the cycles of one task. */
static double cut_into_rows(const conv_plan *plan, int64_t pieces, conv_cut *cut) {
    const conv_layer *last = conv_last_layer(plan);
    int64_t rows = plan->batch * last->y.output;
    cut->pieces = PLAIT_MIN(pieces, rows);
    extent e = {plait_ceil_div(rows, cut->pieces), last->x.output, cut->range_channels};
    int64_t limit = plan->n_stages > 1 ? PLAIT_MIN(e.rows, last->y.output) : e.rows;
    cut->step_rows = plait_even_part(limit, longest_step(plan, e, limit), 1);
    return cost_of(plan, e).cycles;
}

static double cut_into_strips(const conv_plan *plan, int64_t pieces, conv_cut *cut) {
    const conv_layer *last = conv_last_layer(plan);
    int64_t width = last->x.output;
    int64_t whole_tiles = last->is_line ? LINE_TILE * last->x.dilation * last->x.stride : 1;
    extent e = {.rows = 1, .channels = cut->range_channels};
    int64_t strips = plait_ceil_div(width, longest_step(plan, e, width));
    strips = plait_round_up(strips, plait_ceil_div(pieces, plan->batch));
    e.columns = PLAIT_MIN(plait_round_up(plait_ceil_div(width, strips), whole_tiles), width);
    cut->strip_columns = e.columns;
    cut->pieces = plan->batch * plait_ceil_div(width, e.columns);
    cut->step_rows = 1;
    return cost_of(plan, e).cycles;
}

static double cut_into_tiles(const conv_plan *plan, int64_t pieces, conv_cut *cut) {
    const conv_layer *layer = conv_last_layer(plan);
    int64_t tiles = winograd_tile_count(layer, plan->batch);
    pieces = plait_round_up(plait_ceil_div(tiles, MOST_TILES), pieces);
    cut->pieces = PLAIT_MIN(pieces, tiles);
    return winograd_cycles(plait_ceil_div(tiles, cut->pieces), layer->in_channels,
                           cut->range_channels);
}

static double cut_into_pieces(const conv_plan *plan, int64_t pieces, conv_cut *cut) {
    const conv_layer *last = conv_last_layer(plan);
    if (last->kind == CONV_WINOGRAD)
        return cut_into_tiles(plan, pieces, cut);
    if (last->y.output == 1 && last->x.output > FEWEST_STEP_PIXELS)
        return cut_into_strips(plan, pieces, cut);
    return cut_into_rows(plan, pieces, cut);
}

/* The cycles until the last thread is done. A thread that is held up leaves its later tasks to the
 * others, so a fine cut is worth a few percent. */
static double time_of(const conv_cut *cut, double task_cycles, int32_t threads) {
    int64_t tasks = cut->pieces * cut->ranges;
    if (tasks == 1)
        return task_cycles;
    return ((double)plait_ceil_div(tasks, threads) + 0.03) * task_cycles + SHARING_CYCLES;
}

conv_cut conv_choose_cut(const conv_plan *plan, int32_t threads) {
    conv_cut best = cut_into_ranges(plan, 1);
    double best_time = time_of(&best, cut_into_pieces(plan, 1, &best), threads);
    for (int64_t tasks = threads; threads > 1 && tasks <= MOST_THREAD_TASKS * threads; tasks *= 2)
        for (int64_t ranges = 1; ranges <= tasks; ranges++) {
            if (tasks % ranges != 0)
                continue;
            conv_cut cut = cut_into_ranges(plan, ranges);
            double cycles = cut_into_pieces(plan, plait_ceil_div(tasks, cut.ranges), &cut);
            double time = time_of(&cut, cycles, threads);
            if (time < best_time) {
                best = cut;
                best_time = time;
            }
        }
    return best;
}
