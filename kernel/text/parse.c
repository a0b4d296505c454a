/* Parsing graphs, statements and attributes. */
#include <string.h>

#include "kernel/text/literals.h"
#include "kernel/text/text.h"

typedef struct {
    lexer *lexer;
    plait_graph *graph;
    plait_map values; /* by name, in the lexer's arena */
} scope;

typedef struct {
    const char *name;
    plait_type type;
} target;

typedef PLAIT_ARRAY(target) targets;

/* Appends to an array in the lexer's arena. */
#define COLLECT(l, array, ...)                                                                     \
    lexer_require(l, !(l)->failed && PLAIT_PUSH((l)->arena, array, __VA_ARGS__) == PLAIT_OK)

static void parse_graph(lexer *l, plait_graph *graph);

static void define(scope *s, const char *name, plait_value *value) {
    void **slot = value ? plait_map_slot(s->lexer->arena, &s->values, name, strlen(name)) : NULL;
    if (slot && *slot)
        plait_set_error("'%s' is defined twice", name);
    if (lexer_require(s->lexer, slot && !*slot && value_set_name(value, name) == PLAIT_OK) && slot)
        *slot = value;
}

static plait_value *parse_constant(scope *s) {
    bool is_parameter = lexer_accept(s->lexer, "parameter");
    plait_tensor tensor = parse_tensor(s->lexer, s->graph);
    plait_value *value =
        s->lexer->failed ? NULL : graph_add_constant(s->graph, NULL, &tensor, PLAIT_DATA_COPY);
    if (lexer_require(s->lexer, value != NULL) && value && is_parameter) {
        value->weight->is_parameter = true;
        value->type.n_contents = -1;
    }
    return value;
}

static plait_value *look_up(scope *s, const char *name) {
    plait_value *value = plait_map_get(&s->values, name, strlen(name));
    if (!value && !s->lexer->failed)
        plait_set_error("'%s' is not defined", name);
    lexer_require(s->lexer, value != NULL);
    return value;
}

static plait_value *parse_operand(scope *s) {
    if (lexer_accept(s->lexer, "_"))
        return NULL;
    return at_type(s->lexer) ? parse_constant(s) : look_up(s, lexer_name(s->lexer));
}

/* ---- Attributes */

/* A list is of floats if any of its numbers is one. */
static void parse_list(lexer *l, plait_attr *attr) {
    PLAIT_ARRAY(const char *) strings = {0};
    PLAIT_ARRAY(int64_t) ints = {0};
    PLAIT_ARRAY(float) floats = {0};
    bool of_strings = l->kind == TOKEN_STRING;
    for (; lexer_more(l, "]", attr->count); attr->count++) {
        if (of_strings) {
            const char *string = lexer_name(l);
            COLLECT(l, strings, string);
            continue;
        }
        bool integral = at_integer(l);
        int64_t integer = integral ? parse_integer(l) : 0;
        float number = integral ? (float)integer : (float)parse_float(l);
        COLLECT(l, floats, number);
        if (integral)
            COLLECT(l, ints, integer);
    }
    bool of_ints = ints.count == attr->count;
    attr->kind = of_strings ? PLAIT_ATTR_STRINGS : of_ints ? PLAIT_ATTR_INTS : PLAIT_ATTR_FLOATS;
    attr->data = of_strings ? (void *)strings.at : of_ints ? (void *)ints.at : (void *)floats.at;
}

static plait_attr parse_attr(scope *s) {
    lexer *l = s->lexer;
    plait_attr attr = {.size = sizeof attr, .name = lexer_name(l)};
    lexer_expect(l, "=");
    if (lexer_accept(l, "[")) {
        parse_list(l, &attr);
    } else if (l->kind == TOKEN_STRING) {
        attr.kind = PLAIT_ATTR_STRING;
        attr.data = lexer_advance(l);
    } else if (lexer_is(l, "graph")) {
        attr.kind = PLAIT_ATTR_GRAPH;
        attr.data = graph_create(s->graph);
        if (lexer_require(l, attr.data != NULL))
            parse_graph(l, attr_graph(&attr));
    } else if (at_type(l)) {
        plait_tensor tensor = parse_tensor(l, s->graph);
        attr.kind = PLAIT_ATTR_TENSOR;
        attr.data = plait_arena_copy(l->arena, &tensor, 1, sizeof tensor);
        lexer_require(l, attr.data != NULL);
    } else if (at_integer(l)) {
        attr.kind = PLAIT_ATTR_INT;
        attr.i = parse_integer(l);
    } else {
        attr.kind = PLAIT_ATTR_FLOAT;
        attr.f = (float)parse_float(l);
    }
    return attr;
}

