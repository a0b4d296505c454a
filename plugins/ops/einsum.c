/* Einsum, as matrix products of its operands from left to right. */
#include <string.h>

#include "sdk/op/compose.h"
#include "sdk/op/rules.h"

/* Each axis has a label: its letter, or under "..." a small number that ends at LAST_OF_ELLIPSIS.
 * Rising order is then the order of an implicit result. */
typedef struct {
    int32_t rank;
    char at[PLAIT_MAX_RANK + 1];
} labels;

enum { MOST_OPERANDS = 16, LABEL_LIMIT = 128, LAST_OF_ELLIPSIS = PLAIT_MAX_RANK };

typedef struct {
    int32_t count;
    labels operands[MOST_OPERANDS];
    labels result;
} equation;

static bool has(const labels *list, char label) {
    return memchr(list->at, label, list->rank) != NULL;
}

static plait_status append(labels *list, char label) {
    if (list->rank == PLAIT_MAX_RANK)
        return PLAIT_FAIL("a term is past the limit of %d axes", PLAIT_MAX_RANK);
    list->at[list->rank++] = label;
    return PLAIT_OK;
}

/* ---- Parsing */

/* Reads up to the next comma or arrow, where "..." stands for so many axes. */
static plait_status read_term(const char **text, int32_t elided, labels *term) {
    *term = (labels){0};
    for (bool had_ellipsis = false; **text && !strchr(",-", **text); ++*text) {
        char c = **text;
        if (!had_ellipsis && strncmp(*text, "...", 3) == 0) {
            for (int32_t distance = elided - 1; distance >= 0; distance--)
                PLAIT_TRY(append(term, (char)(LAST_OF_ELLIPSIS - distance)));
            had_ellipsis = true;
            *text += 2;
        } else if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
            PLAIT_TRY(append(term, c));
        } else if (c != ' ') {
            return PLAIT_FAIL("the equation cannot be read from \"%.20s\"", *text);
        }
    }
    return PLAIT_OK;
}

static plait_status read_operand(const char **text, int32_t rank, labels *term,
                                 int32_t *most_elided) {
    const char *start = *text;
    PLAIT_TRY(read_term(text, 0, term));
    int32_t elided = PLAIT_MAX(rank - term->rank, 0);
    PLAIT_TRY(read_term(&start, elided, term));
    *most_elided = PLAIT_MAX(*most_elided, elided);
    if (term->rank != rank)
        return PLAIT_FAIL("the equation names %d axes of an operand of rank %d", term->rank, rank);
    return PLAIT_OK;
}

static plait_status read_result(const char *text, int32_t elided, equation *e) {
    int32_t uses[LABEL_LIMIT] = {0};
    for (int32_t i = 0; i < e->count; i++)
        for (int32_t axis = 0; axis < e->operands[i].rank; axis++)
            uses[(int)e->operands[i].at[axis]]++;
    if (!*text) {
        for (int label = 0; label < LABEL_LIMIT; label++)
            if (label <= LAST_OF_ELLIPSIS ? uses[label] > 0 : uses[label] == 1)
                PLAIT_TRY(append(&e->result, (char)label));
        return PLAIT_OK;
    }
    if (strncmp(text, "->", 2) != 0)
        return PLAIT_FAIL("the equation does not have one term for each of the %d inputs",
                          e->count);
    text += 2;
    PLAIT_TRY(read_term(&text, elided, &e->result));
    for (int32_t axis = 0; axis < e->result.rank; axis++) {
        if (!uses[(int)e->result.at[axis]])
            return PLAIT_FAIL("the result's '%c' comes twice or in no operand", e->result.at[axis]);
        uses[(int)e->result.at[axis]] = 0;
    }
    return *text ? PLAIT_FAIL("the equation goes on after its result") : PLAIT_OK;
}

/* Declines unless all ranks are known. */
static plait_status read_equation(const plait_node *node, const plait_type *const *inputs,
                                  int32_t count, equation *e) {
    const char *text = plait_attr_string(node, "equation");
    int32_t elided = 0;
    *e = (equation){.count = count};
    for (int32_t i = 0; i < count; i++) {
        if (!inputs[i] || (i > 0 && *text++ != ','))
            return PLAIT_FAIL("the equation does not have one term for each of the %d inputs",
                              count);
        if (inputs[i]->rank < 0)
            return PLAIT_DECLINED;
        PLAIT_TRY(read_operand(&text, inputs[i]->rank, &e->operands[i], &elided));
    }
    return read_result(text, elided, e);
}

