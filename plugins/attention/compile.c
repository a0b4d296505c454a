/* Finds the attention again in its group's body, and compiles its pointwise nodes. */
#include "plugins/attention/kernel.h"
#include "sdk/matmul/stack.h"

/* Which of the group's inputs a value of its body stands for. */
static int32_t port_of(const plait_graph *body, const plait_value *value) {
    for (int32_t i = 0; i < host->graph_input_count(body); i++)
        if (host->graph_input(body, i) == value)
            return i;
    return NONE;
}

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

static plait_status compile_stage(kernel *k, const plait_graph *body, const stretch *s, stage *to) {
    PLAIT_TRY(plait_epilogue_compile(&k->arena, k->match.nodes + s->first, s->count, &s->end, 1,
                                     &to->epilogue));
    if (to->epilogue.n_read > MOST_OPERANDS)
        return PLAIT_DECLINED;
    for (int32_t i = 0; i < to->epilogue.n_read; i++) {
        const plait_value *operand = to->epilogue.operands[i];
        to->ports[i] = port_of(body, operand);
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

static plait_status compile_gradient(kernel *k, const plait_graph *body, const plait_node *node) {
    k->is_backward = true;
    k->is_guarded = plait_attr_int(node, "guarded");
    k->scale = (float)plait_attr_float(node, "scale");
    for (int32_t i = 0; i < GRADIENT_INPUTS; i++) {
        k->ports[i] = port_of(body, host->node_input(node, i));
        if (host->node_input(node, i) && k->ports[i] == NONE)
            return PLAIT_DECLINED;
    }
    int32_t found = 0;
    for (int32_t i = QUERIES; i <= VALUES; i++) {
        k->gradient_ports[i] = NONE;
        for (int32_t port = 0; port < host->graph_output_count(body); port++)
            if (host->graph_output(body, port) == host->node_output(node, i))
                k->gradient_ports[i] = port;
        found += k->gradient_ports[i] != NONE;
    }
    return found == host->graph_output_count(body) ? PLAIT_OK : PLAIT_DECLINED;
}

static plait_status compile_body(kernel *k, plait_graph *body) {
    const match *m = &k->match;
    if (plait_is_op(host->graph_first(body), "plait.AttendGradient"))
        return compile_gradient(k, body, host->graph_first(body));
    if (!match_body(body, &k->match))
        return PLAIT_DECLINED;
    k->ports[QUERIES] = port_of(body, m->queries.value);
    k->ports[KEYS] = port_of(body, m->keys.value);
    k->ports[VALUES] = port_of(body, m->values.value);
    if (k->ports[QUERIES] == NONE || k->ports[KEYS] == NONE || k->ports[VALUES] == NONE)
        return PLAIT_DECLINED;
    PLAIT_TRY(compile_stage(k, body, &m->scores, &k->scores));
    PLAIT_TRY(compile_stage(k, body, &m->weights, &k->weights));
    k->only_adds_masks =
        plait_epilogue_is_simple(&k->scores.epilogue, m->scores.start, &k->masks) &&
        !k->masks.clamps;
    return PLAIT_OK;
}

plait_status attention_accept(plait_claim *claim) {
    return host->node_body(claim->node) ? PLAIT_OK : PLAIT_DECLINED;
}

plait_status attention_compile(plait_claim *claim) {
    plait_arena arena = {0};
    kernel *k = PLAIT_NEW(&arena, kernel, 1);
    if (!k)
        return PLAIT_FAILED;
    k->arena = arena;
    k->skips_masked = plait_option_bool(claim->plugin, "skip_masked");
    plait_status status = compile_body(k, host->node_body(claim->node));
    if (status != PLAIT_OK) {
        attention_release(k);
        return status;
    }
    for (int32_t i = 0; i < host->node_input_count(claim->node); i++)
        claim->inputs[i]->flags |= PLAIT_PORT_STRIDED;
    for (int32_t i = 0; i < host->node_output_count(claim->node); i++) {
        claim->outputs[i]->flags |= PLAIT_PORT_STRIDED;
        claim->outputs[i]->order = plait_order_for_rows(host->node_output(claim->node, i));
    }
    claim->kernel = k;
    claim->prepared_bytes = k->is_backward ? gradient_prepared_bytes() : sizeof(schedule);
    return PLAIT_OK;
}

void attention_release(void *compiled) {
    plait_arena arena = ((kernel *)compiled)->arena;
    plait_arena_free(&arena);
}
