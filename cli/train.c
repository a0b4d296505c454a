/* plait train */
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/job.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/roles.h"
#include "cli/terminal.h"
#include "cli/train_flags.h"
#include "tools/file.h"

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int signal) {
    is_interrupted = 1;
}

/* The first one lets the step end, and the second ends the process. */
static void catch_interrupts(void) {
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

/* Hours of training should not end in a refusal to write, nor be lost to a forgotten flag. */
static plait_status check_files(const arguments *args, const plait_course_plan *plan,
                                const plait_model *model) {
    PLAIT_TRY(check_roles(args, model));
    PLAIT_TRY(plait_check_writable(args->output));
    PLAIT_TRY(plait_check_writable(plan->checkpoint));
    const char *const data[] = {plan->data, plan->validation_data};
    for (int32_t i = 0; i < PLAIT_COUNT(data); i++) {
        PLAIT_TRY(check_apart(args->output, data[i], "the data"));
        PLAIT_TRY(check_apart(plan->checkpoint, data[i], "the data"));
    }
    PLAIT_TRY(check_unread(plan->checkpoint, args, model));
    PLAIT_TRY(check_apart(plan->checkpoint, args->output, "the output"));
    plait_text warning = {""};
    plait_text_add(&warning, "without --resume, this run will replace %s", plan->checkpoint);
    if (!plan->resumes && access(plan->checkpoint, F_OK) == 0)
        print_caution(warning.text);
    return PLAIT_OK;
}

static plait_status take_steps(plait_course *course, progress *shown) {
    for (bool stops = false; course->trainer->steps < course->steps;) {
        if (stops)
            return PLAIT_FAIL("interrupted");
        stops = is_interrupted;
        PLAIT_TRY(plait_course_advance(course, &stops));
        progress_show(shown, course);
    }
    return PLAIT_OK;
}

static plait_status follow_course(const arguments *args, plait_course *course) {
    bool leads = course->trainer->rank == 0;
    progress shown = progress_start(course, leads && !args->json, leads);
    catch_interrupts();
    plait_status status = take_steps(course, &shown);
    clear_status();
    if (status == PLAIT_OK && leads)
        status = plait_trainer_save(course->trainer, args->output);
    if (status != PLAIT_OK && course->checkpointed)
        return PLAIT_FAIL("%s; --resume goes on after step %" PRId64 ", from %s",
                          plait_last_error(), course->checkpointed, course->plan.checkpoint);
    return status;
}

/* --input adds arrays to those of --data. */
static plait_status read_inputs(const arguments *args, plait_named_tensors *arrays) {
    for (int32_t i = 0; i < args->inputs.count; i++) {
        const input_file *file = &args->inputs.at[i];
        plait_named_tensor array = {file->name};
        PLAIT_TRY(file->name ? plait_read_npy(args->arena, file->path, &array.tensor)
                             : plait_read_npz(args->arena, file->path, arrays));
        if (file->name)
            PLAIT_TRY(PLAIT_PUSH(args->arena, *arrays, array));
    }
    return PLAIT_OK;
}

static plait_status train_with(const arguments *args, plait_trainer *trainer,
                               plait_course *course) {
    const train_flags *own = args->own;
    plait_course_plan plan = own->plan;
    if (!plan.checkpoint &&
        !(plan.checkpoint = plait_format(args->arena, "%s.checkpoint", args->output)))
        return PLAIT_FAILED;
    if (trainer->rank == 0)
        PLAIT_TRY(check_files(args, &plan, trainer->model));
    PLAIT_TRY(read_inputs(args, &plan.more_data));
    PLAIT_TRY(plait_course_start(course, trainer, &plan));
    PLAIT_TRY(follow_course(args, course));
    if (trainer->rank != 0)
        return PLAIT_OK;
    if (!own->plan.checkpoint)
        unlink(plan.checkpoint);
    if (args->json)
        return print_json(course_json(course));
    printf("saved %s\n", args->output);
    return PLAIT_OK;
}

static plait_status train(const arguments *args) {
    plait_config config = config_from(args);
    config.edit = NULL;
    plait_trainer *trainer =
        plait_trainer_load(args->model, &config, &((train_flags *)args->own)->how);
    if (!trainer)
        return PLAIT_FAILED;
    plait_course course = {0};
    plait_status status = train_with(args, trainer, &course);
    if (status != PLAIT_OK && trainer->rank != 0)
        plait_prefix_error("rank %d", trainer->rank);
    plait_course_free(&course);
    plait_trainer_free(trainer);
    return status;
}

const command train_command = {
    .name = "train",
    .summary = "Train a model on the arrays in a file",
    .examples = "  plait train model.onnx --data data.npz --output trained.onnx --epochs 5\n"
                "  plait train model.onnx --data data.npz -o tuned.onnx --new-head 3 \\\n"
                "      --freeze 'encoder.*' --validation 0.1\n"
                "  mpirun -n 2 plait train model.onnx --data data.npz -o trained.onnx",
    .options = train_options,
    .parse = parse_train_flag,
    .own_bytes = sizeof(train_flags),
    .loads_itself = true,
    .run = train,
};
