/* plait.AttendGradient. For each block of queries it computes the weights again.
 *
 * All of a head's queries add to the gradients of its keys and values, so a task takes whole heads.
 * Where those are too few, it takes a share of one's blocks, and the shares are added up
 * afterwards.
 *
 * Those two gradients are summed transposed: the weights are then the right-hand factor, which is
 * read where it lies, and only the block's few queries have to be turned. */
#include <math.h>
#include <string.h>

#include "plugins/attention/attend.h"
#include "plugins/attention/heads.h"
#include "plugins/attention/kinds.h"
#include "sdk/loop/routines.h"
#include "sdk/matmul/matmul.h"
#include "sdk/op/tasks.h"

enum { BLOCK_SCORES = 24 << 10, LEAST_BLOCK_ROWS = 48, LEAST_TASK_WORK = 1 << 18 };

/* The parts of a worker's scratch. The first four last for a head, the others for a block. */
enum {
    KEY_PANELS,
    TURNED_KEY_PANELS,
    TURNED_VALUE_PANELS,
    SUMS, /* a row for each of a key's numbers, and then for each of a value's */
    QUERY_ROWS,
    GRADIENT_ROWS,
    TURNED_ROWS,
    WEIGHTS,
    SLOPES,
    PARTS
};

typedef struct kernel {
    plait_kernel_base base;
    int32_t inputs[GRADIENT_INPUTS], outputs[BIAS]; /* the group's ports, or NONE */
    bool is_guarded, skips_masked;
    float scale;
} kernel;

typedef struct schedule {
    int64_t n_heads, n_queries, n_keys, key_size, value_size;
    matrices inputs[GRADIENT_INPUTS], outputs[BIAS];
    int64_t block_rows, task_heads, shares; /* of each head */
    int64_t stride;                         /* of rows that have a float for each key */
    size_t offsets[PARTS];
} schedule;

typedef struct head {
    const kernel *k;
    const schedule *s;
    const softmax_kernels *softmax;
    char *scratch;
    float *sums;
    plait_matrix inputs[GRADIENT_INPUTS];
    plait_area outputs[BIAS];
    float largest_key, largest_value; /* NaN if no key may be left out */
} head;

/* ---- Compiling */

static bool accepts(const plait_claim *claim) {
    return host->node_body(claim->node) &&
           plait_is_op(plait_first_inside(claim->node), "plait.AttendGradient");
}

static plait_status compile(plait_claim *claim) {
    const plait_graph *body = host->node_body(claim->node);
    const plait_node *node = plait_first_inside(claim->node);
    kernel *k = claim->kernel;
    k->is_guarded = plait_attr_int(node, "guarded");
    k->skips_masked = plait_option_bool(claim->plugin, "skip_masked");
    k->scale = (float)plait_attr_float(node, "scale");
    for (int32_t i = 0; i < GRADIENT_INPUTS; i++) {
        k->inputs[i] = plait_port_of(claim->node, host->node_input(node, i));
        if (host->node_input(node, i) && k->inputs[i] == NONE)
            return PLAIT_DECLINED;
    }
    int32_t found = 0;
    for (int32_t i = QUERIES; i <= VALUES; i++) {
        k->outputs[i] = NONE;
        for (int32_t port = 0; port < host->graph_output_count(body); port++)
            if (host->graph_output(body, port) == host->node_output(node, i))
                k->outputs[i] = port;
        found += k->outputs[i] != NONE;
    }
    declare_ports(claim);
    return found == host->graph_output_count(body) ? PLAIT_OK : PLAIT_DECLINED;
}

/* ---- Preparing */

static int64_t sums_floats(const schedule *s) {
    return (s->key_size + s->value_size) * s->stride;
}

static size_t lay_out_scratch(schedule *s) {
    int64_t floats[PARTS] = {
        [KEY_PANELS] = plait_packed_floats(s->key_size, s->n_keys),
        [TURNED_KEY_PANELS] = plait_packed_floats(s->n_keys, s->key_size),
        [TURNED_VALUE_PANELS] = plait_packed_floats(s->value_size, s->n_keys),
        [SUMS] = sums_floats(s),
        [QUERY_ROWS] = s->block_rows * s->key_size,
        [GRADIENT_ROWS] = s->block_rows * s->value_size,
        [TURNED_ROWS] = s->block_rows * PLAIT_MAX(s->key_size, s->value_size),
        [WEIGHTS] = s->block_rows * s->stride,
        [SLOPES] = s->block_rows * s->stride,
    };
    size_t bytes = 0;
    for (int32_t part = 0; part < PARTS; part++)
        s->offsets[part] = reserve(&bytes, floats[part]);
    return bytes;
}