static plait_status einsum_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    equation e;
    PLAIT_TRY(plait_share_dtype(call, 0, call->n_inputs, PLAIT_NUMBER_SET));
    plait_status status = read_equation(call->node, call->inputs, call->n_inputs, &e);
    if (status != PLAIT_OK)
        return status == PLAIT_DECLINED ? PLAIT_OK : status;
    plait_dim sizes[LABEL_LIMIT];
    int32_t seen_in[LABEL_LIMIT] = {0};
    for (int label = 0; label < LABEL_LIMIT; label++)
        sizes[label] = 1;
    for (int32_t i = 0; i < e.count; i++)
        for (int32_t axis = 0; axis < e.operands[i].rank; axis++) {
            int label = (unsigned char)e.operands[i].at[axis];
            plait_dim size = call->inputs[i]->dims[axis];
            if (size != 1 && sizes[label] != 1 && plait_dim_differs(size, sizes[label]))
                return plait_conflict(call, seen_in[label], i, "differ in an axis that they share");
            sizes[label] = DIM(BROADCAST, sizes[label], size);
            seen_in[label] = i;
        }
    call->outputs[0]->rank = e.result.rank;
    for (int32_t axis = 0; axis < e.result.rank; axis++)
        call->outputs[0]->dims[axis] = sizes[(int)e.result.at[axis]];
    return PLAIT_OK;
}

/* ---- Expanding */

typedef struct {
    plait_value *value;
    labels axes;
} operand;

typedef struct {
    bool has[LABEL_LIMIT];
} label_set;

static void add_labels(label_set *set, const labels *list) {
    for (int32_t axis = 0; axis < list->rank; axis++)
        set->has[(int)list->at[axis]] = true;
}

/* `order` holds the operand's labels, all different. */
static operand arranged(plait_builder b, operand x, const labels *order) {
    int64_t perm[PLAIT_MAX_RANK];
    for (int32_t axis = 0; axis < order->rank; axis++)
        perm[axis] = strchr(x.axes.at, order->at[axis]) - x.axes.at;
    return (operand){transposed(b, x.value, perm, order->rank), *order};
}

/* Of two axes with one label, only the diagonal is kept, and the later axis is left to be summed.
 */
static plait_value *diagonal_only(plait_builder b, operand x, int32_t first, int32_t second) {
    plait_value *rows =
        with_trailing_axes(b, positions_along(b, x.value, first), x.axes.rank - 1 - first);
    plait_value *columns =
        with_trailing_axes(b, positions_along(b, x.value, second), x.axes.rank - 1 - second);
    plait_value *on_diagonal = MAKE(Equal, rows, columns);
    return MAKE(Where, on_diagonal, x.value, number_like(b, x.value, 0));
}

/* Leaves each label that is needed once, and sums over the rest. */
static operand trimmed(plait_builder b, operand x, const label_set *needed) {
    labels kept = {0};
    int64_t summed[PLAIT_MAX_RANK];
    int32_t count = 0;
    for (int32_t axis = 0; axis < x.axes.rank; axis++) {
        char label = x.axes.at[axis];
        int32_t first = (int32_t)(strchr(x.axes.at, label) - x.axes.at);
        if (first < axis)
            x.value = diagonal_only(b, x, first, axis);
        if (first < axis || !needed->has[(int)label])
            summed[count++] = axis;
        else
            kept.at[kept.rank++] = label;
    }
    if (count > 0)
        x.value = PLAIT_BUILD(b, "ReduceSum", PLAIT_ATTRS(PLAIT_INT("keepdims", 0)), x.value,
                              plait_build_ints(b, summed, count));
    return (operand){x.value, kept};
}

static plait_value *merged_size(plait_builder b, plait_value *x, int32_t first, int32_t end) {
    plait_value *sizes = sizes_between(b, x, first, end);
    return end - first == 1 ? sizes : MAKE(ReduceProd, sizes);
}

/* Merges the axes after the stack's into two, of which the second starts at `middle`. */
static plait_value *as_matrices(plait_builder b, operand x, int32_t stack, int32_t middle) {
    if (middle == stack + 1 && x.axes.rank == stack + 2)
        return x.value;
    plait_value *outer = sizes_between(b, x.value, 0, stack);
    plait_value *rows = merged_size(b, x.value, stack, middle);
    return reshaped(b, x.value, JOIN(outer, rows, merged_size(b, x.value, middle, x.axes.rank)));
}

