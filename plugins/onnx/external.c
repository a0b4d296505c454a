/* Finds the data that a model keeps in files beside it, and maps each such file once. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/onnx/reader.h"

/* The path without links, "." or "..", in the arena. NULL on failure. */
static char *resolved(plait_arena *arena, const char *path) {
    char *real = realpath(path, NULL);
    if (!real) {
        plait_set_error("%m");
        return NULL;
    }
    char *copy = plait_arena_string(arena, real);
    free(real);
    return copy;
}

static bool lies_in(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

/* A model may read only below its own folder. If it is a link, as in a download cache, then so is
 * its data, and the folder that it really lies in counts too. */
static plait_status locate(const reader *r, const char *location, const char **path) {
    if (!r->path)
        return PLAIT_FAIL("a model in memory has no folder; load it by its path");
    if (location[0] == '/')
        return PLAIT_FAIL("the path must be relative to the model's folder");
    char *as_given = plait_arena_string(r->arena, r->path);
    char *real_model = as_given ? resolved(r->arena, r->path) : NULL;
    char *folder = real_model ? resolved(r->arena, dirname(as_given)) : NULL;
    char *joined = folder ? plait_format(r->arena, "%s/%s", folder, location) : NULL;
    *path = joined ? resolved(r->arena, joined) : NULL;
    if (!*path)
        return PLAIT_FAILED;
    if (!lies_in(*path, folder) && !lies_in(*path, dirname(real_model)))
        return PLAIT_FAIL("it lies outside the model's folder");
    return PLAIT_OK;
}

static plait_status map_once(reader *r, const char *location, span *contents) {
    plait_arena *lasting = &r->state->arena;
    void **known = plait_map_slot(lasting, &r->state->files, location, strlen(location));
    if (!known)
        return PLAIT_FAILED;
    if (!*known) {
        const char *path;
        span file;
        PLAIT_TRY(locate(r, location, &path));
        file.at = host->graph_map_file(r->model, path, &file.length);
        PLAIT_TRY(file.at ? refuse_placeholder(file) : PLAIT_FAILED);
        if (!(*known = plait_arena_copy(lasting, &file, 1, sizeof file)))
            return PLAIT_FAILED;
    }
    *contents = *(span *)*known;
    return PLAIT_OK;
}

/* Leaves `count` alone if the text is empty. */
static plait_status parse_count(const char *text, size_t *count) {
    if (text[strspn(text, "0123456789")])
        return PLAIT_FAIL("'%s' is not a number of bytes", text);
    if (text[0])
        *count = strtoull(text, NULL, 10);
    return PLAIT_OK;
}

/* Weights may well lie within a file of another format, so that is named only once they do not. */
static plait_status cut_short(span file) {
    plait_set_error("it is cut short, at %zu bytes", file.length);
    const char *format = other_format(file);
    return format ? PLAIT_FAIL("%s, and seems to be %s", host->last_error(), format) : PLAIT_FAILED;
}

plait_status find_external(reader *r, const tensor_proto *proto, size_t length, span *data) {
    span file;
    size_t offset = 0;
    PLAIT_TRY(parse_count(proto->offset, &offset));
    PLAIT_TRY(parse_count(proto->length, &length));
    PLAIT_TRY(map_once(r, proto->location, &file));
    if (offset > file.length || length > file.length - offset)
        return cut_short(file);
    *data = (span){file.at + offset, length};
    return PLAIT_OK;
}
