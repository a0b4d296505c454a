#include "tools/check/watch.h"

#include <string.h>

#include "sdk/base/graph.h"

static void note(plait_text *words, const char *word) {
    if (!plait_has_word(words->text, word) &&
        strlen(words->text) + strlen(word) + 1 < sizeof words->text)
        plait_text_add(words, "%s ", word);
}

static void note_operators(plait_text *words, const plait_node *node) {
    plait_graph *body = host->node_body(node);
    if (!body) {
        note(words, host->node_op(node)->name);
        return;
    }
    PLAIT_EACH_NODE (inner, body)
        note_operators(words, inner);
}

static uint64_t fingerprint(plait_graph *graph, uint32_t flags) {
    char *text = plait_graph_print(graph, flags | PLAIT_PRINT_BRIEF | PLAIT_PRINT_NUMBERED);
    uint64_t hash = text ? plait_hash(text, strlen(text), 0) : 0;
    plait_free(text);
    return hash;
}

/* The first node with a result of unknown dtype or rank, or NULL. */
static const plait_node *find_untyped(plait_graph *graph) {
    PLAIT_EACH_NODE (node, graph)
        for (int32_t i = 0; i < host->node_output_count(node); i++) {
            const plait_type *type = plait_output_type(node, i);
            if (type && (type->dtype == PLAIT_DTYPE_UNKNOWN || type->rank < 0))
                return node;
        }
    return NULL;
}

static bool begin_pass(plait_watch *w, const plait_event *event) {
    plait_text plugin = {""};
    plait_text_add(&plugin, "%.*s", (int)strcspn(event->name, "."), event->name);
    w->in_pass = strcmp(plugin.text, w->subject->pass) == 0;
    if (!w->in_pass)
        return true;
    if (plait_holds(w->test->conditions, PLAIT_NO_PASS))
        return w->in_pass = false;
    w->ruling->is_claimed |= w->subject->offers.plan_pass;
    w->nodes_before = fingerprint(event->graph, 0);
    w->types_before = fingerprint(event->graph, PLAIT_PRINT_TYPES);
    w->was_typed = !find_untyped(event->graph);
    w->was_training = plait_graph_trains(event->graph);
    return true;
}

/* The host has already verified the graph. A request for gradients must be met, declined or not. */
static void end_pass(plait_watch *w, plait_graph *graph) {
    w->in_pass = false;
    w->ruling->is_claimed |= fingerprint(graph, PLAIT_PRINT_TYPES) != w->types_before;
    if (plait_holds(w->test->conditions, PLAIT_DECLINING) && !w->was_training &&
        fingerprint(graph, 0) != w->nodes_before)
        plait_rule(w->ruling, PLAIT_BROKEN_PROMISE,
                   "the pass changed the graph without a yes from may_rewrite");
    const plait_node *untyped = find_untyped(graph);
    if (untyped && w->was_typed && !w->subject->offers.spoils_shapes)
        plait_rule(w->ruling, PLAIT_BROKEN_PROMISE,
                   "the pass left a %s of unknown type, and does not say that it spoils `shapes`",
                   host->node_op(untyped)->name);
}

static bool answer(plait_watch *w, const plait_event *event) {
    plait_ruling *ruling = w->ruling;
    if (event->kind == PLAIT_EVENT_PASS_BEGINS)
        return begin_pass(w, event);
    if (event->kind == PLAIT_EVENT_PASS && w->in_pass)
        end_pass(w, event->graph);
    if (event->kind == PLAIT_EVENT_WARNING && !*ruling->warning.text)
        plait_text_add(&ruling->warning, "%s", event->name);
    if (event->kind == PLAIT_EVENT_REWRITE && w->in_pass) {
        ruling->is_claimed = true;
        note(&ruling->rewrites, event->name);
        return !plait_holds(w->test->conditions, PLAIT_DECLINING);
    }
    if (event->kind != PLAIT_EVENT_KERNEL)
        return true;
    if (strcmp(event->name, w->subject->name) == 0) {
        ruling->is_claimed = true;
        note_operators(&ruling->kernels, event->node);
    }
    /* An offer compiles nothing but the plain kernels, which cost nothing. */
    return !w->test->is_offer || strcmp(event->name, "ops") == 0;
}

bool plait_watch_event(void *watch, const plait_event *event) {
    plait_watch *w = watch;
    pthread_mutex_lock(&w->lock);
    bool allowed = answer(w, event);
    pthread_mutex_unlock(&w->lock);
    return allowed;
}
