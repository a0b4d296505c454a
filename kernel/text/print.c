/* Printing a graph. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/base/manners.h"
#include "kernel/text/text.h"

enum { BRIEF_ELEMENTS = 8 };

const char *const kind_words[5] = {NULL, "sequence", "optional", "opaque", "optional_sequence"};
const char *const storage_words[4] = {[PLAIT_CSR] = "csr", [PLAIT_ROW_SPARSE] = "row_sparse"};

typedef struct {
    FILE *out;
    uint32_t flags;
    plait_graph *graph;
    plait_arena *arena;
    const char **labels; /* by a value's index, once it has been printed */
    plait_map taken;
    int32_t next_number;
} printer;

static plait_status print_graph(FILE *out, uint32_t flags, plait_graph *graph);

/* ---- Words and numbers */

static void print_string(FILE *out, const char *text) {
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fprintf(out, *c < ' ' || *c == 0x7f ? "\\x%02x" : strchr("\"\\", *c) ? "\\%c" : "%c", *c);
    fputc('"', out);
}

static void print_name(FILE *out, const char *name) {
    bool plain = *name && !isdigit((unsigned char)*name) &&
                 !plait_has_word("_ return backward update parameter", name);
    for (const char *c = name; *c; c++)
        plain &= isalnum((unsigned char)*c) || *c == '_';
    if (plain)
        fputs(name, out);
    else
        print_string(out, name);
}

/* With the fewest digits that read back as the same element. */
static plait_text float_text(plait_dtype dtype, double number) {
    plait_text text;
    for (int digits = 6; digits <= 17; digits++) {
        uint64_t element;
        snprintf(text.text, sizeof text.text, "%.*g", digits, number);
        plait_store_double(dtype, &element, 0, strtod(text.text, NULL));
        if (isnan(number) || plait_load_double(dtype, &element, 0) == number)
            break;
    }
    return text;
}

/* An attribute's float must not look like an integer. */
static void print_float(FILE *out, double number) {
    plait_text text = float_text(PLAIT_F32, number);
    fprintf(out, "%s%s", text.text, strpbrk(text.text, ".en") ? "" : ".0");
}

static void print_type(const printer *p, const plait_type *type) {
    const symbols *table = &p->graph->family->symbols;
    const char *words[] = {kind_words[type->kind], storage_words[type->storage & 3]};
    for (int32_t i = 0; i < PLAIT_COUNT(words); i++)
        if (words[i])
            fprintf(p->out, "%s ", words[i]);
    bool is_list = type->kind != PLAIT_TENSOR;
    int32_t rank = is_list ? type->item_rank : type->rank;
    fprintf(p->out, "%s[%s", plait_dtype_short_name(is_list ? type->item_dtype : type->dtype),
            rank < 0 ? "..." : "");
    for (int32_t axis = 0; axis < rank; axis++) {
        plait_text dim = {""};
        symbols_describe(table, is_list ? PLAIT_DIM_UNKNOWN : type->dims[axis], &dim);
        fputs(axis ? "," : "", p->out);
        if (plait_dim_is_number(type->dims[axis]) || strcmp(dim.text, "?") == 0)
            fputs(dim.text, p->out);
        else
            print_name(p->out, dim.text);
    }
    fputc(']', p->out);
}

static void print_tensor(const printer *p, const plait_tensor *tensor) {
    plait_type type = plait_type_of(tensor);
    print_type(p, &type);
    int64_t count = plait_tensor_count(tensor);
    if (p->flags & PLAIT_PRINT_BRIEF && count > BRIEF_ELEMENTS) {
        fputs(" {...}", p->out);
        return;
    }
    size_t item = plait_dtype_bytes(tensor->dtype);
    if (count > 1 && memcmp(tensor->data, (char *)tensor->data + item, (count - 1) * item) == 0)
        count = 1;
    fputs(" {", p->out);
    for (int64_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", p->out);
        if (tensor->dtype == PLAIT_STRING)
            print_string(p->out, ((const char *const *)tensor->data)[i]);
        else if (plait_is_fractional(tensor->dtype))
            fputs(float_text(tensor->dtype, plait_load_double(tensor->dtype, tensor->data, i)).text,
                  p->out);
        else
            fprintf(p->out, tensor->dtype == PLAIT_U64 ? "%" PRIu64 : "%" PRId64,
                    plait_load_int(tensor->dtype, tensor->data, i));
    }
    fputc('}', p->out);
}

