#include "plugins/quant/image/cut.h"

enum {
    STAGED_BYTES = 96 << 10, /* what a box should stage at most */
    LEAST_PIXELS = 48,       /* with fewer, weights are not read often enough to pay for fetching */
    GROUPED_CHANNELS = 192,  /* what a box of a layer with groups should stage at most */
    WINOGRAD_PATCHES = 28,
    THREAD_TASKS = 4,
    LINE_CHANNELS = 64 /* bytes that two threads had better not both write */
};

static int64_t grains(axis_cut cut) {
    return plait_ceil_div(cut.length, cut.grain);
}

static int64_t longest_piece(axis_cut cut) {
    return PLAIT_MIN(plait_ceil_div(grains(cut), cut.pieces) * cut.grain, cut.length);
}

static span piece(axis_cut cut, int64_t index) {
    span s = span_piece(grains(cut), cut.pieces, index);
    return (span){s.first * cut.grain, PLAIT_MIN(s.end * cut.grain, cut.length)};
}

/* Counts products for a pair of channels. A weight's transform costs as much as two patches. */
static bool winograd_pays(const image_layer *layer) {
    enum { POINTS = 36, TAPS = 9 };
    int64_t patches = plait_ceil_div(layer->y.output, WINOGRAD_SIDE) *
                      plait_ceil_div(layer->x.output, WINOGRAD_SIDE);
    return layer->weights.suits_winograd &&
           (patches * 5 / 4 + 2) * POINTS < layer->y.output * layer->x.output * TAPS;
}

/* In grains of rows by grains of columns. */
static int64_t box_area(const image_layer *layer, const layer_cut *cut, int64_t wanted_boxes) {
    const packed_weights *w = &layer->weights;
    int64_t channels = w->groups * w->group_inputs;
    if (cut->rows.grain > 1)
        return WINOGRAD_PATCHES;
    int64_t pixel_bytes = plait_ceil_div(channels, cut->panels.pieces) * number_bytes(w) *
                          PLAIT_MIN(layer->y.stride, layer->y.kernel) *
                          PLAIT_MIN(layer->x.stride, layer->x.kernel);
    int64_t share = plait_ceil_div(cut->batch * layer->y.output * layer->x.output, wanted_boxes);
    return PLAIT_MAX(PLAIT_MIN(STAGED_BYTES / pixel_bytes, share), LEAST_PIXELS);
}

static void cut_image(const image_layer *layer, layer_cut *cut, int64_t area) {
    /* Where a box cannot hold a few whole rows, a tall window would stage each many times. */
    int64_t least_rows = cut->rows.grain > 1 ? 1 : PLAIT_MIN(layer->y.kernel, layer->y.output);
    cut->columns.pieces =
        plait_ceil_div(grains(cut->columns), PLAIT_MAX(area / least_rows, WINOGRAD_PATCHES));
    int64_t width = plait_ceil_div(grains(cut->columns), cut->columns.pieces);
    cut->rows.pieces = plait_ceil_div(grains(cut->rows), plait_ceil_div(area, width));
}

/* Makes up the tasks that the boxes are short of, in a number that the threads can share evenly. */
static void cut_panels(layer_cut *cut, int64_t line_panels, int64_t wanted, int32_t threads) {
    int64_t boxes = cut->batch * cut->rows.pieces * cut->columns.pieces;
    int64_t pieces = PLAIT_MAX(cut->panels.pieces, plait_ceil_div(wanted, boxes));
    while (boxes * pieces < 4 * wanted && boxes * pieces % threads)
        pieces++;
    if (cut->panels.length >= 2 * line_panels * pieces ||
        cut->panels.length % (line_panels * pieces) == 0)
        cut->panels.grain = line_panels;
    cut->panels.pieces = PLAIT_MIN(pieces, grains(cut->panels));
}

layer_cut image_cut(const image_layer *layer, int64_t batch, int32_t threads) {
    const packed_weights *w = &layer->weights;
    bool winograd = winograd_pays(layer);
    int64_t grain = winograd ? WINOGRAD_SIDE : 1, channels = w->groups * w->group_inputs;
    layer_cut cut = {.kernel = winograd          ? PLAIT_SIMD_CHOOSE(image_winograd)
                               : w->is_depthwise ? PLAIT_SIMD_CHOOSE(image_depthwise)
                                                 : PLAIT_SIMD_CHOOSE(image_dense),
                     .batch = batch,
                     .rows = {layer->y.output, grain},
                     .columns = {layer->x.output, grain},
                     .panels = {panel_count(w), 1,
                                PLAIT_MIN(plait_ceil_div(channels, GROUPED_CHANNELS), w->groups)}};
    int64_t wanted = threads > 1 ? THREAD_TASKS * threads : 1;
    cut_image(layer, &cut, box_area(layer, &cut, plait_ceil_div(wanted, cut.panels.pieces)));
    cut_panels(&cut, LINE_CHANNELS / (2 * w->lanes), wanted, threads);
    cut.n_tasks = batch * cut.rows.pieces * cut.columns.pieces * cut.panels.pieces;

    int64_t staged = 0;
    for (int64_t i = 0; i < cut.panels.pieces; i++)
        staged = PLAIT_MAX(staged, span_length(input_channels(w, piece(cut.panels, i))));
    cut.scratch_bytes = cut.kernel->scratch_bytes(layer, longest_piece(cut.rows),
                                                  longest_piece(cut.columns), staged);
    const image_axis *y = &layer->y, *x = &layer->x;
    cut.panels_outermost =
        panel_count(w) * w->steps * step_bytes(w) > batch * y->input * x->input * channels;
    return cut;
}

int64_t image_find_box(const layer_cut *cut, int64_t task, image_box *box) {
    int64_t slices = cut->panels.pieces, boxes = cut->n_tasks / slices;
    int64_t index = cut->panels_outermost ? task % boxes : task / slices;
    box->panels = piece(cut->panels, cut->panels_outermost ? task / boxes : task % slices);
    box->columns = piece(cut->columns, index % cut->columns.pieces);
    index /= cut->columns.pieces;
    box->rows = piece(cut->rows, index % cut->rows.pieces);
    return index / cut->rows.pieces;
}
