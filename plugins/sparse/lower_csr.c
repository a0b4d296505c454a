/* Lowers products with a CSR matrix, on either side, to SparseMatMul on its arrays. Any other
 * reader is left with a CSRToDense. */
#include "plugins/sparse/sparse.h"
#include "sdk/op/plain.h"

#define BUILD(op, attrs, ...) folded(PLAIT_BUILD(b, op, attrs, __VA_ARGS__))

/* ---- Constants */

static bool reads_only_constants(const plait_node *node) {
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (!plait_is_constant(host->node_input(node, i)))
            return false;
    return true;
}

/* Gives a new node's outputs, as constants if its inputs are. simplify cannot be left to do this:
 * after this pass it would also fold the dense copies. */
static plait_status take_outputs(plait_node *node, plait_value **results) {
    if (!node)
        return PLAIT_FAILED;
    const plait_tensor *inputs[PLAIT_CSR_ARRAYS];
    plait_tensor tensors[PLAIT_CSR_ARRAYS], *outputs[PLAIT_CSR_ARRAYS];
    plait_run run = {sizeof run,
                     node,
                     .n_inputs = host->node_input_count(node),
                     .n_outputs = host->node_output_count(node),
                     .inputs = inputs,
                     .outputs = outputs};
    for (int32_t i = 0; i < run.n_outputs; i++)
        results[i] = host->node_output(node, i);
    if (!reads_only_constants(node) || !plait_has_plain_form(node))
        return PLAIT_OK;
    for (int32_t i = 0; i < run.n_inputs; i++)
        if (!(inputs[i] = host->value_constant(host->node_input(node, i))))
            return PLAIT_FAILED;
    PLAIT_SCOPED_ARENA(arena);
    for (int32_t i = 0; i < run.n_outputs; i++) {
        const plait_type *type = plait_output_type(node, i);
        outputs[i] = &tensors[i];
        tensors[i] = plait_tensor_make(type->dtype, type->rank, type->dims, NULL);
        if (!(tensors[i].data = plait_arena_allocate(&arena, 1, plait_tensor_bytes(outputs[i]))))
            return PLAIT_FAILED;
    }
    PLAIT_TRY(plait_plain_run(&run));
    for (int32_t i = 0; i < run.n_outputs; i++)
        results[i] =
            host->graph_add_constant(host->node_graph(node), NULL, outputs[i], PLAIT_DATA_COPY);
    return host->node_remove(node);
}

/* If folding fails, the node stays, for the run to report. */
static plait_value *folded(plait_value *value) {
    if (value)
        take_outputs(host->value_producer(value, NULL), &value);
    return value;
}

/* ---- A matrix as its arrays */

typedef struct {
    plait_value *arrays[PLAIT_CSR_ARRAYS];
    int64_t sizes[2];
} matrix;

#define SIZES(m) PLAIT_ATTRS(PLAIT_INTS("sizes", (m).sizes, 2))

static matrix matrix_read_by(const plait_node *node) {
    plait_ints declared = plait_attr_ints(node, "sizes");
    matrix m;
    for (int32_t array = 0; array < PLAIT_CSR_ARRAYS; array++)
        m.arrays[array] = host->node_input(node, array);
    for (int32_t axis = 0; axis < 2; axis++)
        m.sizes[axis] = declared.count > 0 ? declared.at[axis] : -1;
    return m;
}

static bool changes_nothing(const plait_node *node) {
    return node && host->node_op(node)->flags & PLAIT_OP_RESHAPES &&
           plait_same_shape(plait_input_type(node, 0), plait_output_type(node, 0));
}

