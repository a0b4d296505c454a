#include "cli/roles.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* A file that exists is known by its inode, and any other by its folder's and its name. */
typedef struct {
    struct stat facts;
    const char *name;
} identity;

static bool identify(const char *path, identity *id) {
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    id->name = "";
    if (stat(path, &id->facts) == 0)
        return true;
    id->name = slash ? slash + 1 : path;
    snprintf(folder, sizeof folder, "%s", path);
    return stat(dirname(folder), &id->facts) == 0;
}

static bool are_one(const char *path, const char *other) {
    identity a, b;
    return path && other && identify(path, &a) && identify(other, &b) &&
           a.facts.st_dev == b.facts.st_dev && a.facts.st_ino == b.facts.st_ino &&
           strcmp(a.name, b.name) == 0;
}

plait_status check_apart(const char *written, const char *other, const char *role) {
    return are_one(written, other) ? PLAIT_FAIL("cannot write %s: it is also %s", written, role)
                                   : PLAIT_OK;
}

static plait_status check_part(void *written, const plait_source *file) {
    return check_apart(written, file->path, "a part of the model");
}

static plait_status check_model(const char *written, const arguments *args,
                                const plait_model *model) {
    PLAIT_TRY(check_apart(written, args->model, "the model"));
    return model ? plait_model_list_files(model, check_part, (void *)written) : PLAIT_OK;
}

static plait_status check_inputs(const char *written, const arguments *args) {
    for (int32_t i = 0; i < args->inputs.count; i++)
        PLAIT_TRY(check_apart(written, args->inputs.at[i].path, "an input"));
    return PLAIT_OK;
}

plait_status check_unread(const char *written, const arguments *args, const plait_model *model) {
    PLAIT_TRY(check_model(written, args, model));
    PLAIT_TRY(check_inputs(written, args));
    return check_apart(written, args->pipeline, "the pipeline");
}

plait_status check_roles(const arguments *args, const plait_model *model) {
    const command *chosen = args->command;
    bool writes_a_model = chosen == &train_command ||
                          (chosen == &opt_command && plait_ends_with(args->output, ".onnx"));
    if (!writes_a_model || !are_one(args->output, args->model))
        PLAIT_TRY(check_model(args->output, args, model));
    if (chosen != &tune_command)
        PLAIT_TRY(check_apart(args->output, args->pipeline, "the pipeline"));
    PLAIT_TRY(check_inputs(args->output, args));
    PLAIT_TRY(check_apart(args->report, args->output, "the output"));
    return check_unread(args->report, args, model);
}
