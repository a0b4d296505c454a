#include "sdk/op/rules.h"

#include <inttypes.h>
#include <string.h>

#include "sdk/base/graph.h"
#include "sdk/op/contents.h"
#include "sdk/op/window.h"

bool never_negative(plait_graph *graph, plait_dim dim) {
    return plait_dim_same(DIM(MAX, dim, 0), dim);
}

plait_dim dim_of(const plait_type *type, int32_t axis) {
    return type->rank < 0 ? PLAIT_DIM_UNKNOWN : type->dims[plait_axis(axis, type->rank)];
}

int32_t choice_of(const plait_node *node, const char *attr, const char *words) {
    const char *chosen = plait_attr_string(node, attr);
    plait_text word;
    for (int32_t position = 0; plait_next_word(&words, &word); position++)
        if (strcmp(word.text, chosen) == 0)
            return position;
    return -1;
}

plait_status need_choice(const plait_node *node, const char *attr, const char *words) {
    if (choice_of(node, attr, words) < 0)
        return PLAIT_FAIL("%s \"%s\" is not one of: %s", attr, plait_attr_string(node, attr),
                          words);
    return PLAIT_OK;
}

plait_status need_int_attr(const plait_node *node, const char *attr, int64_t least, int64_t most) {
    int64_t number = plait_attr_int(node, attr);
    if (number >= least && number <= most)
        return PLAIT_OK;
    return PLAIT_FAIL("%s is %" PRId64 ", but must be at %s %" PRId64, attr, number,
                      number < least ? "least" : "most", number < least ? least : most);
}

plait_status need_dtype_attr(const plait_node *node, const char *attr, uint32_t set,
                             plait_dtype *dtype) {
    int64_t number = plait_attr_int(node, attr);
    if (number < 0 || number >= PLAIT_DTYPE_LIMIT || !(set & PLAIT_ONLY(number)))
        return PLAIT_FAIL("dtype number %" PRId64 " in \"%s\" is not supported", number, attr);
    *dtype = (plait_dtype)number;
    return PLAIT_OK;
}

plait_status need_axis_attr(const plait_shape *call, int32_t *axis) {
    int32_t rank = call->inputs[0]->rank;
    *axis = -1;
    return rank < 0 ? PLAIT_OK : plait_check_axis(plait_attr_int(call->node, "axis"), rank, axis);
}

plait_status read_shape(const plait_shape *call, int32_t index, plait_type *type) {
    plait_sizes sizes;
    PLAIT_TRY(plait_read_sizes(call, index, &sizes));
    PLAIT_TRY(plait_set_rank(type, sizes.count));
    for (int32_t axis = 0; axis < sizes.count; axis++) {
        if (plait_dim_is_number(sizes.at[axis]) && sizes.at[axis] < 0)
            return PLAIT_FAIL("input %d holds the negative size %" PRId64, index, sizes.at[axis]);
        type->dims[axis] = sizes.at[axis];
    }
    return PLAIT_OK;
}

plait_status read_size(const plait_shape *call, int32_t index, plait_dim *size) {
    plait_type shape = PLAIT_UNKNOWN_TYPE;
    if (!plait_shape_input(call, index))
        return PLAIT_OK;
    PLAIT_TRY(plait_need_scalar(call, index));
    PLAIT_TRY(read_shape(call, index, &shape));
    *size = dim_of(&shape, 0);
    return PLAIT_OK;
}

plait_status need_positive(plait_dim size, const char *what) {
    if (plait_dim_is_number(size) && size < 1)
        return PLAIT_FAIL("%s is %" PRId64 ", but must be positive", what, size);
    return PLAIT_OK;
}

plait_status need_shape(const plait_shape *call, int32_t index, const plait_type *shape) {
    const plait_type *input = plait_shape_input(call, index);
    if (!input || !plait_shapes_differ(input, shape))
        return PLAIT_OK;
    plait_type wanted = *shape;
    wanted.dtype = input->dtype;
    return PLAIT_FAIL("input %d is %s, but must have the shape of %s", index,
                      plait_type_text(input).text, plait_type_text(&wanted).text);
}

