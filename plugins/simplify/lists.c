/* Rules that turn sequences and optionals back into the tensors that they hold, whose shapes are
 * known. A sequence whose items can be named becomes a SequenceConstruct, and its readers then take
 * that node's inputs. */
#include "plugins/simplify/rules.h"
#include "sdk/base/list.h"
#include "sdk/op/compose.h"
#include "sdk/op/shape.h"

/* Each edit lists all the items again. */
enum { MOST_ITEMS = 1024 };

/* The node whose inputs are the items of the sequence that `reader` reads, or NULL. */
static const plait_node *listing(const plait_node *reader) {
    const plait_value *sequence = host->node_input(reader, 0);
    const plait_node *construct = plait_made_by(sequence, "SequenceConstruct");
    return construct ? construct : plait_made_by(sequence, "SequenceEmpty");
}

/* A constant position among `count` items, which may lie `past` the last. Left out, it is the
 * highest. */
static bool find_position(const plait_value *given, int64_t count, int64_t past,
                          int64_t *position) {
    *position = count + past - 1;
    if ((given && plait_constant_ints(given, position, 1) != 1) || *position < -count ||
        *position >= count + past)
        return false;
    *position += *position < 0 ? count : 0;
    return true;
}

static plait_value *axis_of(plait_builder b) {
    return INTS(plait_attr_int(b.origin, "axis"));
}

static plait_status finish_sequence(simplifier *s, plait_node *node, plait_value *const *items,
                                    int32_t count) {
    plait_value *sequence =
        plait_build(plait_builder_at(node), "SequenceConstruct", NULL, items, count);
    return finish(s, node, &sequence);
}

/* ---- Making a sequence */

static bool is_taken_apart(const plait_value *sequence) {
    for (int32_t use = 0; use < host->value_use_count(sequence); use++) {
        const plait_node *user = host->value_user(sequence, use, NULL);
        if (!holds_graphs(user) &&
            (!plait_is_op(user, "SequenceAt") || plait_is_constant(host->node_input(user, 1))))
            return true;
    }
    return false;
}

/* The number of pieces, or -1 if it is unknown. Unless a vector gives their sizes, they have `each`
 * of the axis' `size`. */
static int64_t count_pieces(const plait_node *node, int64_t *size, int64_t *each) {
    const plait_type *whole = plait_input_type(node, 0), *split = plait_input_type(node, 1);
    if (split && split->rank == 1)
        return plait_dim_is_number(split->dims[0]) ? split->dims[0] : -1;
    *each = 1;
    if (whole->rank < 1 || (split && plait_constant_ints(host->node_input(node, 1), each, 1) != 1))
        return -1;
    *size = whole->dims[plait_axis(plait_attr_int(node, "axis"), whole->rank)];
    return plait_dim_is_number(*size) && *each > 0 ? *size / *each + (*size % *each != 0) : -1;
}

/* A SplitToSequence into a known number of pieces is a Split. */
plait_status known_pieces(simplifier *s, plait_node *node) {
    int64_t size = 0, each = 0, count = count_pieces(node, &size, &each);
    if (count < 1 || count > MOST_ITEMS || !is_taken_apart(host->node_output(node, 0)))
        return PLAIT_DECLINED;
    int64_t *sizes = PLAIT_NEW(s->arena, int64_t, count);
    plait_value **items = PLAIT_NEW(s->arena, plait_value *, count);
    if (!sizes || !items)
        return PLAIT_FAILED;
    if (!may_rewrite(s, node))
        return PLAIT_DECLINED;
    for (int64_t i = 0; i < count; i++)
        sizes[i] = PLAIT_MIN(each, size - i * each);
    plait_builder b = plait_builder_at(node);
    plait_value *given = host->node_input(node, 1);
    plait_value *inputs[] = {host->node_input(node, 0),
                             each ? plait_build_ints(b, sizes, (int32_t)count) : given};
    const plait_node *split =
        plait_build_node(b, "Split", PLAIT_ATTRS(PLAIT_INT("axis", plait_attr_int(node, "axis"))),
                         inputs, 2, (int32_t)count);
    plait_value *dropped = given || plait_attr_int(node, "keepdims") ? NULL : axis_of(b);
    for (int32_t i = 0; split && i < count; i++)
        items[i] = dropped ? MAKE(Squeeze, host->node_output(split, i), dropped)
                           : host->node_output(split, i);
    return finish_sequence(s, node, items, (int32_t)count);
}

