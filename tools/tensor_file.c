#include "tools/tensor_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <zip.h>

#include "sdk/base/map.h"
#include "tools/npy.h"

#define SUFFIX ".npy"

static zip_t *open_archive(const char *path) {
    int code;
    zip_t *archive = zip_open(path, ZIP_RDONLY, &code);
    if (!archive) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        plait_set_error("%s", code == ZIP_ER_NOZIP ? "this is not a .npz archive, or is cut short"
                                                   : zip_error_strerror(&error));
        zip_error_fini(&error);
    }
    return archive;
}

/* ---- Reading */

static plait_status read_npy(plait_arena *arena, const char *path, plait_tensor *tensor) {
    size_t length;
    char *bytes = plait_read_file(arena, path, &length);
    return bytes ? plait_npy_parse(arena, bytes, length, tensor) : PLAIT_FAILED;
}

plait_status plait_read_npy(plait_arena *arena, const char *path, plait_tensor *tensor) {
    return read_npy(arena, path, tensor) == PLAIT_OK ? PLAIT_OK : PLAIT_FAIL_IN("%s", path);
}

static plait_status read_member(plait_arena *arena, zip_t *archive, const zip_stat_t *member,
                                plait_tensor *tensor) {
    /* Deflate shrinks nothing further, so a larger size is a damaged one. */
    enum { BEST_RATIO = 1032 };
    if (member->size / BEST_RATIO > member->comp_size)
        return PLAIT_FAIL("the archive is damaged");
    char *bytes = plait_allocate_data(arena, member->size);
    if (!bytes)
        return PLAIT_FAILED;
    zip_file_t *file = zip_fopen_index(archive, member->index, 0);
    if (!file)
        return PLAIT_FAIL("%s", zip_strerror(archive));
    zip_int64_t length = zip_fread(file, bytes, member->size);
    /* The checksum is compared only by a read that meets the end. */
    bool whole = length >= 0 && zip_fread(file, &(char){0}, 1) == 0;
    plait_status status = whole ? plait_npy_parse(arena, bytes, length, tensor)
                                : PLAIT_FAIL("the archive is damaged: %s", zip_file_strerror(file));
    zip_fclose(file);
    return status;
}

/* What a desktop adds when it packs files. */
static bool is_litter(const char *name) {
    return plait_ends_with(name, "/") || strncmp(name, "__MACOSX/", strlen("__MACOSX/")) == 0;
}

/* Either of `tensors` and `names` is NULL. */
static plait_status read_members(plait_arena *arena, zip_t *archive, plait_named_tensors *tensors,
                                 plait_words *names) {
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); index++) {
        zip_stat_t member;
        if (zip_stat_index(archive, index, 0, &member) != 0)
            return PLAIT_FAIL("%s", zip_strerror(archive));
        if (is_litter(member.name))
            continue;
        char *name = plait_arena_string(arena, member.name);
        plait_tensor tensor;
        if (!name || (tensors && read_member(arena, archive, &member, &tensor) != PLAIT_OK))
            return PLAIT_FAIL_IN("%s", member.name);
        if (plait_ends_with(name, SUFFIX))
            name[strlen(name) - strlen(SUFFIX)] = '\0';
        PLAIT_TRY(tensors ? PLAIT_PUSH(arena, *tensors, (plait_named_tensor){name, tensor})
                          : plait_add_word(arena, names, name));
    }
    return PLAIT_OK;
}

static plait_status read_npz(plait_arena *arena, const char *path, plait_named_tensors *tensors,
                             plait_words *names) {
    zip_t *archive = plait_file_length(path, &(size_t){0}) == PLAIT_OK ? open_archive(path) : NULL;
    if (!archive)
        return PLAIT_FAIL_IN("%s", path);
    plait_status status = read_members(arena, archive, tensors, names);
    zip_discard(archive);
    return status == PLAIT_OK ? PLAIT_OK : PLAIT_FAIL_IN("%s", path);
}

plait_status plait_read_npz(plait_arena *arena, const char *path, plait_named_tensors *tensors) {
    return read_npz(arena, path, tensors, NULL);
}

plait_status plait_list_npz(plait_arena *arena, const char *path, plait_words *names) {
    return read_npz(arena, path, NULL, names);
}

/* ---- Writing */

