/* The reader of ONNX models: it parses the file, checks that Plait has all that the model needs,
 * puts the nodes in order and builds the graph. Weights stay where they lie in the file. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "plugins/onnx/writer.h"

enum { NEWEST_OPSET = 29 };

static bool starts_with(span file, const char *text) {
    size_t length = strlen(text);
    return file.length >= length && strncasecmp((const char *)file.at, text, length) == 0;
}

/* Improves on the parser's message, for the things that people most often take for a model. */
static plait_status explain_refusal(span file) {
    static const struct {
        const char *start, *message;
    } lookalikes[] = {
        {"version https://git-lfs", "it is a Git LFS pointer: fetch the model with 'git lfs pull'"},
        {"<!doctype html", "it is an HTML page, not an ONNX model: check the download's address"},
        {"<html", "it is an HTML page, not an ONNX model: check the download's address"},
        {"{", "it is JSON, not an ONNX model"},
        {"PK\3\4", "it is a zip archive, such as a PyTorch checkpoint, not an ONNX model"},
        {"\x1f\x8b", "it is compressed with gzip: unpack it first"},
    };
    while (file.length > 0 &&
           (isspace(file.at[0]) || file.at[0] >= 0xbb)) /* or a byte order mark */
        file = (span){file.at + 1, file.length - 1};
    for (int32_t i = 0; i < PLAIT_COUNT(lookalikes); i++)
        if (starts_with(file, lookalikes[i].start))
            return host->fail(lookalikes[i].message);
    return PLAIT_FAILED;
}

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

static plait_status read_opsets(reader *r, const model_proto *model) {
    for (int32_t i = 0; i < model->opsets.count; i++) {
        opset_proto *opset = model->opsets.at[i];
        if (!opset->domain[0] && (opset->version < 1 || opset->version > NEWEST_OPSET))
            return PLAIT_FAIL("it is written for opset %" PRId64 ", and Plait knows those up to %d",
                              opset->version, NEWEST_OPSET);
        void **slot = plait_map_slot(r->arena, &r->opsets, opset->domain, strlen(opset->domain));
        if (!slot)
            return PLAIT_FAILED;
        *slot = opset;
    }
    return PLAIT_OK;
}

/* The operators that no loaded plugin defines, each once. */
typedef struct missing_ops {
    plait_map seen;
    PLAIT_ARRAY(char) list;
} missing_ops;

static plait_status note_missing(plait_arena *arena, missing_ops *missing, const node_proto *node) {
    plait_text name = {""};
    plait_text_add(&name, ", %s%s%s", node->domain, node->domain[0] ? "." : "", node->op);
    void **seen = plait_map_slot(arena, &missing->seen, name.text, strlen(name.text));
    if (!seen)
        return PLAIT_FAILED;
    for (const char *c = name.text; !*seen && *c; c++)
        PLAIT_TRY(PLAIT_PUSH(arena, missing->list, *c));
    *seen = missing;
    return PLAIT_OK;
}

static plait_status find_missing(reader *r, const graph_proto *graph, missing_ops *missing) {
    for (int32_t i = 0; i < graph->nodes.count; i++) {
        const node_proto *node = graph->nodes.at[i];
        if (!is_constant_node(node) && !host->find_op(r->model, node->domain, node->op))
            PLAIT_TRY(note_missing(r->arena, missing, node));
        else if (!plait_map_get(&r->opsets, node->domain, strlen(node->domain)))
            return PLAIT_FAIL("it uses %s, but names no opset for its domain", node->op);
        for (int32_t k = 0; k < node->attrs.count; k++)
            if (node->attrs.at[k]->graph)
                PLAIT_TRY(find_missing(r, node->attrs.at[k]->graph, missing));
    }
    return PLAIT_OK;
}

static plait_status check_operators(reader *r, const graph_proto *graph) {
    missing_ops missing = {0};
    PLAIT_TRY(find_missing(r, graph, &missing));
    if (missing.list.count == 0)
        return PLAIT_OK;
    PLAIT_TRY(PLAIT_PUSH(r->arena, missing.list, '\0'));
    return PLAIT_FAIL("unsupported operator%s: %s", missing.seen.count > 1 ? "s" : "",
                      missing.list.at + strlen(", "));
}

static plait_status read_model(void *state, const plait_source *source, plait_graph *graph) {
    PLAIT_SCOPED_ARENA(arena);
    reader r = {.state = state, .arena = &arena, .model = graph, .path = source->path};
    span file = {source->bytes, source->length};
    model_proto model;
    if (parse_file(&arena, file, &model) != PLAIT_OK)
        return explain_refusal(file);
    PLAIT_TRY(read_opsets(&r, &model));
    PLAIT_TRY(check_operators(&r, model.graph));
    PLAIT_TRY(order_graph(&arena, model.graph));
    return build_model(&r, model.graph);
}

static plait_status start(const plait_options *options, void **state) {
    onnx_state *made = *state = host->allocate(sizeof *made);
    if (!made)
        return PLAIT_FAILED;
    *made = (onnx_state){.largest_file = plait_option_int(options, "largest_file_mb") << 20};
    return PLAIT_OK;
}

static void stop(void *state) {
    plait_arena_free(&((onnx_state *)state)->arena);
    host->free(state);
}

static const void *extension(const char *id) {
    static const plait_writer offered = {sizeof offered, write_graph, write_source};
    return strcmp(id, PLAIT_EXT_WRITER) == 0 ? &offered : NULL;
}

static const plait_option options[] = {
    PLAIT_OPTION(INT, "largest_file_mb", "2047",
                 "A model that is saved and would be larger has its weights in NAME.data",
                 .max = 2047),
    {0},
};

PLAIT_PLUGIN(.summary = "Reads and writes ONNX models", .options = options, .start = start,
             .stop = stop, .read = read_model, .extension = extension)