/* Each gradient lies as its operand does, so that the views that led to that lead back for free. */
static void place_tensors(schedule *s, const kernel *k, const plait_prepare *call) {
    for (int32_t i = 0; i < GRADIENT_INPUTS; i++) {
        if (k->inputs[i] == NONE)
            continue;
        const plait_tensor *input = call->inputs[k->inputs[i]];
        plait_tensor frame = i == BIAS ? *call->inputs[k->inputs[QUERIES]] : *input;
        if (i == BIAS)
            frame.dims[frame.rank - 1] = s->n_keys;
        s->inputs[i] = matrices_of(input, &frame);
        if (i >= BIAS || k->outputs[i] == NONE)
            continue;
        plait_tensor *output = call->outputs[k->outputs[i]];
        plait_set_order(output, plait_order_of(input));
        s->outputs[i] = matrices_of(output, output);
    }
}

static plait_status prepare(plait_prepare *call) {
    const kernel *k = call->kernel;
    schedule *s = call->prepared;
    const plait_tensor *queries = call->inputs[k->inputs[QUERIES]];
    const plait_tensor *values = call->inputs[k->inputs[VALUES]];
    int32_t down = queries->rank - 2, across = queries->rank - 1;
    *s = (schedule){plait_tensor_span(queries, 0, down), queries->dims[down], values->dims[down],
                    queries->dims[across], values->dims[across]};
    place_tensors(s, k, call);
    int64_t rows = PLAIT_MAX(LEAST_BLOCK_ROWS, BLOCK_SCORES / (s->n_keys + 1));
    s->block_rows =
        plait_even_part(s->n_queries, PLAIT_MIN(rows, MOST_BLOCK_ROWS), PLAIT_TILE_ROWS);
    s->stride = score_stride(s->n_keys);
    int64_t work = (s->n_queries + 1) * (s->n_keys + 1) * (s->key_size + s->value_size + 1);
    s->task_heads = plait_ceil_div(LEAST_TASK_WORK, work);
    int64_t shares = PLAIT_MIN(plait_ceil_div(call->threads, s->n_heads), work / LEAST_TASK_WORK);
    s->shares = PLAIT_MAX(1, PLAIT_MIN(shares, plait_ceil_div(s->n_queries, s->block_rows)));
    if (s->shares == 1)
        call->n_tasks = plait_ceil_div(s->n_heads, s->task_heads);
    else
        call->scratch_bytes = s->n_heads * s->shares * sums_floats(s) * sizeof(float);
    call->worker_bytes = lay_out_scratch(s);
    return PLAIT_OK;
}

/* ---- Pieces */

static float *part(const head *h, int32_t which) {
    return (float *)(h->scratch + h->s->offsets[which]);
}

static plait_area area_at(const void *data, int64_t row_stride, int64_t column_stride) {
    int64_t bytes = sizeof(float);
    return (plait_area){(char *)data, row_stride * bytes, column_stride * bytes};
}

static plait_matrix turned(plait_matrix m) {
    return (plait_matrix){m.data, m.columns, m.rows, m.column_stride, m.row_stride};
}

static void move(plait_area to, plait_area from, int64_t rows, int64_t columns) {
    if (to.data && rows > 0 && columns > 0)
        plait_move(to, from, rows, columns, sizeof(float));
}

/* Copies some rows of an input to a part of the scratch. */
static strip fetch(const head *h, int32_t input, int64_t first, int64_t count, strip to) {
    const plait_matrix *m = &h->inputs[input];
    to.count = count;
    move(area_at(to.at, to.stride, 1),
         area_at((const float *)m->data + first * m->row_stride, m->row_stride, m->column_stride),
         count, to.length);
    return to;
}

static void multiply(strip to, strip from, plait_panels by, bool adds) {
    plait_multiply(&(plait_product){to.count, to.length, from.length, from.at, from.stride, by,
                                    .c = to.at, .c_stride = to.stride,
                                    .addend = adds ? to.at : NULL, .addend_stride = to.stride});
}

/* ---- A block of queries, against the keys from `first_key` on that its weights span */

typedef struct block {
    int64_t first_query, first_key;
    strip queries, gradients, weights, slopes;
    float factors[MOST_BLOCK_ROWS]; /* that make each row of weights sum to 1 */
} block;