/* ---- Values */

/* Its own name if that is free, and otherwise a number. */
static plait_status print_new_label(printer *p, const plait_value *value) {
    const char *label = p->flags & PLAIT_PRINT_NUMBERED ? "" : value->name;
    while (label && (!*label || plait_map_get(&p->taken, label, strlen(label))))
        label = plait_format(p->arena, "v%d", p->next_number++);
    void **slot = label ? plait_map_slot(p->arena, &p->taken, label, strlen(label)) : NULL;
    if (!slot)
        return PLAIT_FAILED;
    *slot = p;
    p->labels[value->index] = label;
    print_name(p->out, label);
    return PLAIT_OK;
}

static void start_line(const printer *p) {
    fprintf(p->out, "%*s", 2 * p->graph->depth + 2, "");
}

/* Numbered graphs must match however they share constants, so there each stands where it
 * is used. */
static bool stands_in_place(const printer *p, const plait_value *value) {
    return value_role(value) == PLAIT_CONSTANT && !value->is_input &&
           (p->flags & PLAIT_PRINT_NUMBERED || (!*value->name && value->uses.count == 1));
}

static plait_status define_weight(printer *p, const plait_value *value) {
    if (!value || p->labels[value->index] || stands_in_place(p, value))
        return PLAIT_OK;
    PLAIT_TRY(weight_check_file(value->weight));
    PLAIT_TRY(weight_refresh_on(value->weight, PLAIT_CPU));
    plait_tensor tensor = weight_unaligned(value->weight);
    start_line(p);
    PLAIT_TRY(print_new_label(p, value));
    fputs(value->weight->is_parameter ? " = parameter " : " = ", p->out);
    print_tensor(p, &tensor);
    fputc('\n', p->out);
    return PLAIT_OK;
}

static void print_operand(const printer *p, const plait_value *value) {
    if (value && stands_in_place(p, value)) {
        plait_tensor tensor = weight_unaligned(value->weight);
        print_tensor(p, &tensor);
    } else if (value) {
        print_name(p->out, p->labels[value->index]);
    } else {
        fputc('_', p->out);
    }
}

static plait_status print_definitions(printer *p, plait_value *const *values, int32_t count,
                                      bool with_types) {
    for (int32_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", p->out);
        PLAIT_TRY(print_new_label(p, values[i]));
        if (with_types) {
            fputs(": ", p->out);
            print_type(p, &values[i]->type);
        }
    }
    return PLAIT_OK;
}

/* ---- Nodes */

static void print_list(FILE *out, const plait_attr *attr) {
    fputc('[', out);
    for (int64_t i = 0; i < attr->count; i++) {
        fputs(i ? ", " : "", out);
        if (attr->kind == PLAIT_ATTR_INTS)
            fprintf(out, "%" PRId64, ((const int64_t *)attr->data)[i]);
        else if (attr->kind == PLAIT_ATTR_FLOATS)
            print_float(out, ((const float *)attr->data)[i]);
        else
            print_string(out, ((const char *const *)attr->data)[i]);
    }
    fputc(']', out);
}

static plait_status print_attr(const printer *p, const plait_attr *attr) {
    print_name(p->out, attr->name);
    fputc('=', p->out);
    if (attr->kind == PLAIT_ATTR_GRAPH)
        return print_graph(p->out, p->flags, attr_graph(attr));
    if (attr->kind == PLAIT_ATTR_INT)
        fprintf(p->out, "%" PRId64, attr->i);
    else if (attr->kind == PLAIT_ATTR_FLOAT)
        print_float(p->out, attr->f);
    else if (attr->kind == PLAIT_ATTR_STRING)
        print_string(p->out, attr->data);
    else if (attr->kind == PLAIT_ATTR_TENSOR)
        print_tensor(p, attr->data);
    else
        print_list(p->out, attr);
    return PLAIT_OK;
}

