/* TfIdfVectorizer. It expands to plait.CountNgrams, the same node with its pool of n-grams sorted,
 * so that a run takes time by its input and not by the vocabulary. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/ops/shared/lines.h"
#include "sdk/op/compose.h"
#include "sdk/op/rules.h"

#define MODES "TF IDF TFIDF"
enum { TF, IDF };

/* Items that lie `step` apart from `first` on, in an array of strings or integers. */
typedef struct {
    plait_dtype dtype;
    const void *items;
    int64_t first, step;
} gram;

/* The n-grams of one length, which are numbered from `first_id` on. */
typedef struct {
    gram all;
    int64_t length, count, first_id;
} section;

static const plait_attr *pool_of(const plait_node *node) {
    const plait_attr *strings = plait_attr_of(node, "pool_strings");
    return strings && strings->count > 0 ? strings : plait_attr_of(node, "pool_int64s");
}

static const plait_attr *weights_of(const plait_node *node) {
    const plait_attr *weights = plait_attr_of(node, "weights");
    return weights && weights->count > 0 ? weights : NULL;
}

/* Steps to the next length, from a section that is zero. */
static bool next_section(const plait_node *node, section *s) {
    plait_ints starts = plait_attr_ints(node, "ngram_counts");
    const plait_attr *pool = pool_of(node);
    if (s->length == starts.count)
        return false;
    s->all = (gram){pool->kind == PLAIT_ATTR_STRINGS ? PLAIT_STRING : PLAIT_I64, pool->data,
                    starts.at[s->length++], 1};
    s->first_id += s->count;
    s->count = ((s->length < starts.count ? starts.at[s->length] : pool->count) - s->all.first) /
               s->length;
    return true;
}

static gram gram_at(const section *s, int64_t position) {
    return (gram){s->all.dtype, s->all.items, s->all.first + position * s->length, 1};
}

static int compare_grams(gram a, gram b, int64_t length) {
    int order = 0;
    for (int64_t i = a.first, j = b.first; !order && length-- > 0; i += a.step, j += b.step)
        if (a.dtype == PLAIT_STRING) {
            order = strcmp(((const char *const *)a.items)[i], ((const char *const *)b.items)[j]);
        } else {
            int64_t x = plait_load_int(a.dtype, a.items, i),
                    y = plait_load_int(b.dtype, b.items, j);
            order = (x > y) - (x < y);
        }
    return order;
}

/* ---- Checking */

static plait_status check_pool(const plait_node *node) {
    const plait_attr *pool = pool_of(node);
    plait_ints starts = plait_attr_ints(node, "ngram_counts");
    if (!pool)
        return PLAIT_FAIL("it needs pool_strings or pool_int64s");
    int64_t n_grams = 0, end = pool->count;
    for (int32_t length = starts.count; length > 0; end = starts.at[--length]) {
        int64_t start = starts.at[length - 1];
        if (start < 0 || start > end || (end - start) % length)
            return PLAIT_FAIL("ngram_counts does not cut the pool into whole %d-grams", length);
        n_grams += (end - start) / length;
    }
    if (plait_attr_ints(node, "ngram_indexes").count != n_grams)
        return PLAIT_FAIL("ngram_indexes must have one number for each of the %" PRId64 " n-grams",
                          n_grams);
    if (weights_of(node) && weights_of(node)->count != n_grams)
        return PLAIT_FAIL("weights and ngram_indexes differ in length");
    return PLAIT_OK;
}

static plait_status find_width(const plait_node *node, int64_t *width) {
    plait_ints columns = plait_attr_ints(node, "ngram_indexes");
    *width = 0;
    for (int32_t i = 0; i < columns.count; i++) {
        if (columns.at[i] < 0 || columns.at[i] > INT32_MAX)
            return PLAIT_FAIL("ngram_indexes holds %" PRId64 ", which is out of range",
                              columns.at[i]);
        *width = PLAIT_MAX(*width, columns.at[i] + 1);
    }
    return PLAIT_OK;
}

static plait_status vectorizer_shape(const plait_shape *call) {
    const plait_node *node = call->node;
    plait_type *out = call->outputs[0];
    int64_t width, shortest = plait_attr_int(node, "min_gram_length");
    PLAIT_TRY(need_choice(node, "mode", MODES));
    if (shortest < 1 || shortest > plait_attr_int(node, "max_gram_length"))
        return PLAIT_FAIL("min_gram_length must lie between 1 and max_gram_length");
    PLAIT_TRY(need_int_attr(node, "max_skip_count", 0, INT64_MAX));
    PLAIT_TRY(check_pool(node));
    PLAIT_TRY(find_width(node, &width));
    PLAIT_TRY(plait_need_rank(call, 0, 1, 2));
    PLAIT_TRY(keep_shape(call, pool_of(node)->kind == PLAIT_ATTR_STRINGS ? PLAIT_STRING_SET
                                                                         : PLAIT_INDEX_SET));
    out->dtype = PLAIT_F32;
    if (out->rank > 0)
        out->dims[out->rank - 1] = width;
    return PLAIT_OK;
}

/* ---- Sorting: the attribute "order" holds, for each section, its positions by rising n-gram. */

static int compare_positions(const void *left, const void *right, void *context) {
    const section *s = context;
    return compare_grams(gram_at(s, *(const int64_t *)left), gram_at(s, *(const int64_t *)right),
                         s->length);
}