/* A bias whose rows are not whole waits in the room of the slopes. */
static masks bias_of(const head *h, const block *b) {
    const plait_matrix *bias = &h->inputs[BIAS];
    if (h->k->inputs[BIAS] == NONE)
        return (masks){0};
    if (bias->column_stride == 1)
        return (masks){
            1, {(const float *)bias->data + b->first_query * bias->row_stride}, {bias->row_stride}};
    strip copy = {part(h, SLOPES), 0, h->s->n_keys, h->s->stride};
    return (masks){1, {fetch(h, BIAS, b->first_query, b->queries.count, copy).at}, {copy.stride}};
}

static plait_panels key_panels(const head *h, const block *b, int32_t which, int64_t depth) {
    return plait_panels_from(plait_packed_panels(part(h, which), depth), b->first_key);
}

/* Gives whether the keys that are left out would have had weights of 0. */
static bool weigh(const head *h, block *b, masks bias, key_range keys) {
    b->first_key = keys.first;
    b->weights = (strip){part(h, WEIGHTS), b->queries.count, keys.end - keys.first, h->s->stride};
    multiply(b->weights, b->queries, key_panels(h, b, KEY_PANELS, h->s->key_size), false);
    if (bias.count > 0)
        bias.at[0] += keys.first;
    float tops[MOST_BLOCK_ROWS];
    h->softmax->mask(b->weights, 1, &bias, tops);
    h->softmax->exponentiate(b->weights, tops, b->factors);
    return tops_stand_out(tops, b->weights.count) &&
           !isnan(h->softmax->largest(b->factors, b->weights.count));
}

/* No mask hides a NaN or an infinity. */
static bool is_modest(const head *h, strip rows, float largest_factor) {
    float largest = h->softmax->largest(rows.at, rows.count * rows.length);
    return largest * largest_factor * (float)rows.length < MODEST_SCORE;
}

static void weigh_open_keys(const head *h, block *b) {
    masks bias = bias_of(h, b);
    key_range all = {0, h->s->n_keys};
    key_range open = h->k->skips_masked ? open_keys(&bias, b->queries.count, all.end) : all;
    bool narrows = open.end - open.first < all.end && is_modest(h, b->queries, h->largest_key) &&
                   is_modest(h, b->gradients, h->largest_value);
    if (!narrows || !weigh(h, b, bias, open))
        weigh(h, b, bias, all);
}

/* Adds the transpose of `rows`, times `by`, to the sums from row `first` on. */
static void add_turned(const head *h, const block *b, int64_t first, strip rows, strip by) {
    strip columns = {part(h, TURNED_ROWS), rows.length, rows.count, rows.count};
    move(area_at(columns.at, columns.stride, 1), area_at(rows.at, 1, rows.stride), columns.count,
         columns.length);
    float *sums = h->sums + first * h->s->stride + b->first_key;
    multiply((strip){sums, rows.length, by.length, h->s->stride}, columns,
             (plait_panels){by.at, by.stride, plait_panel_columns()}, true);
}

static void store_query_gradients(const head *h, const block *b) {
    plait_panels keys = plait_packed_panels(part(h, TURNED_KEY_PANELS), h->s->n_keys);
    keys.data += b->first_key * keys.row_stride;
    strip sums = b->queries;
    multiply(sums, b->slopes, keys, false);
    h->softmax->copy_scaled(sums, sums.at, sums.stride, h->k->scale);
    plait_area to = h->outputs[QUERIES];
    to.data += b->first_query * to.row_step;
    move(to, area_at(sums.at, sums.stride, 1), sums.count, sums.length);
}

static void differentiate_block(const head *h, int64_t first, int64_t count) {
    const schedule *s = h->s;
    block b = {.first_query = first};
    b.queries =
        fetch(h, QUERIES, first, count, (strip){part(h, QUERY_ROWS), 0, s->key_size, s->key_size});
    b.gradients = fetch(h, RESULT_GRADIENT, first, count,
                        (strip){part(h, GRADIENT_ROWS), 0, s->value_size, s->value_size});
    h->softmax->copy_scaled(b.queries, b.queries.at, b.queries.stride, h->k->scale);
    weigh_open_keys(h, &b);

    b.slopes = b.weights;
    b.slopes.at = part(h, SLOPES);
    multiply(b.slopes, b.gradients, key_panels(h, &b, TURNED_VALUE_PANELS, s->value_size), false);
    h->softmax->differentiate(b.weights, b.factors, b.slopes.at);
    for (int64_t r = 0; h->k->is_guarded && r < count; r++)
        if (isnan(b.factors[r])) {
            memset(b.weights.at + r * s->stride, 0, b.weights.length * sizeof(float));
            memset(b.slopes.at + r * s->stride, 0, b.slopes.length * sizeof(float));
        }
    add_turned(h, &b, s->key_size, b.gradients, b.weights);
    add_turned(h, &b, 0, b.queries, b.slopes);
    if (h->outputs[QUERIES].data)
        store_query_gradients(h, &b);
}

