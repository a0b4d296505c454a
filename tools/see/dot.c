#include "tools/see/dot.h"

#include "sdk/base/graph.h"
#include "tools/json.h"

/* Arrows come last, since one inside a box would pull both of its ends in. */
typedef struct {
    int32_t from, to;
    const plait_value *label; /* NULL for a weight, which shows its own type */
} arrow;

typedef struct {
    FILE *out;
    plait_arena *arena;
    int32_t shapes; /* drawn so far; each has its number, from 1 */
    PLAIT_ARRAY(arrow) edges;
} drawing;

typedef struct {
    drawing *all;
    int32_t *sources; /* by value_index: the shape that a value comes from, or 0 */
} scope;

/* In a label, dot reads backslashes and HTML's entities, and wants UTF-8. */
static void put_text(FILE *out, const char *text) {
    plait_text start = {""};
    plait_text_add(&start, "%s", text);
    json_t *valid = plait_json_text(start.text);
    for (const char *c = valid ? json_string_value(valid) : ""; *c; c++)
        if (*c == '&')
            fputs("&amp;", out);
        else if (*c == '"' || *c == '\\')
            fprintf(out, "\\%c", *c);
        else
            fputc((unsigned char)*c < ' ' ? '?' : *c, out);
    json_decref(valid);
}

static int32_t draw_shape(drawing *d, const char *title, const char *detail, const char *style) {
    fprintf(d->out, "  n%d [label=\"", ++d->shapes);
    put_text(d->out, title);
    fputs(*title && *detail ? "\\n" : "", d->out);
    put_text(d->out, detail);
    fprintf(d->out, "\", %s]\n", style);
    return d->shapes;
}

/* An input or a weight is drawn when it is first read. */
static int32_t source_of(scope *s, const plait_value *value) {
    int32_t *source = &s->sources[host->value_index(value)];
    if (!*source)
        *source = draw_shape(
            s->all, host->value_name(value), plait_type_text(host->value_type(value)).text,
            host->value_role(value) == PLAIT_INPUT ? "shape=ellipse"
                                                   : "shape=plain, fontcolor=gray40");
    return *source;
}

static plait_status draw_arrow(scope *s, const plait_value *value, int32_t to) {
    arrow edge = {source_of(s, value), to,
                  host->value_role(value) == PLAIT_COMPUTED ? value : NULL};
    return PLAIT_PUSH(s->all->arena, s->all->edges, edge);
}

static plait_status open_scope(scope *s, drawing *d, plait_graph *graph) {
    *s = (scope){d, PLAIT_NEW(d->arena, int32_t, host->graph_value_limit(graph))};
    return s->sources ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status draw_nodes(scope *s, plait_graph *graph);

static plait_status draw_nested(scope *outer, const plait_node *holder, plait_graph *graph,
                                const char *title, scope *inner) {
    drawing *d = outer->all;
    PLAIT_TRY(open_scope(inner, d, graph));
    for (int32_t back = 1; back <= host->node_capture_count(holder); back++) {
        const plait_value *given = host->node_input(holder, host->node_input_count(holder) - back);
        const plait_value *taken = host->graph_input(graph, host->graph_input_count(graph) - back);
        inner->sources[host->value_index(taken)] = source_of(outer, given);
    }
    fprintf(d->out,
            "  subgraph cluster_%d {\n  style=rounded; color=steelblue; labeljust=l; label=\"",
            ++d->shapes);
    put_text(d->out, title);
    fputs("\"\n", d->out);
    PLAIT_TRY(draw_nodes(inner, graph));
    fputs("  }\n", d->out);
    return PLAIT_OK;
}

static plait_status draw_group(scope *s, const plait_node *group) {
    scope inner;
    plait_graph *body = host->node_body(group);
    PLAIT_TRY(draw_nested(s, group, body, plait_attr_string(group, "provider"), &inner));
    for (int32_t i = 0; i < host->node_output_count(group); i++)
        s->sources[host->value_index(host->node_output(group, i))] =
            source_of(&inner, host->graph_output(body, i));
    return PLAIT_OK;
}

static plait_status draw_node(scope *s, const plait_node *node) {
    static const char *const styles[] = {
        [PLAIT_FORWARD] = "shape=box",
        [PLAIT_BACKWARD] = "shape=box, style=filled, fillcolor=mistyrose",
        [PLAIT_UPDATE] = "shape=box, style=filled, fillcolor=honeydew"};
    int32_t shape = draw_shape(s->all, host->node_op(node)->name, host->node_name(node),
                               styles[host->node_phase(node)]);
    for (int32_t i = 0; i < host->node_input_count(node) - host->node_capture_count(node); i++)
        if (host->node_input(node, i))
            PLAIT_TRY(draw_arrow(s, host->node_input(node, i), shape));
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        s->sources[host->value_index(host->node_output(node, i))] = shape;
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node)) {
        if (attr->kind != PLAIT_ATTR_GRAPH)
            continue;
        scope inner;
        plait_graph *nested = (plait_graph *)attr->data;
        PLAIT_TRY(draw_nested(s, node, nested, attr->name, &inner));
        for (int32_t i = 0; i < host->graph_output_count(nested); i++)
            PLAIT_TRY(draw_arrow(&inner, host->graph_output(nested, i), shape));
    }
    return PLAIT_OK;
}

static plait_status draw_nodes(scope *s, plait_graph *graph) {
    PLAIT_EACH_NODE (node, graph)
        PLAIT_TRY(host->node_body(node) ? draw_group(s, node) : draw_node(s, node));
    return PLAIT_OK;
}

static plait_status draw(FILE *out, plait_graph *graph) {
    PLAIT_SCOPED_ARENA(arena);
    drawing d = {out, &arena};
    scope s;
    PLAIT_TRY(open_scope(&s, &d, graph));
    fputs("digraph {\n  fontname=Helvetica; fontsize=10\n  node [fontname=Helvetica, fontsize=10]\n"
          "  edge [fontname=Helvetica, fontsize=8]\n",
          out);
    PLAIT_TRY(draw_nodes(&s, graph));
    for (int32_t i = 0; i < host->graph_output_count(graph); i++)
        PLAIT_TRY(draw_arrow(
            &s, host->graph_output(graph, i),
            draw_shape(&d, host->graph_output_name(graph, i), "", "shape=ellipse, peripheries=2")));
    for (const arrow *edge = d.edges.at; edge < d.edges.at + d.edges.count; edge++)
        fprintf(out, "  n%d -> n%d [label=\" %s\"]\n", edge->from, edge->to,
                edge->label ? plait_type_text(host->value_type(edge->label)).text : "");
    fputs("}\n", out);
    return PLAIT_OK;
}

char *plait_graph_dot(plait_arena *arena, plait_graph *graph) {
    plait_memory_stream out;
    if (plait_stream_open(&out) != PLAIT_OK)
        return NULL;
    return plait_stream_close(arena, &out, draw(out.stream, graph));
}
