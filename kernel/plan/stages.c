/* When each step's sizes can be known.
 *
 * A size that is computed from shapes and constants, such as a Reshape's target, is worked out by
 * running those few steps early, while sizing. A size that depends on real data must wait for it:
 * the plan is cut there, and the steps after the cut are sized in mid-run. */
#include "kernel/plan/plan.h"

static bool is_constant(const slot *s) {
    return value_role(s->value) == PLAIT_CONSTANT;
}

static bool needs_data(const step *s, int32_t input) {
    return s->inputs[input].decides_size || step_reads(s, input);
}

static bool can_be_early(const plait_plan *plan, const step *s) {
    if (s->sizes_itself || s->nested.count > 0 || s->node->op->flags & PLAIT_OP_IMPURE ||
        s->claim.flags & PLAIT_KERNEL_ASYNC)
        return false;
    for (int32_t i = 0; i < s->node->n_outputs; i++) /* what it points to would not last */
        if (plait_is_pointer(s->node->outputs[i]->type.dtype))
            return false;
    for (int32_t i = 0; i < s->node->n_inputs; i++) {
        const slot *input = needs_data(s, i) ? &plan->slots.at[s->inputs[i].slot] : NULL;
        if (input && !input->early && !is_constant(input))
            return false;
    }
    return true;
}

static void set_early(plait_plan *plan, step *s, bool early) {
    s->early = early;
    for (int32_t i = 0; i < s->node->n_outputs; i++)
        plan->slots.at[s->outputs[i]].early = early;
}

/* Forwards for the steps that could be early; backwards to keep only those that a size needs, since
 * an early result holds memory of its own. */
static void find_early_steps(plait_plan *plan) {
    for (int32_t k = 0; k < plan->steps.count; k++)
        set_early(plan, &plan->steps.at[k], can_be_early(plan, &plan->steps.at[k]));
    for (int32_t k = plan->steps.count - 1; k >= 0; k--) {
        step *s = &plan->steps.at[k];
        bool needed = false;
        for (int32_t i = 0; i < s->node->n_outputs; i++)
            needed |= plan->slots.at[s->outputs[i]].decides_size;
        set_early(plan, s, s->early && needed);
        for (int32_t i = 0; i < s->node->n_inputs; i++)
            if (s->inputs[i].decides_size || (s->early && step_reads(s, i)))
                plan->slots.at[s->inputs[i].slot].decides_size = true;
    }
}

/* The latest step whose data this one's sizes wait for, or NONE. */
static int32_t find_watched(const plait_plan *plan, step *s) {
    int32_t latest = NONE;
    for (int32_t i = 0; i < s->node->n_inputs; i++) {
        const slot *input = s->inputs[i].decides_size ? &plan->slots.at[s->inputs[i].slot] : NULL;
        if (input && !input->early && !is_constant(input)) {
            s->watches_data = true;
            latest = PLAIT_MAX(latest, input->producer);
        }
    }
    return latest;
}

plait_status cut_stages(plait_plan *plan) {
    plait_arena *arena = graph_arena(plan->graph);
    find_early_steps(plan);
    stage current = {0};
    for (int32_t k = 0; k < plan->steps.count; k++) {
        step *s = &plan->steps.at[k];
        if (find_watched(plan, s) >= current.begin || (k > 0 && s[-1].sizes_itself)) {
            PLAIT_TRY(PLAIT_PUSH(arena, plan->stages, current));
            current = (stage){.begin = k};
        }
        s->stage = plan->stages.count;
        current.end = k + 1;
        current.watches_data |= s->watches_data;
    }
    return PLAIT_PUSH(arena, plan->stages, current);
}
