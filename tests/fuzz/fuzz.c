#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

#include "tools/feeds.h"

enum { MOST_ELEMENTS = 1 << 14, MOST_STEPS = 400 };

static char scratch[] = "/tmp/plait-fuzz-XXXXXX";

static void remove_scratch(void) {
    unlink(scratch);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    host = plait_host_table();
    insist(close(mkstemp(scratch)) == 0 && atexit(remove_scratch) == 0, "no scratch file");
    return 0;
}

void insist(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "%s (the last error: %s)\n", what, plait_last_error());
    abort();
}

size_t pick(unsigned *seed, size_t limit) {
    return (size_t)rand_r(seed) % limit;
}

int64_t telling_integer(unsigned *seed) {
    static const int64_t small[] = {0, 0, 0, 1, 1, -1, -1, 2, -2, 3, 4, 5, 7, 11, 16, 33, 256};
    static const int powers[] = {31, 31, 32, 32, 40, 44, 61, 62, 62, 63, 63, 63};
    if (pick(seed, 2))
        return PICK_FROM(seed, small);
    uint64_t large = ((uint64_t)1 << PICK_FROM(seed, powers)) - pick(seed, 2);
    return (int64_t)(pick(seed, 5) ? large : -large);
}

plait_config small_config(size_t input_size) {
    static const char *const settings[] = {"fuser_cpu.compiler=tcc", "pipeline.memory_megabytes=8",
                                           NULL};
    bool is_plain = input_size % 2;
    return (plait_config){sizeof(plait_config), .threads = 1, is_plain ? "reference" : "pipeline",
                          settings + is_plain};
}

const char *as_file(const void *data, size_t size) {
    FILE *file = fopen(scratch, "we");
    insist(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, "cannot write");
    return scratch;
}

const char *as_archive(const uint8_t *data, size_t size) {
    if (size < 2 || memcmp(data, "@@", 2) != 0)
        return as_file(data, size);
    zip_t *archive = zip_open(scratch, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    insist(archive, "cannot make an archive");
    for (const uint8_t *at = data, *end = data + size; at < end;) {
        const uint8_t *name = at + 2;
        at = memmem(name, end - name, "@@", 2) ?: end;
        const uint8_t *rest = memchr(name, '\0', at - name);
        zip_source_t *member = rest ? zip_source_buffer(archive, rest + 1, at - rest - 1, 0) : NULL;
        zip_int64_t index = member ? zip_file_add(archive, (const char *)name, member, 0) : -1;
        if (index < 0)
            zip_source_free(member);
        else
            zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
    }
    insist(zip_close(archive) == 0, "cannot write an archive");
    return scratch;
}

/* Declines an input that is too large to be worth the time. */
static plait_status feed(plait_feeds *feeds, int32_t index, int64_t open_size) {
    plait_type type = *plait_model_input_type(feeds->model, index);
    double count = 1;
    if (type.rank < 0)
        type = (plait_type){.rank = 2, .dims = {2, open_size}};
    for (int32_t axis = 0; axis < type.rank; axis++) {
        if (!plait_dim_is_number(type.dims[axis]))
            type.dims[axis] = open_size;
        count *= (double)type.dims[axis];
    }
    const char *name = plait_model_input_name(feeds->model, index);
    return count > MOST_ELEMENTS ? PLAIT_DECLINED
                                 : plait_feed_random(feeds, name, type.rank, type.dims);
}

static bool is_out_of_steps(void *left) {
    return --*(int32_t *)left < 0;
}

static plait_status run(plait_model *model, int64_t open_size) {
    PLAIT_SCOPED_ARENA(arena);
    plait_feeds feeds;
    PLAIT_TRY(plait_feeds_start(&feeds, &arena, model));
    for (int32_t i = 0; i < plait_model_input_count(model); i++)
        PLAIT_TRY(feed(&feeds, i, open_size));
    int32_t count = plait_model_output_count(model);
    plait_tensor *results = PLAIT_NEW(&arena, plait_tensor, count);
    plait_tensor **outputs = PLAIT_NEW(&arena, plait_tensor *, count);
    for (int32_t i = 0; i < count; i++)
        outputs[i] = &results[i];
    plait_call call = {sizeof call, feeds.tensors, outputs, is_out_of_steps,
                       &(int32_t){MOST_STEPS}};
    PLAIT_TRY(plait_model_run(model, &call));
    for (int32_t i = 0; i < count; i++)
        plait_free(results[i].data);
    return PLAIT_OK;
}

void exercise(plait_model *model) {
    if (model && run(model, 3) != PLAIT_DECLINED)
        run(model, 0);
    plait_model_free(model);
}
