/* What a model says of itself, and the initializers and sizes that a caller may override. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/onnx/reader.h"
#include "sdk/base/type.h"

/* Until this version of the format every initializer had to be listed as an input. */
enum { IR_WITH_OVERRIDES = 4 };

/* From the name of each initializer that is also an input to its tensor_proto. */
static plait_status find_overridable(plait_arena *arena, const model_proto *model, plait_map *all) {
    const graph_proto *graph = model->graph;
    plait_map inputs = {0};
    for (int32_t i = 0; model->ir_version >= IR_WITH_OVERRIDES && i < graph->inputs.count; i++)
        PLAIT_TRY(put_named(arena, &inputs, graph->inputs.at[i]->name, graph->inputs.at[i]));
    for (int32_t i = 0; i < graph->initializers.count; i++)
        if (get_named(&inputs, graph->initializers.at[i]->name))
            PLAIT_TRY(
                put_named(arena, all, graph->initializers.at[i]->name, graph->initializers.at[i]));
    return PLAIT_OK;
}

/* In place: each %XX becomes that byte. */
static void unescape(char *word) {
    char *to = word;
    for (const char *at = word; *at; to++)
        if (at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            *to = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 3;
        } else {
            *to = *at++;
        }
    *to = '\0';
}

plait_status apply_overrides(const reader *r, const model_proto *model) {
    if (!r->state->overrides[0])
        return PLAIT_OK;
    plait_map overridable = {0};
    char *rest = plait_arena_string(r->arena, r->state->overrides);
    PLAIT_TRY(rest ? find_overridable(r->arena, model, &overridable) : PLAIT_FAILED);
    for (char *name; (name = strtok_r(rest, " \t", &rest));) {
        unescape(name);
        tensor_proto *tensor = get_named(&overridable, name);
        if (tensor)
            tensor->is_overridden = true;
    }
    return PLAIT_OK;
}

static void fix_size(value_list values, const char *name, int64_t size) {
    for (int32_t i = 0; i < values.count; i++)
        for (int32_t axis = 0; axis < values.at[i]->dims.count; axis++)
            if (strcmp(values.at[i]->dims.at[axis].name, name) == 0)
                values.at[i]->dims.at[axis].size = size;
}

plait_status fix_sizes(const reader *r, const graph_proto *graph) {
    char *rest = plait_arena_string(r->arena, r->state->sizes);
    if (!rest)
        return PLAIT_FAILED;
    for (char *name; (name = strtok_r(rest, " \t", &rest));) {
        char *equals = strrchr(name, '='), *end = NULL;
        bool has_both = equals && equals > name && isdigit((unsigned char)equals[1]);
        errno = 0;
        int64_t size = has_both ? strtoll(equals + 1, &end, 10) : 0;
        if (!has_both || *end || errno)
            return PLAIT_FAIL("onnx.sizes holds '%s', which is not NAME=SIZE", name);
        *equals = '\0';
        unescape(name);
        fix_size(graph->inputs, name, size);
        fix_size(graph->outputs, name, size);
    }
    return PLAIT_OK;
}

static const plait_type *declared_type(plait_arena *arena, const value_proto *input) {
    plait_type type = PLAIT_UNKNOWN_TYPE;
    type.dtype = input->dtype > 0 && input->dtype < PLAIT_DTYPE_LIMIT ? input->dtype : 0;
    type.rank = input->has_shape && input->dims.count <= PLAIT_MAX_RANK ? input->dims.count : -1;
    for (int32_t axis = 0; axis < type.rank; axis++) {
        int64_t size = input->dims.at[axis].size;
        type.dims[axis] = size >= 0 ? size : PLAIT_DIM_UNKNOWN;
    }
    return plait_arena_copy(arena, &type, 1, sizeof type);
}

/* NULL on failure. */
static const plait_overridable *list_overridable(plait_arena *arena, const model_proto *model) {
    value_list inputs = model->graph->inputs;
    plait_map overridable = {0};
    plait_overridable *table = PLAIT_NEW(arena, plait_overridable, inputs.count + 1), *row = table;
    if (!table || find_overridable(arena, model, &overridable) != PLAIT_OK)
        return NULL;
    for (int32_t i = 0; i < inputs.count; i++) {
        const value_proto *input = inputs.at[i];
        if (!get_named(&overridable, input->name))
            continue;
        *row = (plait_overridable){sizeof *row, input->name, declared_type(arena, input)};
        if (!row++->type)
            return NULL;
    }
    return table;
}

typedef PLAIT_ARRAY(plait_size_label) label_list;

static plait_status add_labels(plait_arena *arena, value_list values, label_list *labels) {
    for (int32_t i = 0; i < values.count; i++)
        for (int32_t axis = 0; axis < values.at[i]->dims.count; axis++) {
            const value_proto *value = values.at[i];
            plait_size_label row = {sizeof row, axis, value->name, value->dims.at[axis].name};
            if (row.label[0])
                PLAIT_TRY(PLAIT_PUSH(arena, *labels, row));
        }
    return PLAIT_OK;
}

plait_status describe_model(const plait_source *source, plait_description_fn use, void *user) {
    PLAIT_SCOPED_ARENA(arena);
    model_proto model;
    PLAIT_TRY(parse_source(&arena, source, &model));
    PLAIT_TRY(PLAIT_PUSH(&arena, model.metadata, NULL));
    label_list labels = {0};
    PLAIT_TRY(add_labels(&arena, model.graph->inputs, &labels));
    PLAIT_TRY(add_labels(&arena, model.graph->outputs, &labels));
    PLAIT_TRY(PLAIT_PUSH(&arena, labels, (plait_size_label){0}));
    plait_description description = {.size = sizeof description,
                                     .producer = model.producer,
                                     .producer_version = model.producer_version,
                                     .domain = model.domain,
                                     .doc = model.doc,
                                     .graph_name = model.graph->name,
                                     .graph_doc = model.graph->doc,
                                     .version = model.version,
                                     .metadata = model.metadata.at,
                                     .overridable = list_overridable(&arena, &model),
                                     .labels = labels.at};
    return description.overridable ? use(user, &description) : PLAIT_FAILED;
}