/* libzip reads the header and the data only when the archive is closed. */
static plait_status add_member(plait_arena *arena, zip_t *archive,
                               const plait_named_tensor *named) {
    const char *name = plait_format(arena, "%s" SUFFIX, named->name);
    plait_npy_parts *npy = PLAIT_NEW(arena, plait_npy_parts, 1);
    if (!name || !npy)
        return PLAIT_FAILED;
    if (plait_npy_encode(arena, &named->tensor, npy) != PLAIT_OK)
        return PLAIT_FAIL_IN("%s", name);

    zip_buffer_fragment_t parts[] = {{(zip_uint8_t *)npy->header, npy->header_bytes},
                                     {npy->data, npy->data_bytes}};
    zip_source_t *source = zip_source_buffer_fragment(archive, parts, PLAIT_COUNT(parts), false);
    zip_int64_t index = source ? zip_file_add(archive, name, source, 0) : -1;
    if (index < 0)
        zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0)
        return PLAIT_FAIL("%s: %s", name, zip_strerror(archive));
    return PLAIT_OK;
}

/* What libzip writes to, in place of a temporary file of its own. */
typedef struct {
    plait_new_file file;
    zip_error_t error;
} sink;

static zip_int64_t sink_result(sink *s, bool worked, zip_int64_t result) {
    if (!worked)
        zip_error_set(&s->error, ZIP_ER_WRITE, errno);
    return worked ? result : -1;
}

/* To be read, it is empty. */
static zip_int64_t sink_command(void *user, void *data, zip_uint64_t length,
                                zip_source_cmd_t command) {
    static const char no_members[22] = "PK\5\6";
    sink *s = user;
    FILE *stream = s->file.stream;
    const zip_source_args_seek_t *seek = data;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&s->error, data, length);
    case ZIP_SOURCE_WRITE:
        return sink_result(s, fwrite(data, 1, length, stream) == length, (zip_int64_t)length);
    case ZIP_SOURCE_SEEK_WRITE:
        return sink_result(s, fseeko(stream, seek->offset, seek->whence) == 0, 0);
    case ZIP_SOURCE_TELL_WRITE:
        return ftello(stream);
    case ZIP_SOURCE_REMOVE: /* is what libzip does with an empty archive */
        return sink_result(s, fwrite(no_members, sizeof no_members, 1, stream) == 1, 0);
    default:
        return 0;
    }
}

static bool is_repeat(const plait_tensor *a, const plait_tensor *b) {
    bool is_alike = a->dtype == b->dtype && plait_same_dims(a, b);
    if (!is_alike || a->dtype != PLAIT_STRING)
        return is_alike && memcmp(a->data, b->data, plait_tensor_bytes(a)) == 0;
    for (int64_t i = 0; is_alike && i < plait_tensor_count(a); i++)
        is_alike = strcmp(((char **)a->data)[i], ((char **)b->data)[i]) == 0;
    return is_alike;
}

/* A model may list one output twice. */
static plait_status fill_and_close(zip_t *archive, const plait_named_tensors *tensors) {
    PLAIT_SCOPED_ARENA(arena);
    plait_map added = {0};
    for (int32_t i = 0; i < tensors->count; i++) {
        plait_named_tensor *named = &tensors->at[i];
        void **earlier = plait_map_slot(&arena, &added, named->name, strlen(named->name));
        if (!earlier)
            return PLAIT_FAILED;
        if (!*earlier)
            PLAIT_TRY(add_member(&arena, archive, named));
        else if (!is_repeat(*earlier, &named->tensor))
            return PLAIT_FAIL("two arrays are named '%s'", named->name);
        *earlier = &named->tensor;
    }
    return zip_close(archive) == 0 ? PLAIT_OK : PLAIT_FAIL("%s", zip_strerror(archive));
}

static plait_status write_archive(sink *s, const plait_named_tensors *tensors) {
    zip_source_t *source = zip_source_function_create(sink_command, s, &s->error);
    zip_t *archive =
        source ? zip_open_from_source(source, ZIP_CREATE | ZIP_TRUNCATE, &s->error) : NULL;
    if (!archive) {
        zip_source_free(source);
        return PLAIT_FAIL("%s", zip_error_strerror(&s->error));
    }
    plait_status status = fill_and_close(archive, tensors);
    if (status != PLAIT_OK)
        zip_discard(archive);
    return status;
}

static plait_status write_npz(const char *path, const plait_named_tensors *tensors) {
    sink s = {0};
    zip_error_init(&s.error);
    plait_status status = plait_file_start(&s.file, path);
    if (status == PLAIT_OK)
        status = write_archive(&s, tensors);
    zip_error_fini(&s.error);
    return plait_file_finish(&s.file, status);
}

plait_status plait_write_npz(const char *path, const plait_named_tensors *tensors) {
    return write_npz(path, tensors) == PLAIT_OK ? PLAIT_OK : PLAIT_FAIL_IN("cannot write %s", path);
}
