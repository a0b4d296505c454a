#include "tools/save.h"

#include <plait/ext/writer.h>
#include <string.h>

#define WRITING_PLUGIN "onnx"

typedef struct {
    plait_model *model;
    const plait_writer *writer;
    plait_write_call call;
    const char *paths[2];
    plait_new_file files[2];
} saving;

static plait_status append(void *user, int32_t which, const void *bytes, size_t length) {
    saving *s = user;
    if (!s->files[which].stream)
        PLAIT_TRY(plait_file_start(&s->files[which], s->paths[which]));
    return plait_file_write(&s->files[which], bytes, length);
}

static const char *dim_name(void *user, plait_dim dim) {
    return plait_model_dim_name(((saving *)user)->model, dim);
}

static plait_status start(saving *s, plait_arena *arena, plait_graph *graph) {
    const char *data_path = plait_format(arena, "%s.data", s->paths[PLAIT_MODEL_FILE]);
    if (!(s->paths[PLAIT_DATA_FILE] = data_path))
        return PLAIT_FAILED;
    s->call = (plait_write_call){.size = sizeof s->call,
                                 .graph = graph,
                                 .data_name = basename(data_path),
                                 .user = s,
                                 .write = append,
                                 .dim_name = dim_name};
    s->writer = plait_model_extension(s->model, WRITING_PLUGIN, PLAIT_EXT_WRITER, &s->call.plugin);
    return s->writer ? PLAIT_OK : PLAIT_FAILED;
}

/* Both files are complete before either takes its name. */
static plait_status finish(saving *s, plait_status status) {
    if (status == PLAIT_OK)
        status = plait_file_flush(&s->files[PLAIT_MODEL_FILE]);
    status = plait_file_finish(&s->files[PLAIT_DATA_FILE], status);
    status = plait_file_finish(&s->files[PLAIT_MODEL_FILE], status);
    return status == PLAIT_OK ? PLAIT_OK
                              : PLAIT_FAIL_IN("cannot write %s", s->paths[PLAIT_MODEL_FILE]);
}

static plait_status write_weights(saving *s, plait_arena *arena,
                                  const plait_named_tensors *weights) {
    const plait_source *source = plait_model_source(s->model);
    if (!source)
        return PLAIT_FAILED;
    plait_new_weight *table = PLAIT_NEW(arena, plait_new_weight, weights->count + 1);
    if (!table)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < weights->count; i++)
        table[i] = (plait_new_weight){sizeof *table, weights->at[i].name, &weights->at[i].tensor};
    PLAIT_TRY(start(s, arena, plait_model_graph(s->model)));
    return s->writer->write_source(&s->call, source, table);
}

plait_status plait_save_weights(plait_model *model, const plait_named_tensors *weights,
                                const char *path) {
    PLAIT_SCOPED_ARENA(arena);
    saving s = {.model = model, .paths = {path}};
    return finish(&s, write_weights(&s, &arena, weights));
}

plait_status plait_save_graph(plait_model *model, plait_graph *graph, const char *path) {
    PLAIT_SCOPED_ARENA(arena);
    saving s = {.model = model, .paths = {path}};
    plait_status status = start(&s, &arena, graph);
    return finish(&s, status == PLAIT_OK ? s.writer->write_graph(&s.call) : status);
}
