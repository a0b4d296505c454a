#include "tools/train/course.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/timing.h"

#define SECONDS_BETWEEN_CHECKPOINTS 300
enum { DEFAULT_BATCH = 32 };

/* ---- Checkpoints. The bookmark is the two sums, and then the epochs that are done. */

enum { SUMS = 2, NUMBERS_IN_EPOCH = sizeof(plait_epoch) / sizeof(double) };

static plait_status write_checkpoint(plait_course *course) {
    PLAIT_SCOPED_ARENA(arena);
    int64_t count = SUMS + (int64_t)course->epochs.count * NUMBERS_IN_EPOCH;
    double *numbers = PLAIT_NEW(&arena, double, count);
    if (!numbers)
        return PLAIT_FAILED;
    numbers[0] = course->loss_sum;
    numbers[1] = course->term_count;
    if (course->epochs.count)
        memcpy(numbers + SUMS, course->epochs.at, course->epochs.count * sizeof(plait_epoch));
    plait_bookmark bookmark = {course->setup.text,
                               plait_tensor_make(PLAIT_F64, 1, &count, numbers)};
    if (course->trainer->rank == 0)
        PLAIT_TRY(plait_write_checkpoint(course->trainer, course->plan.checkpoint, &bookmark));
    course->checkpointed = course->trainer->steps;
    course->checkpoint_time = plait_seconds();
    return PLAIT_OK;
}

static plait_status resume(plait_course *course) {
    /* Passes may choose kernels by the first sizes that they see, and kernels differ in rounding.
     * So this run starts as the first did, with a step that the checkpoint then undoes. */
    plait_batch first = plait_tray_fill(&course->tray, course->data.rows, course->batch);
    PLAIT_TRY(plait_trainer_step(course->trainer, &first, &(double){0}));

    PLAIT_SCOPED_ARENA(arena);
    const char *path = course->plan.checkpoint;
    plait_bookmark bookmark = {course->setup.text};
    PLAIT_TRY(plait_read_checkpoint(course->trainer, path, &arena, &bookmark));
    course->checkpointed = course->trainer->steps;
    int64_t epochs = course->checkpointed / course->steps_in_epoch;
    if (course->checkpointed > course->steps)
        return PLAIT_FAIL("cannot resume from %s: it is past the end of epoch %" PRId64, path,
                          course->plan.epochs);
    if (bookmark.numbers.dims[0] != SUMS + epochs * NUMBERS_IN_EPOCH)
        return PLAIT_FAIL("cannot resume from %s: it is damaged", path);
    const double *numbers = bookmark.numbers.data;
    course->loss_sum = numbers[0];
    course->term_count = numbers[1];
    for (int64_t i = 0; i < epochs; i++)
        PLAIT_TRY(
            PLAIT_PUSH(&course->arena, course->epochs, ((const plait_epoch *)(numbers + SUMS))[i]));
    return PLAIT_OK;
}

/* ---- Starting */

static void order_epoch(plait_course *course) {
    int64_t epoch = course->epochs.count;
    memcpy(course->order, course->data.rows, course->data.count * sizeof *course->order);
    if (!course->plan.keeps_order)
        plait_shuffle(course->order, course->data.count,
                      plait_hash(&epoch, sizeof epoch, course->trainer->how.seed));
}

static plait_status validate_rows(plait_course *course, int64_t first, plait_score *score) {
    plait_batch batch = plait_tray_fill(&course->validation_tray, course->validation.rows + first,
                                        PLAIT_MIN(course->batch, course->validation.count - first));
    return plait_trainer_evaluate(course->trainer, &batch, score) == PLAIT_OK
               ? PLAIT_OK
               : PLAIT_FAIL_IN("%s", course->validation.path);
}

static plait_status read_data(plait_course *course) {
    const plait_course_plan *plan = &course->plan;
    plait_trainer *trainer = course->trainer;
    int64_t default_batch = trainer->fixed_rows > 1 ? trainer->fixed_rows : DEFAULT_BATCH;
    course->batch = (plan->batch ? plan->batch : default_batch) * trainer->n_ranks;
    PLAIT_TRY(
        plait_dataset_read(&course->data, &course->arena, plan->data, &plan->more_data, trainer));
    PLAIT_TRY(plait_dataset_check(&course->data, trainer, course->batch));
    if (plan->validation_data) {
        PLAIT_TRY(plait_dataset_read(&course->validation, &course->arena, plan->validation_data,
                                     NULL, trainer));
        PLAIT_TRY(plait_dataset_check(&course->validation, trainer, course->batch));
    } else if (plan->held_out > 0) {
        PLAIT_TRY(plait_dataset_hold_out(&course->data, plan->held_out, trainer->how.seed,
                                         &course->validation));
    }
    course->batch = PLAIT_MIN(course->batch, course->data.count);
    if (course->validation.count) {
        PLAIT_TRY(plait_tray_make(&course->validation_tray, &course->arena, &course->validation,
                                  course->batch));
        /* What would be refused after the first epoch is refused now. */
        PLAIT_TRY(validate_rows(course, 0, &(plait_score){0}));
    }
    return plait_tray_make(&course->tray, &course->arena, &course->data, course->batch);
}

