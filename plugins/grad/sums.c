/* Summing the contributions to a gradient. Most are added as they come, so that each can die at
 * once. Those of slices, which come as pads, are set aside and laid end to end instead. */
#include <stdlib.h>
#include <string.h>

#include "plugins/grad/grad.h"

/* Whether the term is a Pad with zeros along one axis of fixed size. */
static bool is_piece(const plait_value *term, piece *found) {
    const plait_node *pad = plait_made_by(term, "Pad");
    int64_t pads[2 * PLAIT_MAX_RANK];
    int32_t rank = type_of(term)->rank, n_padded = 0;
    if (!pad || host->node_input_count(pad) != 2 ||
        strcmp(plait_attr_string(pad, "mode"), "constant") != 0 ||
        plait_constant_ints(host->node_input(pad, 1), pads, PLAIT_COUNT(pads)) != 2 * rank)
        return false;
    for (int32_t axis = 0; axis < rank; axis++) {
        int64_t before = pads[axis], after = pads[rank + axis];
        plait_dim size = type_of(term)->dims[axis];
        if (before == 0 && after == 0)
            continue;
        if (before < 0 || after < 0 || !plait_dim_is_number(size))
            return false;
        *found = (piece){host->node_input(pad, 0), axis, .first = before, .end = size - after};
        n_padded++;
    }
    return n_padded == 1;
}

static void add_now(plait_builder b, gradient_sum *sum, plait_value *term) {
    sum->so_far = sum->so_far ? MAKE(Add, sum->so_far, term) : term;
}

plait_status sum_add(plait_arena *arena, plait_builder b, gradient_sum *sum, plait_value *term) {
    piece found;
    if (!is_piece(term, &found)) {
        add_now(b, sum, term);
        return host->graph_status(b.graph);
    }
    found.arrival = sum->pieces.count;
    return found.first == found.end ? PLAIT_OK : PLAIT_PUSH(arena, sum->pieces, found);
}

static int compare_pieces(const void *left, const void *right) {
    const piece *p = left, *q = right;
    int64_t difference = p->axis != q->axis     ? p->axis - q->axis
                         : p->first != q->first ? p->first - q->first
                         : p->end != q->end     ? p->end - q->end
                                                : p->arrival - q->arrival;
    return (difference > 0) - (difference < 0);
}

/* Of sorted pieces, those in the same place become one. Returns how many are left. */
static int32_t merge_twins(plait_builder b, piece *pieces, int32_t count) {
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++) {
        piece *last = kept > 0 ? &pieces[kept - 1] : NULL;
        if (last && last->axis == pieces[i].axis && last->first == pieces[i].first &&
            last->end == pieces[i].end)
            last->value = MAKE(Add, last->value, pieces[i].value);
        else
            pieces[kept++] = pieces[i];
    }
    return kept;
}

/* Zeros like the piece, but of this length along its axis. */
static plait_value *gap(plait_builder b, const piece *beside, int64_t length) {
    const plait_type *type = type_of(beside->value);
    int64_t at_axis[PLAIT_MAX_RANK] = {0}, sizes[PLAIT_MAX_RANK];
    memcpy(sizes, type->dims, sizeof sizes);
    sizes[beside->axis] = length;
    at_axis[beside->axis] = length - (beside->end - beside->first);
    plait_value *shape = plait_type_is_fixed(type) ? plait_build_ints(b, sizes, type->rank)
                                                   : MAKE(Add, plait_shape_of(b, beside->value),
                                                          plait_build_ints(b, at_axis, type->rank));
    return MAKE(Expand, plait_build_scalar(b, type->dtype, 0), shape);
}

/* Joins as many of the sorted pieces as do not overlap, and leaves the others in the list. */
static plait_value *take_layer(plait_builder b, gradient_sum *sum, const plait_type *whole) {
    PLAIT_SCOPED_ARENA(arena);
    plait_value **parts = PLAIT_NEW(&arena, plait_value *, 2 * (size_t)sum->pieces.count + 1);
    piece first = sum->pieces.at[0];
    int32_t n_parts = 0, n_left = 0;
    int64_t reached = 0;
    for (int32_t i = 0; parts && i < sum->pieces.count; i++) {
        piece next = sum->pieces.at[i];
        if (next.axis != first.axis || next.first < reached) {
            sum->pieces.at[n_left++] = next;
            continue;
        }
        if (next.first > reached)
            parts[n_parts++] = gap(b, &first, next.first - reached);
        parts[n_parts++] = next.value;
        reached = next.end;
    }
    sum->pieces.count = n_left;
    if (!parts)
        return NULL;
    if (reached < whole->dims[first.axis])
        parts[n_parts++] = gap(b, &first, whole->dims[first.axis] - reached);
    return plait_build(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", first.axis)), parts, n_parts);
}

plait_status sum_total(plait_builder b, gradient_sum *sum, const plait_value *x,
                       plait_value **total) {
    if (sum->pieces.count > 1) {
        qsort(sum->pieces.at, sum->pieces.count, sizeof(piece), compare_pieces);
        sum->pieces.count = merge_twins(b, sum->pieces.at, sum->pieces.count);
    }
    PLAIT_TRY(host->graph_status(b.graph));
    while (sum->pieces.count > 0) {
        plait_value *layer = take_layer(b, sum, type_of(x));
        if (!layer)
            return PLAIT_FAILED;
        add_now(b, sum, layer);
    }
    *total = sum->so_far;
    return host->graph_status(b.graph);
}
