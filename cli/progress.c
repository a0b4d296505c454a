#include "cli/progress.h"

#include <inttypes.h>
#include <math.h>

#include "cli/print.h"
#include "cli/terminal.h"
#include "tools/timing.h"

#define SECONDS_BETWEEN_GAUGES 0.1

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static plait_text duration_text(double seconds) {
    plait_text out = {""};
    int64_t whole = llround(seconds);
    if (whole < 60)
        plait_text_add(&out, "%.1f s", seconds);
    else if (whole < 3600)
        plait_text_add(&out, "%" PRId64 " min %" PRId64 " s", whole / 60, whole % 60);
    else
        plait_text_add(&out, "%" PRId64 " h %" PRId64 " min", whole / 3600, whole / 60 % 60);
    return out;
}

static void print_weights(const plait_trainer *trainer) {
    int64_t total = 0;
    for (int32_t i = 0; i < trainer->weights.count; i++) {
        const plait_named_tensor *weight = &trainer->weights.at[i];
        printf("  %-24s %s\n", plait_tensor_text(&weight->tensor).text,
               printable(weight->name).text);
        total += plait_tensor_count(&weight->tensor);
    }
    printf("training %d weight%s, with %" PRId64 " number%s", trainer->weights.count,
           plural(trainer->weights.count), total, plural(total));
    if (trainer->tracked.count)
        printf(", and the statistics of %zu batch norm%s", trainer->tracked.count,
               plural((int64_t)trainer->tracked.count));
    putchar('\n');
}

static void print_course(const plait_course *course) {
    const plait_trainer *trainer = course->trainer;
    printf("%" PRId64 " epoch%s over %" PRId64 " row%s, in batches of %" PRId64,
           course->plan.epochs, plural(course->plan.epochs), course->data.count,
           plural(course->data.count), course->batch);
    if (trainer->n_ranks > 1)
        printf(" over %d ranks", trainer->n_ranks);
    if (course->validation.count)
        printf(", validated on %" PRId64, course->validation.count);
    putchar('\n');
    if (trainer->fixed_rows && trainer->fixed_rows * trainer->n_ranks < course->batch)
        printf("the model takes %" PRId64
               " row%s at a time, so each batch runs in pieces; an export "
               "with a symbolic batch size trains faster\n",
               trainer->fixed_rows, plural(trainer->fixed_rows));
    if (trainer->steps)
        printf("resuming after step %" PRId64 " of %" PRId64 "\n", trainer->steps, course->steps);
}

progress progress_start(const plait_course *course, bool prints, bool has_gauge) {
    if (prints) {
        print_weights(course->trainer);
        print_course(course);
        fflush(stdout);
    }
    return (progress){.prints = prints,
                      .has_gauge = has_gauge,
                      .epochs_shown = course->epochs.count,
                      .first_step = course->trainer->steps + 1,
                      .epoch_time = plait_seconds()};
}

static void print_epoch(const plait_course *course, double seconds) {
    const plait_epoch *epoch = &course->epochs.at[course->epochs.count - 1];
    printf("epoch %d/%" PRId64 "  loss %.5g", course->epochs.count, course->plan.epochs,
           epoch->loss);
    if (course->validation.count)
        printf("  validation loss %.5g", epoch->validation_loss);
    if (!isnan(epoch->validation_accuracy))
        printf("  accuracy %.2f%%", 100 * epoch->validation_accuracy);
    printf("  %s\n", duration_text(seconds).text);
    fflush(stdout);
}

static void draw_gauge(const progress *shown, const plait_course *course, double now) {
    int64_t done = course->trainer->steps;
    plait_text left = {""};
    if (done > shown->first_step) {
        double pace = (now - shown->start_time) / (double)(done - shown->first_step);
        plait_text_add(&left, "  %s left",
                       duration_text(pace * (double)(course->steps - done)).text);
    }
    show_status("epoch %d/%" PRId64 "  step %" PRId64 "/%" PRId64 "  loss %.5g%s",
                course->epochs.count + 1, course->plan.epochs, done % course->steps_in_epoch,
                course->steps_in_epoch, course->loss_sum / fmax(course->term_count, 1), left.text);
}

void progress_show(progress *shown, const plait_course *course) {
    double now = plait_seconds();
    /* The first step compiles, so the pace is taken from its end. */
    if (course->trainer->steps == shown->first_step)
        shown->start_time = now;
    if (shown->epochs_shown < course->epochs.count) {
        clear_status();
        if (shown->prints)
            print_epoch(course, now - shown->epoch_time);
        shown->epochs_shown++;
        shown->epoch_time = now;
    } else if (shown->has_gauge && now - shown->gauge_time >= SECONDS_BETWEEN_GAUGES) {
        draw_gauge(shown, course, now);
        shown->gauge_time = now;
    }
}

json_t *course_json(const plait_course *course) {
    json_t *weights = json_array(), *losses = json_array();
    json_t *validation_losses = json_array(), *accuracies = json_array();
    for (int32_t i = 0; i < course->trainer->weights.count; i++)
        weights = plait_json_append(weights, plait_json_text(course->trainer->weights.at[i].name));
    for (int32_t i = 0; i < course->epochs.count; i++) {
        const plait_epoch *epoch = &course->epochs.at[i];
        losses = plait_json_append(losses, plait_json_number(epoch->loss));
        validation_losses =
            plait_json_append(validation_losses, plait_json_number(epoch->validation_loss));
        accuracies = plait_json_append(accuracies, plait_json_number(epoch->validation_accuracy));
    }
    return json_pack("{so so so so sI}", "weights", weights, "losses", losses, "validation_losses",
                     validation_losses, "validation_accuracies", accuracies, "steps",
                     (json_int_t)course->steps);
}