plait_status plait_course_start(plait_course *course, plait_trainer *trainer,
                                const plait_course_plan *plan) {
    *course =
        (plait_course){.plan = *plan, .trainer = trainer, .peak_rate = trainer->how.learning_rate};
    PLAIT_TRY(read_data(course));
    course->steps_in_epoch = plait_ceil_div(course->data.count, course->batch);
    course->steps = course->steps_in_epoch * plan->epochs;
    plait_text_add(
        &course->setup, "data=%016" PRIx64 " rows=%" PRId64 " batch=%" PRId64 " shuffle=%d",
        plait_dataset_hash(&course->data), course->data.count, course->batch, !plan->keeps_order);
    if (plan->resumes)
        PLAIT_TRY(resume(course));
    if (!(course->order = PLAIT_NEW(&course->arena, int64_t, course->data.count)))
        return PLAIT_FAILED;
    order_epoch(course);
    course->checkpoint_time = plait_seconds();
    return PLAIT_OK;
}

void plait_course_free(plait_course *course) {
    plait_arena_free(&course->arena);
}

/* ---- Going on */

static double learning_rate(const plait_course *course) {
    int64_t done = course->trainer->steps, warmup = course->plan.warmup_steps;
    if (done < warmup)
        return course->peak_rate * (double)(done + 1) / (double)warmup;
    double progress = (double)(done - warmup) / (double)(course->steps - warmup);
    switch (course->plan.schedule) {
    case PLAIT_SCHEDULE_LINEAR:
        return course->peak_rate * (1 - progress);
    case PLAIT_SCHEDULE_COSINE:
        return course->peak_rate * (1 + cos(M_PI * progress)) / 2;
    default:
        return course->peak_rate;
    }
}

static plait_status take_step(plait_course *course) {
    int64_t step = course->trainer->steps % course->steps_in_epoch;
    const int64_t *rows = course->order + step * course->batch;
    int64_t count = PLAIT_MIN(course->batch, course->data.count - step * course->batch);
    plait_batch batch = plait_tray_fill(&course->tray, rows, count);
    double loss = 0;
    plait_status status = plait_trainer_set_learning_rate(course->trainer, learning_rate(course));
    if (status == PLAIT_OK)
        status = plait_trainer_step(course->trainer, &batch, &loss);
    if (status == PLAIT_OK && !isfinite(loss))
        status = PLAIT_FAIL("the loss is %s", isnan(loss) ? "NaN" : "infinite");
    if (status != PLAIT_OK)
        return PLAIT_FAIL_IN("epoch %d, step %" PRId64, course->epochs.count + 1, step + 1);
    for (int64_t i = 0; i < count; i++) {
        course->loss_sum += loss * (double)course->data.terms[rows[i]];
        course->term_count += (double)course->data.terms[rows[i]];
    }
    return PLAIT_OK;
}

static plait_status finish_epoch(plait_course *course) {
    double loss = 0, accuracy = 0, terms = 0;
    for (int64_t first = 0; first < course->validation.count; first += course->batch) {
        plait_score score;
        PLAIT_TRY(validate_rows(course, first, &score));
        loss += score.loss * (double)score.count;
        accuracy += score.accuracy * (double)score.count;
        terms += (double)score.count;
    }
    plait_epoch epoch = {course->loss_sum / course->term_count, terms ? loss / terms : NAN,
                         terms ? accuracy / terms : NAN};
    PLAIT_TRY(PLAIT_PUSH(&course->arena, course->epochs, epoch));
    course->loss_sum = course->term_count = 0;
    order_epoch(course);
    return PLAIT_OK;
}

plait_status plait_course_advance(plait_course *course, bool *stops) {
    PLAIT_TRY(take_step(course));
    int64_t done = course->trainer->steps, every = course->plan.checkpoint_steps;
    bool ends_epoch = done % course->steps_in_epoch == 0;
    if (ends_epoch)
        PLAIT_TRY(finish_epoch(course));
    double votes = *stops;
    PLAIT_TRY(plait_trainer_sum(course->trainer, &votes, 1));
    *stops = votes > 0;
    bool is_due = *stops || ends_epoch || (every && done % every == 0) ||
                  plait_seconds() - course->checkpoint_time > SECONDS_BETWEEN_CHECKPOINTS;
    return is_due ? write_checkpoint(course) : PLAIT_OK;
}