static const plait_attr *parse_attrs(scope *s) {
    PLAIT_ARRAY(plait_attr) attrs = {0};
    if (!lexer_accept(s->lexer, "<"))
        return NULL;
    while (lexer_more(s->lexer, ">", attrs.count)) {
        plait_attr attr = parse_attr(s);
        COLLECT(s->lexer, attrs, attr);
    }
    COLLECT(s->lexer, attrs, (plait_attr){0});
    return attrs.at;
}

/* ---- Statements */

static void parse_operands(scope *s, plait_node_spec *spec) {
    lexer *l = s->lexer;
    PLAIT_ARRAY(plait_value *) inputs = {0};
    int32_t first_capture = -1;
    lexer_expect(l, "(");
    while (!l->failed && !lexer_accept(l, ")")) {
        if (first_capture < 0 && lexer_accept(l, "|"))
            first_capture = inputs.count;
        else if (inputs.count > 0)
            lexer_expect(l, ",");
        plait_value *input = parse_operand(s);
        COLLECT(l, inputs, input);
    }
    spec->inputs = inputs.at;
    spec->n_inputs = inputs.count;
    spec->n_captures = first_capture < 0 ? 0 : inputs.count - first_capture;
}

static plait_node *parse_node(scope *s, int32_t n_outputs) {
    lexer *l = s->lexer;
    int32_t line = l->token_line;
    plait_node_spec spec = {.size = sizeof spec, .op = lexer_name(l), .n_outputs = n_outputs};
    if (lexer_accept(l, ".")) {
        spec.domain = spec.op;
        spec.op = lexer_name(l);
    }
    spec.attrs = parse_attrs(s);
    parse_operands(s, &spec);
    if (lexer_accept(l, "@"))
        spec.name = lexer_name(l);
    if (lexer_accept(l, "update"))
        spec.phase = PLAIT_UPDATE;
    if (lexer_accept(l, "backward")) {
        spec.phase = PLAIT_BACKWARD;
        spec.forward_id = parse_integer(l);
    }
    plait_node *node = l->failed ? NULL : node_create(s->graph, &spec);
    if (!node)
        l->token_line = line;
    return lexer_require(l, node != NULL) ? node : NULL;
}

static target parse_target(scope *s) {
    target t = {lexer_name(s->lexer), PLAIT_UNKNOWN_TYPE};
    if (lexer_accept(s->lexer, ":"))
        t.type = parse_type(s->lexer, s->graph);
    return t;
}

static void parse_statement(scope *s) {
    lexer *l = s->lexer;
    targets results = {0};
    while (lexer_more(l, "=", results.count)) {
        target result = parse_target(s);
        COLLECT(l, results, result);
    }
    if (results.count == 1 && (at_type(l) || lexer_is(l, "parameter"))) {
        define(s, results.at[0].name, parse_constant(s));
        return;
    }
    const plait_node *node = parse_node(s, results.count);
    for (int32_t i = 0; node && i < results.count; i++) {
        define(s, results.at[i].name, node->outputs[i]);
        lexer_require(l, value_refine(node->outputs[i], &results.at[i].type) != PLAIT_FAILED);
    }
}

static void parse_update(scope *s) {
    lexer *l = s->lexer;
    plait_value *parameter = look_up(s, lexer_name(l));
    lexer_expect(l, "=");
    plait_value *value = parse_operand(s);
    lexer_require(l, !l->failed && graph_add_update(s->graph, parameter, value) == PLAIT_OK);
}

static void parse_result(scope *s) {
    lexer *l = s->lexer;
    const char *name = at_type(l) ? "" : lexer_name(l);
    if (strcmp(name, "update") == 0 && (l->kind == TOKEN_WORD || l->kind == TOKEN_STRING)) {
        parse_update(s);
        return;
    }
    plait_value *value = !*name || lexer_accept(l, "=") ? parse_operand(s) : look_up(s, name);
    lexer_require(l, !l->failed && graph_add_output(s->graph, name, value, NULL) == PLAIT_OK);
}

static void parse_graph(lexer *l, plait_graph *graph) {
    scope s = {.lexer = l, .graph = graph};
    lexer_expect(l, "graph");
    lexer_expect(l, "(");
    while (lexer_more(l, ")", graph->inputs.count)) {
        target input = parse_target(&s);
        define(&s, input.name, l->failed ? NULL : graph_add_input(graph, input.name, &input.type));
    }
    lexer_expect(l, "{");
    while (!l->failed && !lexer_accept(l, "return"))
        parse_statement(&s);
    while (lexer_more(l, "}", graph->outputs.count))
        parse_result(&s);
}

plait_status graph_parse(plait_graph *graph, const char *text) {
    PLAIT_SCOPED_ARENA(arena);
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    lexer l = {.arena = &arena, .rest = text, .line = 1, .text = ""};
    lexer_advance(&l);
    parse_graph(&l, graph);
    if (l.kind != TOKEN_END)
        lexer_expected(&l, "the end");
    return l.failed ? PLAIT_FAILED : PLAIT_OK;
}