/* The node that makes the value of CSR arrays, or NULL. Each transpose on the way flips a flag. */
static plait_node *source_of(const plait_value *value, bool *is_transposed) {
    if (!value || !plait_is_float(host->value_type(value)->dtype))
        return NULL;
    plait_node *node = host->value_producer(value, NULL);
    while (plait_is_op(node, "Transpose") || changes_nothing(node)) {
        plait_ints perm = plait_attr_ints(node, "perm");
        *is_transposed ^= plait_is_op(node, "Transpose") && (perm.count == 0 || perm.at[0] != 0);
        node = host->value_producer(host->node_input(node, 0), NULL);
    }
    return plait_is_op(node, "plait.CSR") || plait_is_op(node, "plait.CSRToDense") ? node : NULL;
}

bool is_csr(const plait_value *value) {
    return source_of(value, &(bool){false}) != NULL;
}

static matrix transposed(plait_builder b, matrix m) {
    matrix result = {.sizes = {m.sizes[1], m.sizes[0]}};
    take_outputs(plait_build_node(b, "plait.TransposeCSR", SIZES(m), m.arrays, PLAIT_CSR_ARRAYS, 3),
                 result.arrays);
    result.arrays[PLAIT_CSR_SHAPE] =
        BUILD("Gather", NULL, m.arrays[PLAIT_CSR_SHAPE], plait_build_ints(b, (int64_t[]){1, 0}, 2));
    return result;
}

/* ---- Products */

static plait_value *in_dtype(plait_builder b, plait_value *x, plait_dtype dtype) {
    if (!x || host->value_type(x)->dtype == dtype)
        return x;
    return BUILD("Cast", PLAIT_ATTRS(PLAIT_INT("to", dtype)), x);
}

static plait_value *multiply(plait_builder b, matrix m, plait_value *dense) {
    plait_value *total = BUILD("ReduceSum", NULL, dense);
    return PLAIT_BUILD(b, "plait.SparseMatMul", SIZES(m), m.arrays[0], m.arrays[1], m.arrays[2],
                       m.arrays[3], dense, total);
}

/* The total changes no finite result, so it has no gradient. */
plait_status product_gradient(plait_node *node, plait_value *const *output_grads,
                              const bool *wanted, plait_value **input_grads) {
    if (wanted[PLAIT_CSR_DATA])
        return PLAIT_FAIL("a sparse matrix's entries have no gradient, only the dense side has");
    plait_builder b = plait_builder_backward(node);
    input_grads[DENSE] = multiply(b, transposed(b, matrix_read_by(node)), output_grads[0]);
    return host->graph_status(b.graph);
}

static plait_value *move_axis(plait_builder b, plait_value *x, int32_t rank, int32_t from,
                              int32_t to) {
    int64_t perm[PLAIT_MAX_RANK];
    for (int32_t axis = 0, next = 0; axis < rank; axis++) {
        next += axis != to && next == from;
        perm[axis] = axis == to ? from : next++;
    }
    return from == to ? x : BUILD("Transpose", PLAIT_ATTRS(PLAIT_INTS("perm", perm, rank)), x);
}

