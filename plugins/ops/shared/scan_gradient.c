/* A Scan's gradient takes two more. The first goes over the slices again, and stacks what was
 * carried into each step. The second goes back over them: it carries the gradients of the carried
 * values and the sums of those of the captures, and stacks those of the slices. */
#include "plugins/ops/shared/replay.h"
#include "plugins/ops/shared/scanning.h"
#include "sdk/op/compose.h"
#include "sdk/op/nested.h"

typedef struct {
    plait_arena *arena;
    plait_node *node;
    int32_t n_carried, n_own, n_inputs, n_outputs;
    plait_value **inputs, **results; /* of the copy of the body that is being built */
} replay;

static course backwards(course along) {
    return (course){along.axis, !along.reversed};
}

static new_scan start(const replay *r) {
    return (new_scan){r->arena, plait_builder_backward(r->node), backward_graph(r->node)};
}

/* Adds the node's scanned inputs and captures, which come after all others, and then its body. */
static plait_status add_body(const replay *r, new_scan *s, bool goes_back) {
    for (int32_t i = r->n_carried; i < r->n_own; i++) {
        course along = input_course(r->node, i - r->n_carried);
        r->inputs[i] =
            scan_over(s, host->node_input(r->node, i), goes_back ? backwards(along) : along);
    }
    for (int32_t i = r->n_own; i < r->n_inputs; i++)
        r->inputs[i] = scan_capture(s, host->node_input(r->node, i));
    return plait_build_graph(s->body, plait_attr_graph(r->node, "body"), r->inputs, r->results);
}

/* NULL on failure. */
static plait_value **stacked_states(const replay *r) {
    new_scan s = start(r);
    for (int32_t i = 0; s.body.graph && i < r->n_carried; i++)
        r->inputs[i] = scan_carry(&s, host->node_input(r->node, i));
    if (!s.body.graph || add_body(r, &s, false) != PLAIT_OK)
        return NULL;
    for (int32_t i = 0; i < r->n_carried; i++)
        scan_carry_on(&s, r->results[i]);
    for (int32_t i = 0; i < r->n_carried; i++)
        scan_stack(&s, r->inputs[i], (course){0});
    plait_value **outputs = scan_finish(&s);
    return outputs ? outputs + r->n_carried : NULL;
}

/* The inputs whose gradients the second Scan gives, in the order of its outputs: the carried ones,
 * wanted or not, then the captures, then the scanned. Returns their count. */
static int32_t list_varying(const replay *r, const bool *wanted, int32_t *varying) {
    int32_t count = 0;
    for (int32_t i = 0; i < r->n_carried; i++)
        if (plait_is_float(dtype_of(host->node_input(r->node, i))))
            varying[count++] = i;
    for (int32_t i = r->n_own; i < r->n_inputs; i++)
        if (wanted[i])
            varying[count++] = i;
    for (int32_t i = r->n_carried; i < r->n_own; i++)
        if (wanted[i])
            varying[count++] = i;
    return count;
}

/* `given` gets the body's input for each gradient that arrives: those of the results, by their
 * index, and after them each capture's sum so far, by the index of that input. */
static void add_gradients(const replay *r, new_scan *s, plait_value *const *output_grads,
                          const int32_t *varying, int32_t n_varying, plait_value **given) {
    for (int32_t k = 0; k < n_varying; k++) {
        int32_t i = varying[k];
        plait_value *input = host->node_input(r->node, i);
        if (i < r->n_carried && output_grads[i])
            given[i] = scan_carry(s, output_grads[i]);
        else if (i < r->n_carried || i >= r->n_own)
            given[i < r->n_carried ? i : r->n_outputs + i] =
                scan_carry(s, plait_filled_like(s->outer, input, 0));
    }
    for (int32_t i = r->n_carried; i < r->n_outputs; i++)
        if (output_grads[i])
            given[i] =
                scan_over(s, output_grads[i], backwards(output_course(r->node, i - r->n_carried)));
}

static plait_status go_back(const replay *r, plait_value *const *states,
                            plait_value *const *output_grads, const bool *wanted,
                            plait_value **input_grads) {
    new_scan s = start(r);
    int32_t *varying = PLAIT_NEW(r->arena, int32_t, r->n_inputs);
    plait_value **given = PLAIT_NEW(r->arena, plait_value *, r->n_outputs + r->n_inputs);
    plait_value **asked = PLAIT_NEW(r->arena, plait_value *, 1 + r->n_inputs);
    if (!s.body.graph || !varying || !given || !asked)
        return PLAIT_FAILED;
    int32_t n_varying = list_varying(r, wanted, varying);
    add_gradients(r, &s, output_grads, varying, n_varying, given);
    for (int32_t i = 0; i < r->n_carried; i++)
        r->inputs[i] = scan_over(&s, states[i], (course){.reversed = true});
    PLAIT_TRY(add_body(r, &s, true));
    for (int32_t k = 0; k < n_varying; k++)
        asked[1 + k] = r->inputs[varying[k]];
    PLAIT_TRY(ask_gradients(s.body, r->results, given, r->n_outputs, asked, n_varying));
    for (int32_t k = 0; k < n_varying; k++) {
        int32_t i = varying[k];
        if (i < r->n_carried)
            scan_carry_on(&s, asked[1 + k]);
        else if (i >= r->n_own)
            scan_carry_on(&s,
                          PLAIT_BUILD(s.body, "Add", NULL, given[r->n_outputs + i], asked[1 + k]));
        else
            scan_stack(&s, asked[1 + k], backwards(input_course(r->node, i - r->n_carried)));
    }
    plait_value **outputs = scan_finish(&s);
    for (int32_t k = 0; outputs && k < n_varying; k++)
        input_grads[varying[k]] = outputs[k];
    return outputs ? PLAIT_OK : PLAIT_FAILED;
}

plait_status scan_gradient(plait_node *node, plait_value *const *output_grads, const bool *wanted,
                           plait_value **input_grads) {
    PLAIT_SCOPED_ARENA(arena);
    replay r = {&arena,
                node,
                scan_carried(node),
                own_input_count(node),
                host->node_input_count(node),
                host->node_output_count(node)};
    PLAIT_TRY(need_repeatable(node));
    for (int32_t i = 0; i < r.n_inputs; i++)
        if (plait_input_type(node, i)->kind != PLAIT_TENSOR && (wanted[i] || i < r.n_carried))
            return PLAIT_DECLINED;
    r.inputs = PLAIT_NEW(&arena, plait_value *, r.n_inputs);
    r.results = PLAIT_NEW(&arena, plait_value *, r.n_outputs);
    if (!r.inputs || !r.results || !knows_inputs(node))
        return r.inputs && r.results ? PLAIT_DECLINED : PLAIT_FAILED;
    plait_value **states = r.n_carried > 0 ? stacked_states(&r) : r.inputs;
    return states ? go_back(&r, states, output_grads, wanted, input_grads) : PLAIT_FAILED;
}
