/* A node that replaces another inherits its name, so a name can be followed through the passes. */
#include "tools/see/why.h"

#include <string.h>

#include "sdk/base/graph.h"
#include "sdk/base/suggest.h"
#include "tools/plan.h"

/* `what` is NULL if making it failed. A pass may meet a node many times, and say the same. */
static void tell(plait_story *story, const char *who, const char *kind, const char *what) {
    who = plait_arena_string(story->arena, who);
    for (int32_t i = 0; who && what && i < story->lines.count; i++)
        if (strcmp(story->lines.at[i].who, who) == 0 && strcmp(story->lines.at[i].what, what) == 0)
            return;
    story->failed |=
        !who || !what ||
        PLAIT_PUSH(story->arena, story->lines, (plait_story_line){who, kind, what}) != PLAIT_OK;
}

/* The node of that name: this one, or one in its graphs. Or NULL. */
static const plait_node *find_in(const plait_node *node, const char *name) {
    if (!host->node_body(node) && strcmp(host->node_name(node), name) == 0)
        return node;
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node)) {
        if (attr->kind != PLAIT_ATTR_GRAPH)
            continue;
        PLAIT_EACH_NODE (inner, (plait_graph *)attr->data) {
            const plait_node *found = find_in(inner, name);
            if (found)
                return found;
        }
    }
    return NULL;
}

static void add_ops(plait_text *text, const plait_node *node) {
    if (!host->node_body(node)) {
        plait_text_add(text, "%s%s", *text->text ? " " : "", host->node_op(node)->name);
        return;
    }
    PLAIT_EACH_NODE (inner, host->node_body(node))
        add_ops(text, inner);
}

/* As in "Relu", or "group for conv (Conv Relu)". */
static plait_text describe(const plait_node *node) {
    plait_text ops = {""}, text = {""};
    add_ops(&ops, node);
    if (host->node_phase(node) != PLAIT_FORWARD)
        plait_text_add(&text, "%s ", plait_phase_name(host->node_phase(node)));
    if (host->node_body(node))
        plait_text_add(&text, "group for %s (%.120s)", plait_attr_string(node, "provider"),
                       ops.text);
    else
        plait_text_add(&text, "%s", ops.text);
    return text;
}

/* All that stands for the node in the graph, or "" if nothing does. NULL on failure. */
static const char *locate(const plait_story *story, plait_graph *graph) {
    plait_words parts = {0};
    PLAIT_EACH_NODE (node, graph)
        if (find_in(node, story->name) &&
            plait_add_word(story->arena, &parts,
                           plait_arena_string(story->arena, describe(node).text)) != PLAIT_OK)
            return NULL;
    return plait_join(story->arena, &parts, ", ");
}

/* ---- In the model */

static const plait_node *find_node(plait_graph *graph, const char *name) {
    const plait_node *computes = NULL;
    plait_suggestion suggestion = {.typed = name};
    PLAIT_EACH_NODE (node, graph) {
        const plait_node *found = find_in(node, name);
        if (found)
            return found;
        for (int32_t i = 0; i < host->node_output_count(node); i++)
            if (strcmp(host->value_name(host->node_output(node, i)), name) == 0)
                computes = node;
        plait_suggestion_offer(&suggestion, host->node_name(node));
    }
    if (computes && !*host->node_name(computes))
        plait_set_error("the node that computes '%s' has no name to follow; give it one with @",
                        name);
    else if (!computes)
        plait_set_error(
            "the model has no node named '%s', and none computes a value of that name%s", name,
            plait_suggestion_text(&suggestion).text);
    return computes && *host->node_name(computes) ? computes : NULL;
}

static plait_status add_neighbour(plait_story *story, plait_words *names, const plait_node *node) {
    const char *name = node ? host->node_name(node) : "";
    bool is_new = *name && strcmp(name, story->name) != 0 && plait_find_word(names, name) < 0;
    return is_new ? plait_add_word(story->arena, names, name) : PLAIT_OK;
}

