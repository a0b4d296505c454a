/* The driver: it sweeps the chosen rules over the graph until none applies. What a rule builds is
 * visited at once, so one sweep does nearly all the work, and the time is linear in the graph. */
#include <string.h>

#include "plugins/simplify/rules.h"

/* Later sweeps only find what an earlier rewrite freed of its second user. */
enum { MOST_SWEEPS = 6 };

typedef struct rule {
    const char *name, *ops;
    plait_status (*on_node)(simplifier *s, plait_node *node);
    plait_status (*on_graph)(simplifier *s);
} rule;

#define NODE_ROW(name_, ops_) {.name = #name_, .ops = (ops_), .on_node = (name_)},
#define GRAPH_ROW(name_) {.name = #name_, .on_graph = (name_)},
static const rule rules[] = {NODE_RULES(NODE_ROW) GRAPH_RULES(GRAPH_ROW)};

typedef uint64_t rule_set; /* a mask over the table */
_Static_assert(PLAIT_COUNT(rules) <= 64, "a rule_set has a bit for each rule");

/* ---- For rules */

bool may_rewrite(simplifier *s, plait_node *node) {
    if (!host->may_rewrite(node, s->rule))
        return false;
    s->first_new = host->graph_node_limit(s->graph);
    s->n_rewrites++;
    return true;
}

plait_status finish(simplifier *s, plait_node *node, plait_value *const *results) {
    plait_node *built = host->node_prev(node);
    for (; built && host->node_index(built) >= s->first_new; built = host->node_prev(built))
        PLAIT_TRY(PLAIT_PUSH(s->arena, s->pending, built));
    return plait_replace_node(node, results);
}

plait_status bypass(simplifier *s, plait_node *node, plait_value *value) {
    return may_rewrite(s, node) ? finish(s, node, &value) : PLAIT_DECLINED;
}

const plait_attr *attrs_with(simplifier *s, const plait_node *node, plait_attr changed) {
    PLAIT_ARRAY(plait_attr) attrs = {0};
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node))
        if (strcmp(attr->name, changed.name) != 0 && PLAIT_PUSH(s->arena, attrs, *attr) != PLAIT_OK)
            return NULL;
    bool complete = PLAIT_PUSH(s->arena, attrs, changed) == PLAIT_OK &&
                    PLAIT_PUSH(s->arena, attrs, (plait_attr){0}) == PLAIT_OK;
    return complete ? attrs.at : NULL;
}

bool holds_graphs(const plait_node *node) {
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(node))
        if (attr->kind == PLAIT_ATTR_GRAPH)
            return true;
    return false;
}

/* A pure node whose results nothing reads. */
plait_status dead_code(simplifier *s, plait_node *node) {
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        if (plait_is_used(host->node_output(node, i)))
            return PLAIT_DECLINED;
    return may_rewrite(s, node) ? plait_prune(node) : PLAIT_DECLINED;
}

/* ---- Sweeping */

static rule_set chosen_rules(const plait_options *options) {
    const char *wanted = host->option(options, "rules"), *skipped = host->option(options, "skip");
    rule_set chosen = 0;
    for (int32_t i = 0; i < PLAIT_COUNT(rules); i++)
        if ((plait_has_word(wanted, "all") || plait_has_word(wanted, rules[i].name)) &&
            !plait_has_word(skipped, rules[i].name))
            chosen |= UINT64_C(1) << i;
    return chosen;
}

static bool rule_takes(const rule *r, const plait_node *node) {
    const plait_op *op = host->node_op(node);
    if (!r->on_node || op->flags & PLAIT_OP_IMPURE)
        return r->on_node == expansion;
    if (host->node_body(node))
        return r->on_node == dead_code;
    return strcmp(r->ops, "*") == 0 || (!op->domain && plait_has_word(r->ops, op->name));
}

