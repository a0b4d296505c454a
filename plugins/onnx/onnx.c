/* The reader of ONNX models: it parses the file, inlines its functions, checks that Plait has all
 * that it needs, puts the nodes in order and builds the graph. Weights stay where they lie. */
#include <string.h>

#include "plugins/onnx/writer.h"

static plait_status parse_file(plait_arena *arena, span file, model_proto *model) {
    if (file.length == 0)
        return PLAIT_FAIL("it is empty");
    PLAIT_TRY(parse_model(arena, file, model));
    if (!model->graph)
        return PLAIT_FAIL("it holds no graph: it is cut short, or it is not an ONNX model");
    if (model->opsets.count == 0)
        return PLAIT_FAIL("it names no opset: it is cut short, or it is not an ONNX model");
    return PLAIT_OK;
}

plait_status parse_source(plait_arena *arena, const plait_source *source, model_proto *model) {
    span file = {source->bytes, source->length};
    if (parse_file(arena, file, model) == PLAIT_OK)
        return PLAIT_OK;
    PLAIT_TRY(refuse_placeholder(file));
    return other_format(file) ? PLAIT_FAIL("it is %s", other_format(file)) : PLAIT_FAILED;
}

plait_status prepare_model(reader *r, model_proto *model) {
    PLAIT_TRY(inline_functions(r->arena, model));
    PLAIT_TRY(convert_gradients(r->arena, model->graph));
    PLAIT_TRY(survey_model(r, model));
    PLAIT_TRY(apply_overrides(r, model));
    PLAIT_TRY(fix_sizes(r, model->graph));
    return order_graph(r->arena, model->graph);
}

static plait_status read_model(void *state, const plait_source *source, plait_graph *graph) {
    PLAIT_SCOPED_ARENA(arena);
    reader r = {.state = state, .arena = &arena, .model = graph, .path = source->path};
    model_proto model;
    PLAIT_TRY(parse_source(&arena, source, &model));
    if (prepare_model(&r, &model) == PLAIT_OK && build_model(&r, model.graph) == PLAIT_OK)
        return PLAIT_OK;
    return PLAIT_FAIL("%s ('plait check' lists all that stops a model)", host->last_error());
}

static plait_status start(const plait_options *options, void **state) {
    onnx_state *made = *state = host->allocate(sizeof *made);
    if (!made)
        return PLAIT_FAILED;
    *made = (onnx_state){.largest_file = plait_option_int(options, "largest_file_mb") << 20,
                         .overrides = host->option(options, "override"),
                         .sizes = host->option(options, "sizes")};
    return PLAIT_OK;
}

static void stop(void *state) {
    plait_arena_free(&((onnx_state *)state)->arena);
    host->free(state);
}

static const void *extension(const char *id) {
    static const plait_writer writes = {sizeof writes, write_graph, write_source};
    static const plait_inspector inspects = {sizeof inspects, describe_model, check_model};
    if (strcmp(id, PLAIT_EXT_INSPECT) == 0)
        return &inspects;
    return strcmp(id, PLAIT_EXT_WRITER) == 0 ? &writes : NULL;
}

static const plait_option options[] = {
    PLAIT_OPTION(INT, "largest_file_mb", "2047",
                 "A model that is saved and would be larger has its weights in NAME.data",
                 .max = 2047),
    PLAIT_OPTION(TEXT, "override", "",
                 "Initializers, also listed as inputs, that the caller will give. Spaces part the "
                 "names, and %20 is a space within one"),
    PLAIT_OPTION(TEXT, "sizes", "",
                 "Numbers for the named sizes of inputs and outputs, as in batch=1 length=128"),
    {0},
};

PLAIT_PLUGIN(.summary = "Reads and writes ONNX models", .options = options, .start = start,
             .stop = stop, .read = read_model, .extension = extension)