/* Sums over the matrix's columns and an axis of `dense`, whose place the matrix's rows take. */
static plait_value *contract(plait_builder b, matrix m, plait_value *dense, int32_t axis) {
    int32_t rank = host->value_type(dense)->rank;
    plait_value *moved = move_axis(b, dense, rank, axis, 0);
    plait_value *product = multiply(b, m, rank == 2 ? moved : BUILD("Flatten", NULL, moved));
    if (rank != 2) {
        plait_value *rows = PLAIT_BUILD(b, "Shape", PLAIT_ATTRS(PLAIT_INT("end", 1)), product);
        plait_value *others = BUILD("Shape", PLAIT_ATTRS(PLAIT_INT("start", 1)), moved);
        product =
            PLAIT_BUILD(b, "Reshape", PLAIT_ATTRS(PLAIT_INT("allowzero", 1)), product,
                        PLAIT_BUILD(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", 0)), rows, others));
    }
    return move_axis(b, product, rank, 0, axis);
}

static plait_value *scaled(plait_builder b, plait_value *x, const char *attr, plait_dtype dtype) {
    double factor = plait_attr_float(b.origin, attr);
    return factor == 1 ? x : BUILD("Mul", NULL, x, plait_build_scalar(b, dtype, factor));
}

static plait_value *finish_gemm(plait_builder b, plait_value *product, plait_dtype dtype) {
    plait_value *bias = host->node_input(b.origin, 2);
    product = scaled(b, product, "alpha", dtype);
    if (!bias || plait_attr_float(b.origin, "beta") == 0)
        return product;
    return PLAIT_BUILD(b, "Add", NULL, product, scaled(b, in_dtype(b, bias, dtype), "beta", dtype));
}

/* With the matrix on the right, it is its transpose that multiplies. */
static plait_status lower_product(plait_node *node, int32_t side) {
    const plait_type *result = plait_output_type(node, 0);
    bool flips[] = {plait_attr_int(node, "transA"), plait_attr_int(node, "transB")};
    const plait_node *source = source_of(host->node_input(node, side), &flips[side]);
    int32_t rank = plait_input_type(node, !side)->rank;
    if (result->device > PLAIT_CPU || rank < 0 || !host->may_rewrite(node, "sparse_product"))
        return PLAIT_UNCHANGED;
    plait_builder b = plait_builder_at(node);
    plait_dtype dtype = plait_is_half(result->dtype) ? PLAIT_F32 : result->dtype;
    matrix m = matrix_read_by(source);
    m.arrays[PLAIT_CSR_DATA] = in_dtype(b, m.arrays[PLAIT_CSR_DATA], dtype);
    plait_value *dense = in_dtype(b, host->node_input(node, !side), dtype);
    dense = flips[!side] ? move_axis(b, dense, 2, 1, 0) : dense;
    PLAIT_TRY(host->graph_status(b.graph));
    plait_value *product = contract(b, flips[side] != side ? transposed(b, m) : m, dense,
                                    side ? rank - 1 : PLAIT_MAX(rank - 2, 0));
    product = plait_is_op(node, "Gemm") ? finish_gemm(b, product, dtype) : product;
    return plait_replace_node(node, &(plait_value *){in_dtype(b, product, result->dtype)});
}

/* ---- The walk */

static plait_status lower_reader(plait_node *node) {
    if (host->node_op(node)->flags & PLAIT_OP_SHAPE_ONLY) {
        const plait_node *source = plait_made_by(host->node_input(node, 0), "plait.CSR");
        return source ? read_shape_alone(node, host->node_input(source, PLAIT_CSR_SHAPE))
                      : PLAIT_UNCHANGED;
    }
    for (int32_t side = 0; side < 2; side++)
        if ((plait_is_op(node, "MatMul") || plait_is_op(node, "Gemm")) &&
            is_csr(host->node_input(node, side)))
            return lower_product(node, side);
    return PLAIT_UNCHANGED;
}

static plait_status copy_densely(plait_node *node) {
    if (!plait_is_op(node, "plait.CSR") || !host->may_rewrite(node, "dense_copy"))
        return PLAIT_UNCHANGED;
    const plait_value *value = host->node_output(node, 0);
    for (int32_t use = 0; use < host->value_use_count(value); use++)
        host->explain(host->value_user(value, use, NULL),
                      "it has no sparse kernel, so it gets a dense copy");
    matrix m = matrix_read_by(node);
    plait_value *dense = plait_build(plait_builder_at(node), "plait.CSRToDense", SIZES(m), m.arrays,
                                     PLAIT_CSR_ARRAYS);
    PLAIT_TRY(plait_replace_node(node, &dense));
    return plait_prune(host->value_producer(dense, NULL));
}

plait_status lower_csr(plait_graph *graph) {
    plait_status result = PLAIT_UNCHANGED;
    for (int32_t round = 0; round < 2; round++)
        PLAIT_EACH_NODE (node, graph) {
            plait_status status = round == 0 ? lower_reader(node) : copy_densely(node);
            PLAIT_TRY(status);
            result = PLAIT_MIN(result, status);
        }
    return result;
}
