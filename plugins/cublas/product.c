/* MatMul and Gemm, alone or in a group with an Add: alpha A B + beta C.
 *
 * Strides say all that is transposed or broadcast. Axes along which B stands still join A's rows,
 * the longest of the others is the library's batch, and any that remain take a call each. */
#include "plugins/cublas/product.h"

#include <string.h>

#include "plugins/cublas/lt.h"
#include "sdk/matmul/stack.h"

/* Beyond this, a dense copy of an operand is cheaper than the launches that it saves. */
enum { MOST_CALLS = 8 };
enum { ADDEND = LT_OPERANDS, NO_INPUT = -1 };

typedef struct {
    const plait_node *node; /* the MatMul or the Gemm */
    int32_t a, b, c;        /* among the step's inputs */
    double alpha, beta;
} product;

typedef enum {
    ADDS_NOTHING,
    ADDS_AS_BIAS,   /* a row, in the epilogue */
    ADDS_AS_MATRIX, /* it lies as Y does */
    ADDS_BY_COPY    /* it is first spread over Y */
} adding;

typedef struct {
    product product;
    plait_stack calls;
    adding adds;
    size_t zero_bytes; /* an empty sum is taken as one term, of zeros that lie in the scratch */
    lt_plan plan;
} prepared_product;

/* ---- Which nodes */

/* A group has each value once, so two of its operands may be one input. */
static int32_t position_in(const plait_graph *body, const plait_value *value) {
    for (int32_t i = 0; i < host->graph_input_count(body); i++)
        if (host->graph_input(body, i) == value)
            return i;
    return NO_INPUT;
}

static bool is_product(const plait_node *node) {
    bool is_gemm = plait_is_op(node, "Gemm");
    if (!is_gemm && !plait_is_op(node, "MatMul"))
        return false;
    const char *obstacle = NULL;
    if (!plait_is_float(plait_output_type(node, 0)->dtype))
        obstacle = "cuBLASLt multiplies only floats";
    else if (is_gemm && (plait_attr_float(node, "alpha") == 0 ||
                         (host->node_input(node, 2) && plait_attr_float(node, "beta") == 0)))
        obstacle = "with a factor of 0, cuBLASLt would lose a NaN";
    if (obstacle)
        host->explain(node, obstacle);
    return !obstacle;
}

plait_value *addend_of(const plait_node *node, const plait_node *sum) {
    const plait_value *result = host->node_output(node, 0);
    const plait_type *type = host->value_type(result);
    if (!plait_is_op(sum, "Add") || host->node_input(node, 2) || !adds_exactly(type->dtype) ||
        !plait_same_shape(type, plait_output_type(sum, 0)))
        return NULL;
    plait_value *other = host->node_input(sum, host->node_input(sum, 0) == result);
    return other == result ? NULL : other;
}

static product product_of(const plait_node *step) {
    plait_graph *body = host->node_body(step);
    const plait_node *node = body ? host->graph_first(body) : step;
    bool is_gemm = plait_is_op(node, "Gemm");
    product p = {.node = node, .alpha = is_gemm ? plait_attr_float(node, "alpha") : 1, .beta = 1};
    if (body) {
        p.a = position_in(body, host->node_input(node, 0));
        p.b = position_in(body, host->node_input(node, 1));
        p.c = position_in(body, addend_of(node, host->node_next(node)));
    } else {
        p.b = 1;
        p.c = host->node_input(node, 2) ? 2 : NO_INPUT;
        p.beta = plait_attr_float(node, "beta");
    }
    return p;
}

/* Other passes may have changed a group's body since it was made. */
static bool takes(library_state *state, const plait_node *node) {
    plait_graph *body = host->node_body(node);
    if (!body)
        return is_product(node);
    const plait_node *first = host->graph_first(body), *last = host->graph_last(body);
    if (strcmp(plait_attr_string(node, "provider"), "cublas") != 0 || !is_product(first) ||
        host->node_next(first) != last || !addend_of(first, last) ||
        plait_only_user(host->node_output(first, 0)) != last ||
        host->graph_output_count(body) != 1 ||
        host->graph_output(body, 0) != host->node_output(last, 0))
        return false;
    product p = product_of(node);
    return p.a != NO_INPUT && p.b != NO_INPUT && p.c != NO_INPUT;
}

static plait_status compile(library_state *state, plait_claim *claim) {
    product p = product_of(claim->node);
    const plait_value *result = host->node_output(claim->node, 0);
    for (int32_t i = 0; i < host->node_input_count(claim->node); i++)
        claim->inputs[i]->flags = PLAIT_PORT_STRIDED;
    plait_port *output = claim->outputs[0];
    output->flags = PLAIT_PORT_STRIDED | PLAIT_PORT_SPACED;
    output->order = plait_order_for_rows(result);
    if (p.c == NO_INPUT && adds_exactly(host->value_type(result)->dtype))
        output->flags |= PLAIT_PORT_CAN_ADD;
    if (p.c != NO_INPUT && p.c != p.a && p.c != p.b)
        output->in_place = 1U << p.c;
    claim->prepared_bytes = sizeof(prepared_product);
    return lt_open(state);
}

