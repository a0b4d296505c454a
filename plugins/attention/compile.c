/* Finds the attention again in its group's body, and compiles its pointwise nodes. */
#include "plugins/attention/kernel.h"

/* Without reshapes, all of a stretch broadcasts to its end. With them, an operand has the shape of
 * its readers, which must agree. */
static const plait_value *frame_of(const match *m, const stretch *s, const plait_value *operand) {
    if (!s->reshapes)
        return s->end;
    const plait_value *frame = NULL;
    for (int32_t n = s->first; n < s->first + s->count; n++)
        for (int32_t i = 0; i < host->node_input_count(m->nodes[n]); i++) {
            if (host->node_input(m->nodes[n], i) != operand)
                continue;
            if (frame &&
                !plait_same_shape(host->value_type(frame), plait_output_type(m->nodes[n], 0)))
                return NULL;
            frame = host->node_output(m->nodes[n], 0);
        }
    return frame;
}

static plait_status compile_stage(kernel *k, const plait_node *group, const stretch *s, stage *to) {
    PLAIT_TRY(plait_epilogue_compile(&k->base.arena, k->match.nodes + s->first, s->count, &s->end,
                                     1, &to->epilogue));
    if (to->epilogue.n_read > MOST_OPERANDS)
        return PLAIT_DECLINED;
    for (int32_t i = 0; i < to->epilogue.n_read; i++) {
        const plait_value *operand = to->epilogue.operands[i];
        to->ports[i] = plait_port_of(group, operand);
        to->frames[i] = frame_of(&k->match, s, operand);
        if (operand != s->start && (to->ports[i] == NONE || !to->frames[i]))
            return PLAIT_DECLINED;
    }
    return PLAIT_OK;
}

static bool match_body(plait_graph *body, match *m) {
    int32_t n_nodes = 0;
    bool found = false;
    PLAIT_EACH_NODE (node, body) {
        found = found || match_attention(node, m);
        n_nodes++;
    }
    return found && m->count == n_nodes && host->graph_output_count(body) == 1;
}

static bool accepts(const plait_claim *claim) {
    return host->node_body(claim->node);
}

static plait_status compile(plait_claim *claim) {
    const plait_node *group = claim->node;
    kernel *k = claim->kernel;
    const match *m = &k->match;
    if (!match_body(host->node_body(group), &k->match))
        return PLAIT_DECLINED;
    k->ports[QUERIES] = plait_port_of(group, m->queries.value);
    k->ports[KEYS] = plait_port_of(group, m->keys.value);
    k->ports[VALUES] = plait_port_of(group, m->values.value);
    if (k->ports[QUERIES] == NONE || k->ports[KEYS] == NONE || k->ports[VALUES] == NONE)
        return PLAIT_DECLINED;
    PLAIT_TRY(compile_stage(k, group, &m->scores, &k->scores));
    PLAIT_TRY(compile_stage(k, group, &m->weights, &k->weights));
    k->only_adds_masks =
        plait_epilogue_is_simple(&k->scores.epilogue, m->scores.start, &k->masks) &&
        !k->masks.clamps;
    k->skips_masked = plait_option_bool(claim->plugin, "skip_masked");
    declare_ports(claim);
    return PLAIT_OK;
}

const plait_kind attention_forward = {
    .kernel_bytes = sizeof(kernel),
    .prepared_bytes = sizeof(schedule),
    .accepts = accepts,
    .compile = compile,
    .prepare = attention_prepare,
    .run = attention_run,
};