/* The rules for the node's operator, worked out when that is first met. NULL on failure. */
static const rule_set *rules_for(plait_arena *arena, plait_map *by_op, const plait_node *node) {
    const plait_op *op = host->node_op(node);
    void **known = plait_map_slot(arena, by_op, &op, sizeof op);
    if (!known || *known)
        return known ? *known : NULL;
    rule_set set = 0;
    for (int32_t i = 0; i < PLAIT_COUNT(rules); i++)
        set |= (rule_set)rule_takes(&rules[i], node) << i;
    return *known = plait_arena_copy(arena, &set, 1, sizeof set);
}

static plait_status visit(simplifier *s, plait_node *node, rule_set set) {
    /* An input that has become a constant may settle the outputs' sizes. */
    if (s->n_rewrites > 0)
        PLAIT_TRY(host->node_infer(node));
    for (; set; set &= set - 1) {
        const rule *r = &rules[__builtin_ctzll(set)];
        s->rule = r->name;
        plait_status status = r->on_node(s, node);
        if (status != PLAIT_DECLINED)
            return status;
    }
    return PLAIT_OK;
}

static plait_status sweep(simplifier *s, rule_set chosen) {
    plait_map by_op = {0};
    PLAIT_EACH_NODE_BACKWARDS (node, s->graph) {
        PLAIT_TRY(PLAIT_PUSH(s->arena, s->pending, node));
        s->awaits_gradients |= plait_is_op(node, "plait.Gradient");
    }
    while (s->pending.count > 0) {
        plait_node *node = s->pending.at[--s->pending.count];
        if (!host->node_graph(node))
            continue;
        const rule_set *fitting = rules_for(s->arena, &by_op, node);
        PLAIT_TRY(fitting ? visit(s, node, *fitting & chosen) : PLAIT_FAILED);
    }
    for (int32_t i = 0; i < PLAIT_COUNT(rules); i++) {
        s->rule = rules[i].name;
        if (rules[i].on_graph && chosen >> i & 1)
            PLAIT_TRY(rules[i].on_graph(s));
    }
    return PLAIT_OK;
}

static plait_status simplify(const plait_pass_call *call) {
    rule_set chosen = chosen_rules(call->options);
    simplifier s = {.n_old_nodes = host->graph_node_limit(call->graph),
                    .fold_bytes = plait_option_int(call->options, "fold_megabytes") << 20,
                    .fold_flops = plait_option_int(call->options, "fold_megaflops") * 1000000};
    for (int32_t n_sweeps = 0; n_sweeps < MOST_SWEEPS; n_sweeps++) {
        PLAIT_SCOPED_ARENA(arena);
        int64_t before = s.n_rewrites;
        s = (simplifier){.graph = call->graph,
                         .arena = &arena,
                         .n_old_nodes = s.n_old_nodes,
                         .n_rewrites = before,
                         .fold_bytes = s.fold_bytes,
                         .fold_flops = s.fold_flops};
        PLAIT_TRY(sweep(&s, chosen));
        if (s.n_rewrites == before)
            break;
    }
    return s.n_rewrites > 0 ? PLAIT_OK : PLAIT_UNCHANGED;
}

#define WORD(name, ...) " " #name
#define RULE_NAMES NODE_RULES(WORD) GRAPH_RULES(WORD)

static const plait_option options[] = {
    PLAIT_OPTION(WORDS, "rules", "all", "The rules to apply", .choices = "all" RULE_NAMES),
    PLAIT_OPTION(WORDS, "skip", "", "Rules to leave out", .choices = &RULE_NAMES[1]),
    PLAIT_OPTION(INT, "fold_megabytes", "128", "How much folding may add to a graph's constants",
                 .max = 1 << 20),
    PLAIT_OPTION(INT, "fold_megaflops", "256",
                 "How much folding may spend on products and other long kernels", .max = 1 << 20),
    {0}};

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = simplify};

PLAIT_PLUGIN(.summary = "Folds constants, merges and drops nodes, and applies algebraic rules",
             .options = options, .pass = &pass)