static plait_status print_call(const printer *p, const plait_node *node) {
    if (node->op->domain) {
        print_string(p->out, node->op->domain);
        fputc('.', p->out);
    }
    print_name(p->out, node->op->name);
    const char *opening = "<";
    PLAIT_EACH_ROW (plait_attr, attr, node->attrs) {
        fputs(opening, p->out);
        PLAIT_TRY(print_attr(p, attr));
        opening = ", ";
    }
    fputs(*opening == '<' ? "(" : ">(", p->out);
    int32_t first_capture = node_body(node) ? -1 : node->n_inputs - node->n_captures;
    for (int32_t i = 0; i < node->n_inputs; i++) {
        fputs(i == first_capture ? " | " : i ? ", " : "", p->out);
        print_operand(p, node->inputs[i].value);
    }
    fputc(')', p->out);
    return PLAIT_OK;
}

static plait_status print_node(printer *p, const plait_node *node) {
    for (int32_t i = 0; i < node->n_inputs; i++)
        PLAIT_TRY(define_weight(p, node->inputs[i].value));
    start_line(p);
    PLAIT_TRY(print_definitions(p, node->outputs, node->n_outputs, p->flags & PLAIT_PRINT_TYPES));
    fputs(" = ", p->out);
    PLAIT_TRY(print_call(p, node));
    if (*node->name && p->flags & PLAIT_PRINT_TYPES && !(p->flags & PLAIT_PRINT_NUMBERED)) {
        fputs(" @", p->out);
        print_name(p->out, node->name);
    }
    if (node->phase == PLAIT_BACKWARD)
        fprintf(p->out, " backward %" PRId64, node->forward_id);
    fputs(node->phase == PLAIT_UPDATE ? " update\n" : "\n", p->out);
    return PLAIT_OK;
}

/* ---- Graphs */

static plait_status print_results(printer *p) {
    const plait_graph *graph = p->graph;
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        PLAIT_TRY(define_weight(p, graph->outputs.at[i].value));
        if (graph->outputs.at[i].updates)
            PLAIT_TRY(define_weight(p, graph->outputs.at[i].updates));
    }
    start_line(p);
    fputs("return", p->out);
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        graph_result result = graph->outputs.at[i];
        const char *label = p->labels[result.value->index];
        bool renamed = *result.name && (!label || strcmp(label, result.name) != 0);
        fputs(i ? ", " : " ", p->out);
        if (result.updates) {
            fputs("update ", p->out);
            print_operand(p, result.updates);
            fputs(" = ", p->out);
        } else if (renamed && !(p->flags & PLAIT_PRINT_NUMBERED)) {
            print_name(p->out, result.name);
            fputs(" = ", p->out);
        }
        print_operand(p, result.value);
    }
    fprintf(p->out, "\n%*s}", 2 * graph->depth, "");
    return PLAIT_OK;
}

static plait_status print_graph(FILE *out, uint32_t flags, plait_graph *graph) {
    PLAIT_SCOPED_ARENA(arena);
    printer p = {out, flags, graph, &arena, PLAIT_NEW(&arena, const char *, graph->value_limit)};
    if (!p.labels || graph_sort(graph) != PLAIT_OK)
        return PLAIT_FAILED;
    fputs("graph (", out);
    PLAIT_TRY(print_definitions(&p, graph->inputs.at, graph->inputs.count,
                                !graph->owner || flags & PLAIT_PRINT_TYPES));
    fputs(") {\n", out);
    for (const plait_node *node = graph->first; node; node = node->next)
        PLAIT_TRY(print_node(&p, node));
    return print_results(&p);
}

char *plait_graph_print(plait_graph *graph, uint32_t flags) {
    PLAIT_MANNERS(NULL);
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out) {
        plait_set_error("%m");
        return NULL;
    }
    plait_status status = print_graph(out, flags, graph);
    fputc('\n', out);
    if (ferror(out) | fclose(out))
        status = PLAIT_FAIL("%m");
    char *copy = status == PLAIT_OK ? memory_allocate(length + 1) : NULL;
    if (copy)
        memcpy(copy, text, length + 1);
    free(text);
    return copy;
}
