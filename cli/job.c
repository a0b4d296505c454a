#include "cli/job.h"

#include <inttypes.h>
#include <string.h>

#include "cli/print.h"
#include "cli/roles.h"
#include "cli/terminal.h"
#include "tools/feeds.h"
#include "tools/open.h"
#include "tools/settings.h"
#include "tools/tensor_file.h"
#include "tools/text.h"
#include "tools/timing.h"
#include "tools/train/gradients.h"

bool print_warning(void *user, const plait_event *event) {
    if (event->kind == PLAIT_EVENT_WARNING)
        print_caution(event->name);
    return true;
}

plait_status override_initializers(arguments *args) {
    plait_words given = {0};
    for (int32_t i = 0; i < args->shapes.count; i++)
        PLAIT_TRY(plait_add_word(args->arena, &given, args->shapes.at[i].name));
    for (int32_t i = 0; i < args->inputs.count; i++) {
        const input_file *file = &args->inputs.at[i];
        if (file->name)
            PLAIT_TRY(plait_add_word(args->arena, &given, file->name));
        else if (!plait_ends_with(file->path, ".npy"))
            PLAIT_TRY(plait_list_npz(args->arena, file->path, &given));
    }
    if (given.count == 0)
        return PLAIT_OK;
    plait_config config = config_from(args);
    return plait_add_word(args->arena, &args->settings,
                          plait_override_setting(args->arena, &config, &given));
}

plait_config config_from(const arguments *args) {
    plait_config config = {.size = sizeof(plait_config),
                           .threads = args->threads,
                           .pipeline = args->pipeline,
                           .settings = args->settings.at,
                           .on_event = print_warning};
    if (args->wrt.count) {
        config.pipeline = plait_training_pipeline(args->pipeline);
        config.edit = plait_add_gradient_outputs;
        config.edit_arg = args->wrt.at;
    }
    return config;
}

const char *pipeline_name(const arguments *args) {
    const char *name = config_from(args).pipeline;
    name = name ? name : getenv("PLAIT_PIPELINE");
    return name && *name ? name : "pipeline";
}

plait_status job_load(job *work, const arguments *args, const plait_config *config) {
    show_status("loading %s", args->model);
    double start = plait_seconds();
    *work = (job){.model = plait_open_model(args->model, config)};
    work->load_seconds = plait_seconds() - start;
    clear_status();
    if (work->model && check_roles(args, work->model) == PLAIT_OK)
        return PLAIT_OK;
    plait_model_free(work->model);
    work->model = NULL;
    return PLAIT_FAILED;
}

static plait_status feed_file(plait_feeds *feeds, const input_file *file) {
    if (file->name && plait_ends_with(file->path, ".npz"))
        return plait_feed_csr(feeds, file->name, file->path);
    if (file->name || plait_ends_with(file->path, ".npy"))
        return plait_feed_npy(feeds, file->name, file->path);
    return plait_feed_npz(feeds, file->path);
}

/* A flag that would do, with 1 for each open size, quoted for a shell if the name needs it. */
static plait_text shape_flag(const char *name, const plait_type *type) {
    const char *quote = strpbrk(name, " \t\"$&()*;<>?[\\]`{|}#~!") ? "'" : "";
    plait_text flag = {""};
    plait_text_add(&flag, "--shape %s%s%s=%s", quote, name, quote, type->rank < 0 ? "SIZES" : "");
    for (int32_t axis = 0; axis < type->rank; axis++)
        plait_text_add(&flag, "%s%" PRId64, axis ? "x" : "",
                       plait_dim_is_number(type->dims[axis]) ? type->dims[axis] : 1);
    return flag;
}

static bool has_open_sizes(const plait_type *type) {
    return type->kind == PLAIT_TENSOR && type->dtype && !plait_type_is_fixed(type);
}

/* Names them all at once, so that one more try is enough. */
static plait_status refuse_open_sizes(const plait_feeds *feeds) {
    plait_status status = PLAIT_OK;
    for (int32_t i = 0; i < plait_model_input_count(feeds->model); i++) {
        const char *name = plait_model_input_name(feeds->model, i);
        const plait_type *type = plait_model_input_type(feeds->model, i);
        if (feeds->tensors[i] || !has_open_sizes(type))
            continue;
        if (status == PLAIT_OK)
            status =
                PLAIT_FAIL("input '%s' is %s, so its sizes must be chosen: give --input, or add",
                           name, plait_type_text(type).text);
        plait_set_error("%s %s", plait_last_error(), shape_flag(name, type).text);
    }
    return status;
}

plait_status job_gather_inputs(job *work, const arguments *args) {
    plait_feeds feeds;
    PLAIT_TRY(plait_feeds_start(&feeds, args->arena, work->model));
    for (int32_t i = 0; i < args->inputs.count; i++)
        PLAIT_TRY(feed_file(&feeds, &args->inputs.at[i]));
    for (int32_t i = 0; i < args->shapes.count; i++) {
        const input_shape *shape = &args->shapes.at[i];
        if (plait_feed_random(&feeds, shape->name, shape->rank, shape->dims) != PLAIT_OK)
            return PLAIT_FAIL_IN("--shape");
    }
    PLAIT_TRY(refuse_open_sizes(&feeds));
    for (int32_t i = 0; i < plait_model_input_count(work->model); i++) {
        const plait_type *type = plait_model_input_type(work->model, i);
        if (!feeds.tensors[i])
            PLAIT_TRY(plait_feed_random(&feeds, plait_model_input_name(work->model, i), type->rank,
                                        type->dims));
    }
    work->inputs = feeds.tensors;
    return PLAIT_OK;
}
