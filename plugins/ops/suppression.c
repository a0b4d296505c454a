/* NonMaxSuppression: of boxes that overlap, a detector keeps the one that scores best. */
#include <math.h>
#include <string.h>

#include "plugins/ops/shared/ranking.h"
#include "sdk/op/rules.h"
#include "sdk/op/tasks.h"

enum { BOXES, SCORES, MOST_BOXES, OVERLAP_LIMIT, SCORE_LIMIT };

static plait_status suppression_shape(const plait_shape *call) {
    const plait_type *boxes = call->inputs[BOXES], *scores = call->inputs[SCORES];
    for (int32_t index = BOXES; index <= SCORE_LIMIT; index++) {
        PLAIT_TRY(
            plait_need_dtype(call, index, index == MOST_BOXES ? PLAIT_INDEX_SET : PLAIT_FLOAT_SET));
        PLAIT_TRY(index <= SCORES ? plait_need_rank(call, index, 3, 3)
                                  : plait_need_scalar(call, index));
    }
    PLAIT_TRY(need_shape(call, BOXES, SHAPE(PLAIT_DIM_UNKNOWN, PLAIT_DIM_UNKNOWN, 4)));
    if (plait_dim_differs(dim_of(boxes, 0), dim_of(scores, 0)) ||
        plait_dim_differs(dim_of(boxes, 1), dim_of(scores, 2)))
        return plait_conflict(call, BOXES, SCORES, "do not describe the same boxes");
    call->outputs[0]->dtype = PLAIT_I64;
    PLAIT_TRY(plait_set_rank(call->outputs[0], 2));
    call->outputs[0]->dims[1] = 3;
    return PLAIT_OK;
}

typedef struct {
    float low[2], high[2];
} box;

static box box_at(const plait_tensor *boxes, int64_t index, bool centred) {
    box b;
    for (int32_t side = 0; side < 2; side++) {
        float first = (float)plait_number_at(boxes, 4 * index + side);
        float second = (float)plait_number_at(boxes, 4 * index + side + 2);
        b.low[side] = centred ? first - second / 2 : PLAIT_MIN(first, second);
        b.high[side] = centred ? first + second / 2 : PLAIT_MAX(first, second);
    }
    return b;
}

static float area(box b) {
    return PLAIT_MAX(b.high[0] - b.low[0], 0) * PLAIT_MAX(b.high[1] - b.low[1], 0);
}

static bool overlaps(box a, box b, float limit) {
    float shared = area((box){{PLAIT_MAX(a.low[0], b.low[0]), PLAIT_MAX(a.low[1], b.low[1])},
                              {PLAIT_MIN(a.high[0], b.high[0]), PLAIT_MIN(a.high[1], b.high[1])}});
    return shared > 0 && shared / (area(a) + area(b) - shared) > limit;
}

typedef struct {
    int64_t batch, class, box;
} choice;

typedef struct {
    plait_arena *arena;
    meter meter;
    plait_wide *scores, *order;
    box *kept;
    PLAIT_ARRAY(choice) chosen;
} suppression;

static double setting(const plait_run *run, int32_t index, double otherwise) {
    return plait_run_input(run, index) ? plait_number_at(run->inputs[index], 0) : otherwise;
}

static ranking best_first(const plait_tensor *scores, int64_t wanted) {
    return (ranking){scores->dtype, scores->dims[2], wanted, .greatest_first = true};
}

/* Only the scores above the limit need an order. Every NaN comes before them. */
static int64_t count_contenders(const plait_wide *scores, int64_t count, double limit) {
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++)
        found += !(scores[i].f <= limit);
    return found;
}

static plait_status suppress_class(const plait_run *run, suppression *s, int64_t batch,
                                   int64_t class) {
    const plait_tensor *scores = run->inputs[SCORES];
    int64_t count = scores->dims[2], n_kept = 0;
    bool centred = plait_attr_int(run->node, "center_point_box");
    float limit = (float)setting(run, OVERLAP_LIMIT, 0);
    double most = setting(run, MOST_BOXES, 0), lowest = setting(run, SCORE_LIMIT, NAN);
    plait_wide_read(s->scores, scores, (batch * scores->dims[1] + class) * count, count);
    int64_t contenders = count_contenders(s->scores, count, lowest);
    rank_elements(s->order, s->scores, best_first(scores, contenders));
    for (int64_t i = 0; i < contenders && (double)n_kept < most; i++) {
        int64_t index = s->order[i].i, rival = 0;
        PLAIT_TRY(spend(&s->meter, n_kept));
        if (plait_run_input(run, SCORE_LIMIT) && !(s->scores[index].f > lowest))
            continue;
        s->kept[n_kept] = box_at(run->inputs[BOXES], batch * count + index, centred);
        while (rival < n_kept && !overlaps(s->kept[rival], s->kept[n_kept], limit))
            rival++;
        if (rival == n_kept) {
            n_kept++;
            PLAIT_TRY(PLAIT_PUSH(s->arena, s->chosen, (choice){batch, class, index}));
        }
    }
    return PLAIT_OK;
}

static plait_status suppression_run(const plait_run *run) {
    PLAIT_SCOPED_ARENA(arena);
    const int64_t *dims = run->inputs[SCORES]->dims;
    int64_t room = ranking_room(best_first(run->inputs[SCORES], dims[2]));
    suppression s = {.arena = &arena,
                     .meter = {run},
                     .scores = PLAIT_NEW(&arena, plait_wide, dims[2]),
                     .order = PLAIT_NEW(&arena, plait_wide, room),
                     .kept = PLAIT_NEW(&arena, box, dims[2])};
    if (!s.scores || !s.order || !s.kept)
        return PLAIT_FAILED;
    for (int64_t line = 0; line < dims[0] * dims[1] && dims[2] > 0; line++)
        PLAIT_TRY(suppress_class(run, &s, line / dims[1], line % dims[1]));
    PLAIT_TRY(run->allocate_output(run, 0, 2, (int64_t[]){s.chosen.count, 3}));
    if (s.chosen.count > 0)
        memcpy(run->outputs[0]->data, s.chosen.at, s.chosen.count * sizeof(choice));
    return PLAIT_OK;
}

const plait_op suppression_ops[] = {
    PLAIT_OP("NonMaxSuppression", 2, 5, .flags = PLAIT_OP_SIZES_ITSELF,
             .attrs = PLAIT_ATTRS(PLAIT_INT("center_point_box", 0)), .shape = suppression_shape,
             .run = suppression_run),
    {0},
};
