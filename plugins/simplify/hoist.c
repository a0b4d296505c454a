/* An unrolled recurrent network multiplies each step of its input by the same weights. None of
 * those products waits for the state, so they can be one, with many more rows. */
#include "plugins/simplify/rules.h"
#include "sdk/op/shape.h"

/* What the products of one family share. It is a key, so it has no padding. */
typedef struct family_key {
    plait_value *sequence; /* of rank 3 */
    plait_value *weight, *bias;
    const plait_op *op;
    int64_t axis, phase;
} family_key;

typedef struct member {
    plait_node *product;
    int64_t step;
} member;

typedef struct family {
    family_key key;
    PLAIT_ARRAY(member) members;
} family;

static bool is_one_step(const plait_type *piece, const plait_type *whole, int64_t axis) {
    if (whole->rank != 3 || piece->rank != 3 || axis < 0 || axis > 1)
        return false;
    return piece->dims[axis] == 1 && plait_dim_is_number(whole->dims[axis]);
}

static bool cuts_single_steps(const plait_node *split, int64_t axis) {
    for (int32_t i = 0; i < host->node_output_count(split); i++)
        if (plait_output_type(split, i)->dims[axis] != 1)
            return false;
    return true;
}

/* Whether the piece is a Slice or a Split that holds one index of the key's axis, and all of the
 * others. Fills in the key's sequence. */
static bool find_step(const plait_value *piece, family_key *key, int64_t *step) {
    int32_t position;
    const plait_node *cut = host->value_producer(piece, &position);
    key->sequence = cut ? host->node_input(cut, 0) : NULL;
    if (!key->sequence ||
        !is_one_step(host->value_type(piece), host->value_type(key->sequence), key->axis))
        return false;
    int64_t n_steps = host->value_type(key->sequence)->dims[key->axis], axis = 0;
    if (plait_is_op(cut, "Split")) {
        *step = position;
        return plait_axis(plait_attr_int(cut, "axis"), 3) == key->axis &&
               host->node_output_count(cut) == n_steps && cuts_single_steps(cut, key->axis);
    }
    const plait_value *axes = host->node_input(cut, 3);
    if (!plait_is_op(cut, "Slice") || plait_constant_ints(host->node_input(cut, 1), step, 1) != 1 ||
        (axes && plait_constant_ints(axes, &axis, 1) != 1) || plait_axis(axis, 3) != key->axis)
        return false;
    *step += *step < 0 ? n_steps : 0;
    return *step >= 0 && *step < n_steps;
}

static bool is_weight(const plait_value *value) {
    return host->value_role(value) == PLAIT_CONSTANT || host->value_role(value) == PLAIT_PARAMETER;
}

static bool is_product_by_weights(const plait_node *node) {
    const plait_value *bias = host->node_input(node, 2);
    return (plait_is_op(node, "Gemm") || plait_is_op(node, "MatMul")) &&
           !plait_attr_int(node, "transA") && is_weight(host->node_input(node, 1)) &&
           plait_input_type(node, 1)->rank == 2 && element_count(plait_input_type(node, 1)) > 0 &&
           (!bias || (is_weight(bias) && host->value_type(bias)->rank <= 1));
}

static bool find_family(const plait_node *node, family_key *key, int64_t *step) {
    if (!is_product_by_weights(node))
        return false;
    *key = (family_key){.weight = host->node_input(node, 1),
                        .bias = host->node_input(node, 2),
                        .op = host->node_op(node),
                        .phase = host->node_phase(node)};
    const plait_node *squeeze = plait_made_by(host->node_input(node, 0), "Squeeze");
    if (!squeeze || plait_constant_ints(host->node_input(squeeze, 1), &key->axis, 1) != 1)
        return false;
    key->axis = plait_axis(key->axis, 3);
    return find_step(host->node_input(squeeze, 0), key, step);
}

/* Whether there is one product for each step, all alike. Otherwise the whole would be more work. */
static plait_status check_complete(simplifier *s, const family *f) {
    int64_t n_steps = host->value_type(f->key.sequence)->dims[f->key.axis];
    if (n_steps < 2 || f->members.count != n_steps)
        return PLAIT_DECLINED;
    bool *seen = PLAIT_NEW(s->arena, bool, n_steps);
    if (!seen)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_steps; i++) {
        member m = f->members.at[i];
        if (seen[m.step] || !plait_same_attrs(m.product, f->members.at[0].product))
            return PLAIT_DECLINED;
        seen[m.step] = true;
    }
    return PLAIT_OK;
}

static plait_status hoist(simplifier *s, const family *f) {
    PLAIT_TRY(check_complete(s, f));
    plait_node *first = f->members.at[0].product;
    plait_type whole = *host->value_type(f->key.sequence);
    whole.dims[2] = plait_output_type(first, 0)->dims[1];
    reshape_target target;
    if (!find_target(&PLAIT_UNKNOWN_TYPE, &whole, &target) || !may_rewrite(s, first))
        return PLAIT_DECLINED;

    plait_builder b = plait_builder_at(first);
    plait_value *inputs[] = {
        PLAIT_BUILD(b, "Flatten", PLAIT_ATTRS(PLAIT_INT("axis", 2)), f->key.sequence),
        f->key.weight, f->key.bias};
    plait_value *rows = plait_build(b, f->key.op->name, host->node_attrs(first), inputs,
                                    host->node_input_count(first));
    plait_value *steps = build_reshape(b, rows, &target);
    plait_value *axes = plait_build_ints(b, &f->key.axis, 1);
    for (int32_t i = 0; i < f->members.count; i++) {
        member m = f->members.at[i];
        b = plait_builder_at(m.product);
        plait_value *piece = PLAIT_BUILD(b, "Slice", NULL, steps, plait_build_ints(b, &m.step, 1),
                                         plait_build_ints(b, &(int64_t){m.step + 1}, 1), axes);
        plait_value *result = PLAIT_BUILD(b, "Squeeze", NULL, piece, axes);
        PLAIT_TRY(plait_replace_node(m.product, &result));
    }
    return PLAIT_OK;
}

/* Products of every step of a sequence by the same weights are slices of one product. */
plait_status hoist_products(simplifier *s) {
    plait_map by_key = {0};
    PLAIT_ARRAY(family *) families = {0};
    PLAIT_EACH_NODE (node, s->graph) {
        family_key key;
        member m = {node};
        if (!find_family(node, &key, &m.step))
            continue;
        family **f = (family **)plait_map_slot(s->arena, &by_key, &key, sizeof key);
        if (f && !*f) {
            *f = plait_arena_copy(s->arena, &(family){key}, 1, sizeof(family));
            PLAIT_TRY(PLAIT_PUSH(s->arena, families, *f));
        }
        PLAIT_TRY(f && *f ? PLAIT_PUSH(s->arena, (*f)->members, m) : PLAIT_FAILED);
    }
    for (int32_t i = 0; i < families.count; i++)
        if (hoist(s, families.at[i]) == PLAIT_FAILED)
            return PLAIT_FAILED;
    return PLAIT_OK;
}