/* A matrix product does not broadcast what it sums over: the last `count` axes on the left, and as
 * many from `first` on the right. */
static void match_inner_sizes(plait_builder b, operand *left, operand *right, int32_t first,
                              int32_t count) {
    int32_t own = left->axes.rank - count;
    bool same = true;
    for (int32_t i = 0; i < count; i++)
        same &= same_size(left->value, own + i, right->value, first + i);
    if (same)
        return;
    static const int64_t ones[PLAIT_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    left->value = MAKE(Expand, left->value, sizes_between(b, right->value, first, first + count));
    plait_value *inner = sizes_between(b, left->value, own, own + count);
    right->value = MAKE(Expand, right->value,
                        JOIN(inner, plait_build_ints(b, ones, right->axes.rank - first - count)));
}

static labels joined(const labels *first, const labels *second, const labels *third) {
    labels all = *first;
    memcpy(all.at + all.rank, second->at, second->rank);
    memcpy(all.at + all.rank + second->rank, third->at, third->rank);
    all.rank += second->rank + third->rank;
    return all;
}

/* A shared label is part of the stack if it is still needed, and else is summed by the product. */
static plait_status contract(plait_builder b, operand *x, operand y, const label_set *needed) {
    labels stack = {0}, inner = {0}, rows = {0}, columns = {0};
    for (int32_t axis = 0; axis < x->axes.rank; axis++) {
        char label = x->axes.at[axis];
        PLAIT_TRY(append(!has(&y.axes, label)      ? &rows
                         : needed->has[(int)label] ? &stack
                                                   : &inner,
                         label));
    }
    for (int32_t axis = 0; axis < y.axes.rank; axis++)
        if (!has(&x->axes, y.axes.at[axis]))
            PLAIT_TRY(append(&columns, y.axes.at[axis]));
    if (stack.rank + rows.rank + columns.rank > PLAIT_MAX_RANK)
        return PLAIT_FAIL("a partial product is past the limit of %d axes", PLAIT_MAX_RANK);

    labels left_order = joined(&stack, &rows, &inner),
           right_order = joined(&stack, &inner, &columns);
    operand left = arranged(b, *x, &left_order), right = arranged(b, y, &right_order);
    match_inner_sizes(b, &left, &right, stack.rank, inner.rank);
    int32_t left_middle = stack.rank + rows.rank, right_middle = stack.rank + inner.rank;
    plait_value *matrices = as_matrices(b, left, stack.rank, left_middle);
    plait_value *product = MAKE(MatMul, matrices, as_matrices(b, right, stack.rank, right_middle));
    if (rows.rank != 1 || columns.rank != 1)
        product = reshaped(b, product,
                           JOIN(sizes_between(b, product, 0, stack.rank),
                                sizes_between(b, left.value, stack.rank, left_middle),
                                sizes_between(b, right.value, right_middle, right.axes.rank)));
    *x = (operand){product, joined(&stack, &rows, &columns)};
    return PLAIT_OK;
}

/* The labels of the result and of the operands from `first` on. */
static label_set needed_from(const equation *e, int32_t first) {
    label_set needed = {0};
    add_labels(&needed, &e->result);
    for (int32_t i = first; i < e->count; i++)
        add_labels(&needed, &e->operands[i]);
    return needed;
}

static plait_status einsum_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    const plait_type *types[MOST_OPERANDS] = {0};
    for (int32_t i = 0; i < MOST_OPERANDS; i++)
        types[i] = plait_input_type(node, i);
    equation e;

    PLAIT_TRY(read_equation(node, types, host->node_input_count(node), &e));

    plait_builder b = plait_builder_at(node);
    label_set needed = needed_from(&e, 1);
    operand total =
        trimmed(b, (operand){widened(b, host->node_input(node, 0)), e.operands[0]}, &needed);
    for (int32_t i = 1; i < e.count; i++) {
        label_set useful = needed = needed_from(&e, i + 1);
        add_labels(&useful, &total.axes);
        operand next = {widened(b, host->node_input(node, i)), e.operands[i]};
        PLAIT_TRY(contract(b, &total, trimmed(b, next, &useful), &needed));
    }
    return give(b, results, 0, arranged(b, total, &e.result).value);
}

const plait_op einsum_ops[] = {
    PLAIT_OP("Einsum", 1, MOST_OPERANDS, .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(STRING, "equation")),
             .shape = einsum_shape, .reverse = reverse_dtypes, .expand = einsum_expand),
    {0},
};
