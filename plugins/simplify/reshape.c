/* Rules for operators that only rearrange a tensor's axes. */
#include "plugins/simplify/rules.h"

/* ---- Reshapes */

/* `wanted` is a target as Reshape reads it, but may hold symbols. Each becomes a 0, which copies
 * the input's size, or a -1. A new -1 is sound only if the other sizes cannot multiply to zero. */
static bool spell_target(const plait_type *from, const plait_dim *wanted, int32_t rank,
                         bool zero_copies, reshape_target *target) {
    int32_t n_copied = 0, n_zeros = 0, n_inferred = 0, n_guessed = 0;
    for (int32_t axis = 0; axis < rank; axis++) {
        plait_dim size = wanted[axis];
        if (plait_dim_is_number(size)) {
            target->dims[axis] = size;
            n_copied += size == 0 && zero_copies;
            n_zeros += size == 0 && !zero_copies;
            n_inferred += size < 0;
        } else if (axis < from->rank && plait_dim_same(size, from->dims[axis])) {
            target->dims[axis] = 0;
            n_copied++;
        } else if (size != PLAIT_DIM_UNKNOWN) {
            target->dims[axis] = -1;
            n_guessed++;
        } else {
            return false;
        }
    }
    target->rank = rank;
    target->allowzero = n_zeros > 0;
    if (n_guessed > 0)
        return n_guessed == 1 && n_copied + n_zeros + n_inferred == 0;
    return n_copied == 0 || n_zeros == 0;
}

bool find_target(const plait_type *from, const plait_type *to, reshape_target *target) {
    return to->rank >= 0 && spell_target(from, to->dims, to->rank, false, target);
}

plait_value *build_reshape(plait_builder builder, plait_value *value,
                           const reshape_target *target) {
    return PLAIT_BUILD(builder, "Reshape", PLAIT_ATTRS(PLAIT_INT("allowzero", target->allowzero)),
                       value, plait_build_ints(builder, target->dims, target->rank));
}

static plait_status become_reshape(simplifier *s, plait_node *node, plait_value *input,
                                   const reshape_target *target) {
    if (!may_rewrite(s, node))
        return PLAIT_DECLINED;
    return finish(s, node, &(plait_value *){build_reshape(plait_builder_at(node), input, target)});
}

/* A computed target that is the same in every run, but for sizes that Reshape can work out. */
plait_status constant_target(simplifier *s, plait_node *node) {
    const plait_type *computed = plait_input_type(node, 1);
    reshape_target target;
    if (!producer_of(host->node_input(node, 1)) || computed->n_contents < 0 ||
        computed->n_contents > PLAIT_MAX_RANK ||
        !spell_target(plait_input_type(node, 0), computed->contents, computed->n_contents,
                      !plait_attr_int(node, "allowzero"), &target))
        return PLAIT_DECLINED;
    return become_reshape(s, node, host->node_input(node, 0), &target);
}

/* The input of a node that only reshapes it, or NULL. */
static plait_value *reshaped_input(const plait_node *node) {
    bool reshapes = node && host->node_op(node)->flags & PLAIT_OP_RESHAPES;
    return reshapes && host->node_output_count(node) == 1 ? host->node_input(node, 0) : NULL;
}

/* Two reshapes, squeezes or the like are one, or none, if a constant target says the same. */
plait_status reshape_chain(simplifier *s, plait_node *node) {
    plait_value *middle = reshaped_input(node), *source = reshaped_input(producer_of(middle));
    if (!source)
        return PLAIT_DECLINED;
    const plait_type *from = host->value_type(source), *to = plait_output_type(node, 0);
    if (plait_same_shape(from, to))
        return bypass(s, node, source);
    reshape_target target;
    if (!plait_only_user(middle) || !find_target(from, to, &target))
        return PLAIT_DECLINED;
    return become_reshape(s, node, source, &target);
}

/* ---- Transposes */

int32_t read_permutation(const plait_node *transpose, int64_t perm[PLAIT_MAX_RANK]) {
    plait_ints given = plait_attr_ints(transpose, "perm");
    int32_t rank = plait_input_type(transpose, 0)->rank;
    for (int32_t axis = 0; axis < rank; axis++)
        perm[axis] = axis < given.count ? given.at[axis] : rank - 1 - axis;
    return rank;
}

static plait_status finish_as_transpose(simplifier *s, plait_node *node, plait_value *input,
                                        const int64_t *perm, int32_t rank) {
    plait_value *result = PLAIT_BUILD(plait_builder_at(node), "Transpose",
                                      PLAIT_ATTRS(PLAIT_INTS("perm", perm, rank)), input);
    return finish(s, node, &result);
}

/* Two permutations of the axes are one. */
plait_status transpose_chain(simplifier *s, plait_node *node) {
    const plait_node *inner = plait_made_by(host->node_input(node, 0), "Transpose");
    int64_t first[PLAIT_MAX_RANK], perm[PLAIT_MAX_RANK];
    int32_t rank = read_permutation(node, perm);
    if (!inner || rank < 0 || read_permutation(inner, first) != rank || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    for (int32_t axis = 0; axis < rank; axis++)
        perm[axis] = first[perm[axis]];
    return finish_as_transpose(s, node, host->node_input(inner, 0), perm, rank);
}

/* Whether the Reshape only parts the first axis, which the Transpose leaves in place. If so,
 * `parted` is the Transpose's input with that axis parted, and `perm` leads on to the result. */
static bool parts_batch_axis(const plait_node *reshape, const plait_node *transpose,
                             plait_type *parted, int64_t *perm) {
    const plait_type *joined = plait_input_type(transpose, 0), *to = plait_output_type(reshape, 0);
    int64_t inner[PLAIT_MAX_RANK];
    int32_t n_inner = read_permutation(transpose, inner), extra = to->rank - n_inner;
    if (n_inner < 1 || inner[0] != 0 || extra < 1)
        return false;
    *parted = *to;
    for (int32_t axis = 0; axis < to->rank; axis++) {
        perm[axis] = axis <= extra ? axis : extra + inner[axis - extra];
        parted->dims[perm[axis]] = to->dims[axis];
        if (axis > extra && !plait_dim_same(to->dims[axis], joined->dims[inner[axis - extra]]))
            return false;
    }
    return true;
}

/* Joining the leading axes, permuting the others and parting the leading ones again permutes the
 * others in place. This is how PyTorch exports the keys of attention. */
plait_status batched_transpose(simplifier *s, plait_node *node) {
    const plait_node *transpose = plait_made_by(host->node_input(node, 0), "Transpose");
    plait_value *joined = transpose ? host->node_input(transpose, 0) : NULL;
    plait_value *source = reshaped_input(producer_of(joined));
    plait_type parted;
    int64_t perm[PLAIT_MAX_RANK];
    if (!source || !parts_batch_axis(node, transpose, &parted, perm))
        return PLAIT_DECLINED;
    bool is_parted = plait_same_shape(host->value_type(source), &parted);
    reshape_target target;
    if (!(is_parted || find_target(host->value_type(source), &parted, &target)) ||
        !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_value *input =
        is_parted ? source : build_reshape(plait_builder_at(node), source, &target);
    return finish_as_transpose(s, node, input, perm, parted.rank);
}