/* Inserting or erasing at a constant position gives another list of known items. */
plait_status edited_sequence(simplifier *s, plait_node *node) {
    const plait_node *old = listing(node);
    bool inserts = plait_is_op(node, "SequenceInsert");
    int32_t count = old ? host->node_input_count(old) : 0;
    int64_t position;
    if (!old || count >= MOST_ITEMS || (!inserts && count < 2) ||
        !find_position(host->node_input(node, 1 + inserts), count, inserts, &position))
        return PLAIT_DECLINED;
    PLAIT_SCOPED_ARENA(arena);
    PLAIT_ARRAY(plait_value *) items = {0};
    for (int32_t i = 0; i <= count; i++) {
        if (i == position && inserts)
            PLAIT_TRY(PLAIT_PUSH(&arena, items, host->node_input(node, 1)));
        if (i < count && (i != position || inserts))
            PLAIT_TRY(PLAIT_PUSH(&arena, items, host->node_input(old, i)));
    }
    return may_rewrite(s, node) ? finish_sequence(s, node, items.at, items.count) : PLAIT_DECLINED;
}

/* ---- Reading one */

/* The item at a constant position in a list of known items. */
plait_status known_item(simplifier *s, plait_node *node) {
    const plait_node *list = listing(node);
    int64_t position;
    if (!list ||
        !find_position(host->node_input(node, 1), host->node_input_count(list), 0, &position))
        return PLAIT_DECLINED;
    return bypass(s, node, host->node_input(list, (int32_t)position));
}

static bool is_past_the_end(const plait_node *split, int64_t index) {
    const plait_type *whole = plait_input_type(split, 0);
    int64_t each;
    if (whole->rank < 1 || plait_constant_ints(host->node_input(split, 1), &each, 1) != 1)
        return false;
    plait_dim size = whole->dims[plait_axis(plait_attr_int(split, "axis"), whole->rank)];
    return each < 1 || (plait_dim_is_number(size) && (size == 0 || index > (size - 1) / each));
}

/* One of a SplitToSequence's equal pieces can be cut out by itself, however many there are: by
 * Gather if they have size 1, and else if its position is a constant from the start. */
plait_status piece_as_slice(simplifier *s, plait_node *node) {
    const plait_node *split = plait_made_by(host->node_input(node, 0), "SplitToSequence");
    plait_value *each = split ? host->node_input(split, 1) : NULL;
    plait_value *position = host->node_input(node, 1);
    int64_t index = 0;
    if (!split || rank_of(position) != 0 ||
        (each && (rank_of(each) != 0 || plait_constant_ints(position, &index, 1) != 1)) ||
        index < 0 || index > MOST_ITEMS || (each && is_past_the_end(split, index)) ||
        !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *whole = host->node_input(split, 0), *piece;
    int64_t axis = plait_attr_int(split, "axis");
    if (each) {
        plait_value *size = plait_cast_to(b, each, PLAIT_I64);
        piece = MAKE(Slice, whole, MAKE(Mul, size, INTS(index)), MAKE(Mul, size, INTS(index + 1)),
                     INTS(axis));
    } else {
        if (plait_attr_int(split, "keepdims"))
            position = MAKE(Unsqueeze, position, INTS(0));
        piece = PLAIT_BUILD(b, "Gather", PLAIT_ATTRS(PLAIT_INT("axis", axis)), whole, position);
    }
    return finish(s, node, &piece);
}

/* The length of a list of known items. */
plait_status known_length(simplifier *s, plait_node *node) {
    const plait_node *list = listing(node);
    if (!list || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_value *length =
        plait_build_scalar(plait_builder_at(node), PLAIT_I64, host->node_input_count(list));
    return finish(s, node, &length);
}

/* Joining a list of known items is a Concat. */
plait_status known_concat(simplifier *s, plait_node *node) {
    const plait_node *list = listing(node);
    int32_t count = list ? host->node_input_count(list) : 0;
    plait_value **items = PLAIT_NEW(s->arena, plait_value *, count);
    if (!items || count == 0 || !may_rewrite(s, node))
        return items ? PLAIT_DECLINED : PLAIT_FAILED;
    plait_builder b = plait_builder_at(node);
    plait_value *added = plait_attr_int(node, "new_axis") ? axis_of(b) : NULL;
    for (int32_t i = 0; i < count; i++)
        items[i] =
            added ? MAKE(Unsqueeze, host->node_input(list, i), added) : host->node_input(list, i);
    plait_value *joined = plait_build(
        b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", plait_attr_int(node, "axis"))), items, count);
    return finish(s, node, &joined);
}

/* An optional that was just made has what it was made of, and a plain value is its own element. */
plait_status known_optional(simplifier *s, plait_node *node) {
    plait_value *input = host->node_input(node, 0);
    const plait_node *made = plait_made_by(input, "Optional");
    if (!made && (!input || !dtype_of(input) || plait_is_optional(host->value_type(input))))
        return PLAIT_DECLINED;
    plait_value *element = made ? host->node_input(made, 0) : input;
    if (plait_is_op(node, "OptionalGetElement"))
        return element ? bypass(s, node, element) : PLAIT_DECLINED;
    if (!may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_value *has = plait_build_scalar(plait_builder_at(node), PLAIT_BOOL, element != NULL);
    return finish(s, node, &has);
}