/* ---- Operands as stacks of matrices */

static void insert_axis(plait_tensor *t, int32_t axis) {
    size_t moved = (t->rank++ - axis) * sizeof *t->dims;
    memmove(t->dims + axis + 1, t->dims + axis, moved);
    memmove(t->strides + axis + 1, t->strides + axis, moved);
    t->dims[axis] = 1;
}

static void transpose(plait_tensor *t) {
    plait_tensor old = *t;
    for (int32_t axis = 0; axis < 2; axis++) {
        t->dims[axis] = old.dims[1 - axis];
        t->strides[axis] = old.strides[1 - axis];
    }
}

/* Leaves all three with a row axis and a column axis. */
static void view_as_matrices(const plait_node *node, plait_tensor *t) {
    plait_tensor *a = &t[LT_A], *b = &t[LT_B], *y = &t[LT_Y];
    if (plait_attr_int(node, "transA"))
        transpose(a);
    if (plait_attr_int(node, "transB"))
        transpose(b);
    if (b->rank == 1) {
        insert_axis(b, 1);
        insert_axis(y, y->rank);
    }
    if (a->rank == 1) {
        insert_axis(a, 0);
        insert_axis(y, y->rank - 1);
    }
}

/* Returns the bytes that must be zero. */
static size_t view_as_zeros(plait_tensor *t) {
    t[LT_A].dims[t[LT_A].rank - 1] = t[LT_B].dims[t[LT_B].rank - 2] = 1;
    plait_set_order(&t[LT_A], PLAIT_ROW_MAJOR);
    plait_set_order(&t[LT_B], PLAIT_ROW_MAJOR);
    return PLAIT_MAX(plait_tensor_bytes(&t[LT_A]), plait_tensor_bytes(&t[LT_B]));
}

static bool lies_by(int64_t lines, int64_t line_stride, int64_t length, int64_t step,
                    int64_t *leading) {
    *leading = lines == 1 ? length : line_stride;
    return (length == 1 || step == 1) && *leading >= length;
}

static bool describe(lt_matrix *m, int64_t row_stride, int64_t column_stride) {
    m->by_columns = !lies_by(m->rows, row_stride, m->columns, column_stride, &m->leading);
    return m->batch_stride >= 0 &&
           (!m->by_columns || lies_by(m->columns, column_stride, m->rows, row_stride, &m->leading));
}

/* Takes the batch out of the stack, which then counts calls. */
static void take_batch(plait_stack *calls, lt_problem *problem) {
    int32_t axis = 0;
    for (int32_t other = 1; other < calls->rank; other++)
        if (calls->dims[other] > calls->dims[axis])
            axis = other;
    problem->batch = (int32_t)PLAIT_MIN(calls->dims[axis], LT_MOST_BATCH);
    while (calls->dims[axis] % problem->batch != 0)
        problem->batch--;
    calls->dims[axis] /= problem->batch;
    calls->matrices /= problem->batch;
    for (int32_t k = 0; k < LT_OPERANDS; k++) {
        problem->matrices[k].batch_stride = problem->batch > 1 ? calls->strides[k][axis] : 0;
        calls->strides[k][axis] *= problem->batch;
    }
}

/* Returns a mask of the operands that the library cannot take as they lie. */
static uint32_t lay_out(const plait_tensor *t, plait_stack *calls, lt_problem *problem) {
    const plait_tensor *a = &t[LT_A], *b = &t[LT_B], *y = &t[LT_Y];
    plait_tensor b_row = *b;
    b_row.dims[b->rank - 2] = 1;
    *calls = (plait_stack){0};
    plait_stack_add(calls, a, y);
    plait_stack_add(calls, &b_row, y);
    plait_stack_add(calls, y, y);
    plait_stack_settle(calls, 1U << LT_B);
    int64_t rows = calls->rows, terms = a->dims[a->rank - 1], columns = y->dims[y->rank - 1];
    *problem =
        (lt_problem){y->dtype, .matrices = {{rows, terms}, {terms, columns}, {rows, columns}}};
    take_batch(calls, problem);
    uint32_t misfits = 0;
    for (int32_t k = 0; k < LT_OPERANDS; k++) {
        int64_t row_stride = k == LT_B ? b->strides[b->rank - 2] : calls->row_strides[k];
        misfits |= !describe(&problem->matrices[k], row_stride, t[k].strides[t[k].rank - 1]) << k;
    }
    return misfits | problem->matrices[LT_Y].by_columns << LT_Y;
}

/* ---- Preparing */

/* The first of these operands that is not row-major, or NO_INPUT. Row-major ones always fit. */
static int32_t first_strided(const plait_tensor *const *given, uint32_t operands) {
    for (int32_t k = 0; k < LT_OPERANDS; k++)
        if (operands >> k & 1 && !plait_has_order(given[k], PLAIT_ROW_MAJOR))
            return k;
    return NO_INPUT;
}