plait_status plait_story_begin(plait_story *story, plait_model *model, const char *name) {
    const plait_node *node = find_node(plait_model_graph(model), name);
    if (!node)
        return PLAIT_FAILED;
    story->name = host->node_name(node);
    plait_text operands = {""};
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        plait_text_add(&operands, "%s%s%s", i ? ", " : "",
                       plait_is_constant(input) ? "constant " : "",
                       input ? plait_type_text(host->value_type(input)).text : "_");
        PLAIT_TRY(add_neighbour(story, &story->producers,
                                input ? host->value_producer(input, NULL) : NULL));
    }
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        for (int32_t use = 0; use < host->value_use_count(host->node_output(node, i)); use++)
            PLAIT_TRY(add_neighbour(story, &story->readers,
                                    host->value_user(host->node_output(node, i), use, NULL)));
    tell(story, "model", "node",
         plait_format(story->arena, "%s(%s), named '%s'", host->node_op(node)->name, operands.text,
                      story->name));
    story->place = locate(story, plait_model_graph(model));
    return story->place && !story->failed ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- Through the passes */

static void follow_pass(plait_story *story, const plait_event *event) {
    const char *place = locate(story, event->graph);
    story->failed |= !place;
    if (!place || strcmp(place, story->place) == 0)
        return;
    story->place = place;
    if (*place)
        tell(story, event->name, "becomes", plait_format(story->arena, "it is now: %s", place));
    else
        tell(story, event->name, "removes",
             "it is gone: folded, merged into another node, or not needed");
}

void plait_story_follow(plait_story *story, const plait_event *event) {
    if (!story->name || story->failed)
        return;
    if (event->kind == PLAIT_EVENT_PASS_BEGINS)
        story->failed |= !(story->pass = plait_arena_string(story->arena, event->name));
    if (event->kind == PLAIT_EVENT_PASS)
        follow_pass(story, event);
    const plait_node *node = event->node;
    if (!node || (host->node_body(node) ? !find_in(node, story->name)
                                        : strcmp(host->node_name(node), story->name) != 0))
        return;
    plait_text subject = describe(node);
    if (event->kind == PLAIT_EVENT_REWRITE)
        tell(story, story->pass, "rewrites",
             plait_format(story->arena, "rewrites %s, by '%s'", subject.text, event->name));
    else if (event->kind == PLAIT_EVENT_EXPLANATION)
        tell(story, event->name, "explains",
             plait_format(story->arena, "%s: %s", subject.text, event->reason));
    else if (event->kind == PLAIT_EVENT_KERNEL)
        tell(story, event->name, "accepts",
             plait_format(story->arena, "has a kernel for %s", subject.text));
}

/* ---- In the plan */

bool plait_step_stands_for(const plait_step_report *step, const char *name) {
    for (const char *const *source = step->sources; *source; source++)
        if (strcmp(*source, name) == 0)
            return true;
    return strcmp(step->result, name) == 0;
}

/* A neighbour's steps are told only if they are not the node's own. */
static bool tell_steps(plait_story *story, const plait_report *report, const char *name,
                       const char *kind, const char *subject) {
    bool runs = false;
    for (int32_t i = 0; i < report->n_steps; i++) {
        const plait_step_report *step = report->steps[i];
        if (!plait_step_stands_for(step, name))
            continue;
        runs = true;
        bool is_copy = strcmp(step->provider, "host") == 0;
        if (name != story->name && (is_copy || plait_step_stands_for(step, story->name)))
            continue;
        tell(story, "plan", kind,
             is_copy
                 ? plait_format(
                       story->arena,
                       "step %d first copies '%s' to the layout or device that its kernel needs", i,
                       plait_step_result(step).text)
                 : plait_format(story->arena, "%s runs in step %d: %s (%s)", subject, i,
                                step->provider, plait_step_ops(step).text));
    }
    return runs;
}

static void tell_neighbours(plait_story *story, const plait_report *report,
                            const plait_words *names, const char *relation) {
    for (int32_t i = 0; i < names->count; i++) {
        plait_text subject = {""};
        plait_text_add(&subject, "its %s '%s'", relation, names->at[i]);
        tell_steps(story, report, names->at[i], relation, subject.text);
    }
}

plait_status plait_story_end(plait_story *story, const plait_report *report) {
    if (!tell_steps(story, report, story->name, "step", "it"))
        tell(story, "plan", "idle",
             *story->place
                 ? "no step runs for it: it is a view, is worked out with the sizes, or is "
                   "done in place by its neighbours"
                 : "no step runs for it");
    tell_neighbours(story, report, &story->producers, "producer");
    tell_neighbours(story, report, &story->readers, "reader");
    return story->failed ? PLAIT_FAILED : PLAIT_OK;
}