void set_output(const plait_shape *call, int32_t index, plait_dtype dtype,
                const plait_type *shape) {
    if (index < call->n_outputs) {
        call->outputs[index]->dtype = dtype;
        plait_copy_shape(call->outputs[index], shape);
    }
}

plait_status need_tensor(const plait_shape *call, int32_t index, uint32_t set, int32_t rank) {
    PLAIT_TRY(plait_need_dtype(call, index, set));
    return plait_need_rank(call, index, rank, rank);
}

plait_status shape_as(const plait_shape *call, const char *op, const plait_type *const *inputs,
                      int32_t n_inputs) {
    plait_text domain;
    const char *name = plait_split_op_name(op, &domain);
    const plait_op *standard = host->find_op(call->graph, domain.text, name);
    if (!standard)
        return PLAIT_FAIL("it needs %s, which no plugin of the pipeline defines", op);
    plait_shape same = *call;
    same.inputs = inputs;
    same.n_inputs = n_inputs;
    return standard->shape(&same);
}

plait_status keep_shape(const plait_shape *call, uint32_t set) {
    plait_copy_shape(call->outputs[0], call->inputs[0]);
    return plait_share_dtype(call, 0, 1, set);
}

plait_status reshape_view(plait_view *call) {
    return plait_reshape(call->inputs[0], call->output) ? PLAIT_OK : PLAIT_DECLINED;
}

plait_status window_shape(const plait_shape *call, const plait_type *weight, plait_dim channels) {
    plait_type in = *call->inputs[0];
    plait_type *out = call->outputs[0];
    if (weight)
        learn_rank(&in, weight->rank);
    if (in.rank < 0)
        return PLAIT_OK;
    plait_window window;
    PLAIT_TRY(plait_window_resolve(call->graph, call->node, &in, weight, &window));
    plait_copy_shape(out, &in);
    out->dims[1] = channels;
    for (int32_t axis = 0; axis < window.rank; axis++)
        out->dims[axis + 2] = window.axes[axis].output;
    return PLAIT_OK;
}

plait_status pointwise_shape(const plait_shape *call, uint32_t set) {
    PLAIT_TRY(plait_share_dtype(call, 0, call->n_inputs, set));
    PLAIT_TRY(plait_broadcast_inputs(call));
    compute_contents(call);
    return PLAIT_OK;
}

plait_status float_pointwise_shape(const plait_shape *call) {
    return pointwise_shape(call, PLAIT_FLOAT_SET);
}

plait_status number_pointwise_shape(const plait_shape *call) {
    return pointwise_shape(call, PLAIT_NUMBER_SET);
}

plait_term fold_inputs(const plait_node *node, plait_expr *expr, int32_t prim) {
    plait_term result = plait_term_input(node, expr, 0);
    if (plait_prim_arity(prim) == 1)
        return plait_term_apply(prim, &result);
    for (int32_t i = 1; i < host->node_input_count(node); i++)
        if (host->node_input(node, i))
            result =
                plait_term_apply(prim, (plait_term[]){result, plait_term_input(node, expr, i)});
    return result;
}

void learn_dim(plait_type *type, int32_t axis, plait_dim dim) {
    if (axis >= 0 && axis < type->rank && !plait_dim_is_number(type->dims[axis]))
        type->dims[axis] = plait_dim_merge(type->dims[axis], dim);
}

void learn_rank(plait_type *type, int32_t rank) {
    if (type->rank < 0)
        plait_set_rank(type, rank);
}

static void learn_dtypes(const plait_reverse *call, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (call->inputs[i] && !call->inputs[i]->dtype)
            call->inputs[i]->dtype = call->outputs[0]->dtype;
}

void reverse_dtype(const plait_reverse *call) {
    learn_dtypes(call, 1);
}

void reverse_dtypes(const plait_reverse *call) {
    learn_dtypes(call, call->n_inputs);
}

void reverse_shape(const plait_reverse *call) {
    const plait_type *output = call->outputs[0];
    learn_rank(call->inputs[0], output->rank);
    for (int32_t axis = 0; axis < output->rank; axis++)
        learn_dim(call->inputs[0], axis, output->dims[axis]);
}

void reverse_type(const plait_reverse *call) {
    reverse_dtype(call);
    reverse_shape(call);
}