static plait_status vectorizer_expand(plait_node *node, plait_value **results) {
    PLAIT_SCOPED_ARENA(arena);
    int32_t n_grams = plait_attr_ints(node, "ngram_indexes").count;
    int64_t *order = PLAIT_NEW(&arena, int64_t, n_grams);
    if (!order)
        return PLAIT_FAILED;
    for (section s = {0}; next_section(node, &s);) {
        for (int64_t i = 0; i < s.count; i++)
            order[s.first_id + i] = i;
        qsort_r(order + s.first_id, s.count, sizeof *order, compare_positions, &s);
    }
    PLAIT_ARRAY(plait_attr) attrs = {0};
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node))
        PLAIT_TRY(PLAIT_PUSH(&arena, attrs, *attr));
    PLAIT_TRY(PLAIT_PUSH(&arena, attrs, (plait_attr)PLAIT_INTS("order", order, n_grams)));
    PLAIT_TRY(PLAIT_PUSH(&arena, attrs, (plait_attr){0}));
    plait_builder b = plait_builder_at(node);
    return give(b, results, 0,
                PLAIT_BUILD(b, "plait.CountNgrams", attrs.at, host->node_input(node, 0)));
}

static plait_status count_shape(const plait_shape *call) {
    PLAIT_TRY(vectorizer_shape(call));
    plait_ints order = plait_attr_ints(call->node, "order");
    bool fits = order.count == plait_attr_ints(call->node, "ngram_indexes").count;
    for (section s = {0}; fits && next_section(call->node, &s);)
        for (int64_t i = s.first_id; i < s.first_id + s.count; i++)
            fits &= order.at[i] >= 0 && order.at[i] < s.count;
    return fits ? PLAIT_OK : PLAIT_FAIL("order does not fit the pool");
}

/* ---- Counting */

/* The n-gram's number, or -1. */
static int64_t look_up(const section *s, const int64_t *order, gram wanted) {
    for (int64_t low = s->first_id, high = low + s->count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        int side = compare_grams(wanted, gram_at(s, order[middle]), s->length);
        if (side == 0)
            return s->first_id + order[middle];
        *(side < 0 ? &high : &low) = middle + (side > 0);
    }
    return -1;
}

/* Adds the n-grams of one length and spacing. */
static plait_status count_grams(const plait_run *run, const section *s, int64_t step, meter *m) {
    const plait_tensor *x = run->inputs[0], *y = run->outputs[0];
    const int64_t *order = plait_attr_ints(run->node, "order").at;
    const int64_t *columns = plait_attr_ints(run->node, "ngram_indexes").at;
    const float *weights = weights_of(run->node) ? weights_of(run->node)->data : NULL;
    int32_t mode = choice_of(run->node, "mode", MODES);
    int64_t n_items = x->dims[x->rank - 1], width = y->dims[y->rank - 1];
    PLAIT_TRY(spend(m, plait_tensor_span(x, 0, x->rank - 1)));
    for (int64_t row = 0; row < plait_tensor_span(x, 0, x->rank - 1); row++)
        for (int64_t i = 0; i + (s->length - 1) * step < n_items; i++) {
            PLAIT_TRY(spend(m, s->length));
            int64_t id = look_up(s, order, (gram){x->dtype, x->data, row * n_items + i, step});
            if (id < 0)
                continue;
            float *score = (float *)y->data + row * width + columns[id];
            *score = (mode == IDF ? 0 : *score) + (mode != TF && weights ? weights[id] : 1);
        }
    return PLAIT_OK;
}

static plait_status count_run(const plait_run *run) {
    const plait_node *node = run->node;
    int64_t n_items = run->inputs[0]->dims[run->inputs[0]->rank - 1];
    int64_t longest_step = PLAIT_MIN(plait_attr_int(node, "max_skip_count"), n_items) + 1;
    meter m = {run};
    fill_blank(run->outputs[0]);
    for (section s = {0}; next_section(node, &s);) {
        if (s.length < plait_attr_int(node, "min_gram_length") ||
            s.length > plait_attr_int(node, "max_gram_length"))
            continue;
        for (int64_t step = 1; step <= (s.length == 1 ? 1 : longest_step); step++)
            PLAIT_TRY(count_grams(run, &s, step, &m));
    }
    return PLAIT_OK;
}

#define VECTORIZER_ATTRS                                                                           \
    PLAIT_REQUIRED(STRING, "mode"), PLAIT_REQUIRED(INT, "min_gram_length"),                        \
        PLAIT_REQUIRED(INT, "max_gram_length"), PLAIT_REQUIRED(INT, "max_skip_count"),             \
        PLAIT_REQUIRED(INTS, "ngram_counts"), PLAIT_REQUIRED(INTS, "ngram_indexes"),               \
        PLAIT_OMITTABLE(INTS, "pool_int64s"), PLAIT_OMITTABLE(STRINGS, "pool_strings"),            \
        PLAIT_OMITTABLE(FLOATS, "weights")

const plait_op ngrams_ops[] = {
    PLAIT_OP("TfIdfVectorizer", 1, 1, .attrs = PLAIT_ATTRS(VECTORIZER_ATTRS),
             .shape = vectorizer_shape, .expand = vectorizer_expand),
    PLAIT_OP("CountNgrams", 1, 1, .domain = "plait",
             .attrs = PLAIT_ATTRS(VECTORIZER_ATTRS, PLAIT_REQUIRED(INTS, "order")),
             .shape = count_shape, .run = count_run),
    {0},
};