/* ---- A head */

static void find_head(head *h, const plait_run *run, int64_t number, int32_t worker) {
    const schedule *s = run->prepared;
    *h = (head){run->kernel, s, PLAIT_SIMD_CHOOSE(attention_softmax),
                plait_worker_scratch(run, worker)};
    h->sums = s->shares == 1 ? part(h, SUMS)
                             : (float *)run->scratch + number * s->shares * sums_floats(s);
    int64_t sizes[GRADIENT_INPUTS][2] = {
        [KEYS] = {s->key_size, s->n_keys}, [VALUES] = {s->n_keys, s->value_size}};
    for (int32_t i = 0; i < GRADIENT_INPUTS; i++) {
        const matrices *m = &s->inputs[i];
        if (h->k->inputs[i] != NONE)
            h->inputs[i] = (plait_matrix){
                (const float *)run->inputs[h->k->inputs[i]]->data + offset_in(&m->offsets, number),
                sizes[i][0], sizes[i][1], m->row_stride, m->column_stride};
    }
    for (int32_t i = QUERIES; i <= VALUES; i++) {
        const matrices *m = &s->outputs[i];
        if (h->k->outputs[i] != NONE)
            h->outputs[i] = area_at((float *)run->outputs[h->k->outputs[i]]->data +
                                        offset_in(&m->offsets, number),
                                    m->row_stride, m->column_stride);
    }
}

/* Gives the greatest magnitude, if that may be needed. */
static float pack(const head *h, int32_t panels, plait_matrix m) {
    plait_pack(part(h, panels), &m);
    bool measures = h->k->inputs[BIAS] != NONE && panels != TURNED_KEY_PANELS;
    return measures ? h->softmax->largest(part(h, panels), plait_packed_floats(m.rows, m.columns))
                    : NAN;
}

static void differentiate_share(head *h, int64_t share) {
    const schedule *s = h->s;
    pack(h, TURNED_KEY_PANELS, turned(h->inputs[KEYS]));
    h->largest_key = pack(h, KEY_PANELS, h->inputs[KEYS]);
    h->largest_value = pack(h, TURNED_VALUE_PANELS, turned(h->inputs[VALUES]));
    h->sums += share * sums_floats(s);
    memset(h->sums, 0, sums_floats(s) * sizeof(float));
    int64_t step = s->shares * s->block_rows;
    for (int64_t first = share * s->block_rows; first < s->n_queries; first += step)
        differentiate_block(h, first, PLAIT_MIN(s->block_rows, s->n_queries - first));
}

static void store_sums(const head *h) {
    const schedule *s = h->s;
    const float *value_sums = h->sums + s->key_size * s->stride;
    move(h->outputs[KEYS], area_at(h->sums, s->stride, 1), s->key_size, s->n_keys);
    move(h->outputs[VALUES], area_at(value_sums, 1, s->stride), s->n_keys, s->value_size);
}

static plait_status whole_heads_task(const plait_run *run, int64_t index, int32_t worker) {
    const schedule *s = run->prepared;
    int64_t end = PLAIT_MIN((index + 1) * s->task_heads, s->n_heads);
    for (int64_t number = index * s->task_heads; number < end; number++) {
        head h;
        find_head(&h, run, number, worker);
        differentiate_share(&h, 0);
        store_sums(&h);
    }
    return PLAIT_OK;
}

/* ---- Heads in shares */

static void share_task(void *arg, int64_t index, int32_t worker) {
    const plait_run *run = arg;
    const schedule *s = run->prepared;
    head h;
    find_head(&h, run, index / s->shares, worker);
    differentiate_share(&h, index % s->shares);
}

static void join_task(void *arg, int64_t number, int32_t worker) {
    head h;
    find_head(&h, arg, number, worker);
    int64_t count = sums_floats(h.s);
    for (int64_t share = 1; share < h.s->shares; share++)
        for (int64_t i = 0; i < count; i++)
            h.sums[i] += h.sums[share * count + i];
    store_sums(&h);
}

static plait_status run_in_shares(const plait_run *run) {
    const schedule *s = run->prepared;
    PLAIT_TRY(for_each_task(run, s->n_heads * s->shares, share_task));
    host->parallel_for(s->n_heads, join_task, (void *)run);
    return PLAIT_OK;
}

const plait_kind attention_backward = {
    .kernel_bytes = sizeof(kernel),
    .prepared_bytes = sizeof(schedule),
    .accepts = accepts,
    .compile = compile,
    .prepare = prepare,
    .run = run_in_shares,
    .task = whole_heads_task,
};