/* Declines for an input that must be copied; the output it rearranges by itself. */
static plait_status fit_operands(plait_prepare *call, prepared_product *p, lt_problem *problem) {
    const plait_tensor *given[] = {call->inputs[p->product.a], call->inputs[p->product.b],
                                   call->outputs[0]};
    plait_tensor t[] = {*given[LT_A], *given[LT_B], *given[LT_Y]};
    view_as_matrices(p->product.node, t);
    p->zero_bytes = plait_tensor_count(given[LT_A]) == 0 ? view_as_zeros(t) : 0;
    uint32_t misfits = lay_out(t, &p->calls, problem);
    int32_t culprit = first_strided(given, misfits);
    if (culprit == NO_INPUT && (misfits || p->calls.matrices > MOST_CALLS))
        culprit = first_strided(given, UINT32_MAX);
    if (culprit == NO_INPUT)
        return PLAIT_OK;
    if (culprit == LT_Y) {
        plait_set_order(call->outputs[0], PLAIT_ROW_MAJOR);
        return fit_operands(call, p, problem);
    }
    call->refused_input = culprit == LT_A ? p->product.a : p->product.b;
    return PLAIT_DECLINED;
}

static adding way_to_add(const plait_prepare *call, const product *p, const lt_problem *problem) {
    if (p->c == NO_INPUT)
        return ADDS_NOTHING;
    const plait_tensor *c = call->inputs[p->c];
    int64_t columns = problem->matrices[LT_Y].columns;
    if (p->beta == 1 && columns > 1 && plait_tensor_count(c) == columns &&
        c->dims[c->rank - 1] == columns && c->strides[c->rank - 1] == 1)
        return ADDS_AS_BIAS;
    return plait_same_layout(c, call->outputs[0]) ? ADDS_AS_MATRIX : ADDS_BY_COPY;
}

static plait_status prepare(library_state *state, plait_prepare *call) {
    prepared_product *p = call->prepared;
    p->product = product_of(call->node);
    lt_problem problem;
    PLAIT_TRY(fit_operands(call, p, &problem));
    p->adds = way_to_add(call, &p->product, &problem);
    /* An addend with Y's shape may be Y's own memory, which an epilogue cannot read. */
    if (p->adds == ADDS_AS_BIAS && plait_same_layout(call->inputs[p->product.c], call->outputs[0]))
        p->adds = ADDS_AS_MATRIX;
    problem.has_bias = p->adds == ADDS_AS_BIAS;
    plait_status status = lt_plan_for(state, &problem, &p->plan);
    if (status == PLAIT_DECLINED && problem.has_bias) {
        p->adds = ADDS_BY_COPY;
        problem.has_bias = false;
        status = lt_plan_for(state, &problem, &p->plan);
    }
    call->scratch_bytes = scratch_for(p->zero_bytes, p->plan.workspace_bytes);
    return status == PLAIT_OK ? PLAIT_OK : PLAIT_FAILED;
}

static void release_prepared(void *prepared) {
    lt_release(&((prepared_product *)prepared)->plan);
}

/* ---- Running */

static plait_status run(library_state *state, const plait_run *run) {
    const prepared_product *p = run->prepared;
    const plait_tensor *y = run->outputs[0];
    const plait_tensor *c = p->adds == ADDS_NOTHING ? y : run->inputs[p->product.c];
    if (p->zero_bytes)
        PLAIT_TRY(
            CU(cuMemsetD8Async, plait_gpu_address(run->scratch), 0, p->zero_bytes, run->stream));
    if (p->adds == ADDS_BY_COPY) {
        plait_tensor spread = plait_broadcast(c, y->rank, y->dims);
        PLAIT_TRY(state->gpu->copy(state->gpu, run->stream, y, &spread));
    }
    char *starts[] = {p->zero_bytes ? run->scratch : run->inputs[p->product.a]->data,
                      p->zero_bytes ? run->scratch : run->inputs[p->product.b]->data, y->data,
                      p->adds == ADDS_AS_MATRIX ? c->data : y->data};
    lt_call call = {.bias = p->adds == ADDS_AS_BIAS ? c->data : NULL,
                    .alpha = p->product.alpha,
                    .beta =
                        p->adds >= ADDS_AS_MATRIX ? p->product.beta : run->requests[0] == PLAIT_ADD,
                    .workspace = workspace_in(run, p->zero_bytes, p->plan.workspace_bytes),
                    .stream = run->stream};
    int64_t item = (int64_t)plait_dtype_bytes(y->dtype), offsets[LT_OPERANDS];
    for (int64_t i = 0; i < p->calls.matrices; i++) {
        plait_stack_locate(&p->calls, i, 0, offsets);
        for (int32_t k = 0; k < LT_OPERANDS; k++)
            call.matrices[k] = starts[k] + offsets[k] * item;
        call.c = starts[ADDEND] + offsets[LT_Y] * item;
        PLAIT_TRY(lt_run(state, &p->plan, &call));
    }
    return PLAIT_OK;
}

const kernel_kind product_kind = {takes, compile, prepare, run, release_prepared};
