/* Lowering pulls each result back through the nodes. A view adds nothing to the loop: it lengthens
 * the route of every operand behind it, so only the elements that it shows are computed. */
#include <string.h>

#include "sdk/base/map.h"
#include "sdk/loop/idioms.h"
#include "sdk/loop/routines.h"
#include "sdk/op/expr.h"

/* These bound the depth of recursion, here and wherever a loop is walked. */
enum { MOST_NODES = 256, MOST_INSTRS = 1024 };

typedef struct {
    plait_arena *arena, *scratch;
    const plait_lowering *lowering;
    plait_loop *loop;
    plait_map members;
    plait_map values; /* by value and route */
    plait_map instrs; /* by content */
    /* Once this is not OK, every function gives position 0 and adds nothing. */
    plait_status status;
} lowerer;

static bool is_plain_tensor(const plait_value *value) {
    const plait_type *type = host->value_type(value);
    return type->kind == PLAIT_TENSOR && plait_is_computable(type->dtype);
}

bool plait_is_pointwise(const plait_node *node) {
    const plait_op *op = host->node_op(node);
    if (!op->expr || op->flags & PLAIT_OP_IMPURE)
        return false;
    for (int32_t k = 0; k < host->node_input_count(node); k++)
        if (host->node_input(node, k) && !is_plain_tensor(host->node_input(node, k)))
            return false;
    PLAIT_SCOPED_ARENA(arena);
    plait_expr expr;
    return is_plain_tensor(host->node_output(node, 0)) &&
           plait_node_expr(&arena, node, &expr) == PLAIT_OK;
}

bool plait_is_reduction(const plait_node *node, plait_reduction *reduction) {
    const plait_op *op = host->node_op(node);
    *reduction = (plait_reduction){.size = sizeof *reduction};
    if (!op->reduction || !is_plain_tensor(host->node_input(node, 0)))
        return false;
    const plait_type *type = plait_input_type(node, 0);
    return type->rank > 0 && op->reduction(node, reduction) == PLAIT_OK && reduction->axes != 0;
}

/* An integer mean divides a sum that has not wrapped. */
static plait_dtype folded_dtype(const plait_node *node, const plait_reduction *how) {
    plait_dtype dtype = plait_input_type(node, 0)->dtype;
    if (plait_is_integer(dtype) && how->averages)
        return plait_is_signed(dtype) ? PLAIT_I64 : PLAIT_U64;
    return plait_is_half(dtype) ? PLAIT_F32 : dtype;
}

bool plait_is_foldable(const plait_node *node, plait_reduction *reduction) {
    return plait_is_reduction(node, reduction) && folded_dtype(node, reduction) == PLAIT_F32;
}

/* ---- Instructions */

static int32_t stop(lowerer *l, plait_status status) {
    l->status = PLAIT_MAX(l->status, status);
    return 0;
}

/* The maps hold positions, one up so that none is NULL. */
static bool recall(const plait_map *map, const void *key, size_t length, int32_t *position) {
    *position = (int32_t)(intptr_t)plait_map_get(map, key, length) - 1;
    return *position >= 0;
}

static int32_t remember(lowerer *l, plait_map *map, const void *key, size_t length,
                        int32_t position) {
    void **slot = plait_map_slot(l->scratch, map, key, length);
    if (!slot)
        return stop(l, PLAIT_FAILED);
    *slot = (void *)(intptr_t)(position + 1); /* NOLINT(performance-no-int-to-ptr) */
    return position;
}

static int32_t add(lowerer *l, plait_instr instr) {
    int32_t position;
    if (l->status != PLAIT_OK || l->loop->instrs.count == MOST_INSTRS)
        return stop(l, PLAIT_DECLINED);
    if (recall(&l->instrs, &instr, sizeof instr, &position))
        return position;
    if (PLAIT_PUSH(l->arena, l->loop->instrs, instr) != PLAIT_OK)
        return stop(l, PLAIT_FAILED);
    return remember(l, &l->instrs, &instr, sizeof instr, l->loop->instrs.count - 1);
}

static int32_t add_leaf(lowerer *l, int32_t prim, plait_dtype dtype, uint64_t bits) {
    return add(l, (plait_instr){prim, dtype, {-1, -1, -1}, bits});
}

static int32_t apply(lowerer *l, int32_t prim, plait_dtype dtype, int32_t a, int32_t b) {
    return add(l, (plait_instr){prim, dtype, {a, b, -1}});
}

static int32_t add_number(lowerer *l, plait_dtype dtype, double number) {
    uint64_t bits = 0;
    plait_store_double(dtype, &bits, 0, number);
    return add_leaf(l, PLAIT_PRIM_CONST, dtype, bits);
}

/* A half float widens to a float exactly, and comes from an integer by way of a double. */
static int32_t add_cast(lowerer *l, int32_t x, plait_dtype to) {
    if (l->status != PLAIT_OK || l->loop->instrs.at[x].dtype == to)
        return x;
    plait_instr source = l->loop->instrs.at[x];
    plait_routine *routine = plait_find_routine(PLAIT_PRIM_CAST, source.dtype, to, PLAIT_NO_SINGLE);
    if (!routine)
        return add_cast(l, add_cast(l, x, plait_is_half(source.dtype) ? PLAIT_F32 : PLAIT_F64), to);
    if (source.prim != PLAIT_PRIM_CONST)
        return apply(l, PLAIT_PRIM_CAST, to, x, -1);
    uint64_t bits = 0;
    routine(1, &bits, &source.bits, NULL, NULL);
    return add_leaf(l, PLAIT_PRIM_CONST, to, bits);
}

/* The powers that models use are a product or a quotient, with the same special values. */
static int32_t add_power(lowerer *l, plait_instr power) {
    const plait_instr *exponent = &l->loop->instrs.at[power.args[1]];
    if (!plait_is_float(power.dtype) || exponent->prim != PLAIT_PRIM_CONST)
        return add(l, power);
    double n = plait_load_double(exponent->dtype, &exponent->bits, 0);
    int32_t x = power.args[0];
    if (n == -1)
        return apply(l, PLAIT_PRIM_DIV, power.dtype, add_number(l, power.dtype, 1), x);
    if (n != 2 && n != 3)
        return n == 1 ? x : add(l, power);
    int32_t square = apply(l, PLAIT_PRIM_MUL, power.dtype, x, x);
    return n == 2 ? square : apply(l, PLAIT_PRIM_MUL, power.dtype, square, x);
}

/* ---- Operands */

static bool is_one_along(const plait_type *type, int32_t rank, uint32_t axes) {
    for (int32_t axis = 0; axis < type->rank; axis++)
        if (axes >> (axis + rank - type->rank) & 1 && type->dims[axis] != 1)
            return false;
    return type->rank >= 0;
}

static bool is_single(const plait_type *type) {
    return is_one_along(type, type->rank, UINT32_MAX);
}

static int32_t add_operand(lowerer *l, plait_operand operand) {
    if (PLAIT_PUSH(l->arena, l->loop->operands, operand) != PLAIT_OK)
        return stop(l, PLAIT_FAILED);
    return l->loop->operands.count - 1;
}

static int32_t lower_leaf(lowerer *l, plait_value *value, const plait_route *route) {
    const plait_type *type = host->value_type(value);
    if (!is_plain_tensor(value))
        return stop(l, PLAIT_DECLINED);
    if (is_single(type) && plait_is_constant(value)) {
        const plait_tensor *constant = host->value_constant(value);
        if (!constant)
            return stop(l, PLAIT_FAILED);
        uint64_t bits = 0;
        memcpy(&bits, constant->data, plait_dtype_bytes(type->dtype));
        return add_leaf(l, PLAIT_PRIM_CONST, type->dtype, bits);
    }
    const plait_lowering *lowering = l->lowering;
    bool per_row = lowering->axes ? is_one_along(type, lowering->domain->rank, lowering->axes)
                                  : is_single(type);
    int32_t operand = add_operand(l, (plait_operand){value, route, type->dtype, false, per_row});
    return add_leaf(l, PLAIT_PRIM_INPUT, type->dtype, operand);
}

/* ---- Nodes */

static int32_t lower(lowerer *l, plait_value *value, const plait_route *route);

static int32_t lower_expression(lowerer *l, const plait_node *node, const plait_route *route) {
    plait_expr expr;
    plait_status status = plait_node_expr(l->scratch, node, &expr);
    if (status != PLAIT_OK)
        return stop(l, status);
    int32_t *positions = PLAIT_NEW(l->scratch, int32_t, expr.count);
    if (!positions)
        return stop(l, PLAIT_FAILED);
    for (int32_t i = 0; i < expr.count && l->status == PLAIT_OK; i++) {
        plait_instr instr = expr.instrs[i];
        for (int32_t k = 0; k < 3; k++)
            instr.args[k] = k < plait_prim_arity(instr.prim) ? positions[instr.args[k]] : -1;
        if (instr.prim == PLAIT_PRIM_INPUT)
            positions[i] = lower(l, host->node_input(node, (int32_t)instr.bits), route);
        else if (instr.prim == PLAIT_PRIM_CAST)
            positions[i] = add_cast(l, instr.args[0], instr.dtype);
        else
            positions[i] = instr.prim == PLAIT_PRIM_POW ? add_power(l, instr) : add(l, instr);
    }
    return positions[expr.count - 1];
}

static int32_t lower_reduction(lowerer *l, const plait_node *node, const plait_reduction *how) {
    int32_t prim = how->prim == PLAIT_PRIM_ADD   ? PLAIT_LOOP_FOLD_ADD
                   : how->prim == PLAIT_PRIM_MUL ? PLAIT_LOOP_FOLD_MUL
                   : how->prim == PLAIT_PRIM_MIN ? PLAIT_LOOP_FOLD_MIN
                                                 : PLAIT_LOOP_FOLD_MAX;
    plait_dtype dtype = folded_dtype(node, how);
    int32_t row = add_cast(l, lower(l, host->node_input(node, 0), NULL), dtype);
    int32_t total = apply(l, prim, dtype, row, -1);
    if (how->averages)
        total = apply(l, PLAIT_PRIM_DIV, dtype, total, add_leaf(l, PLAIT_LOOP_LENGTH, dtype, 0));
    return add_cast(l, total, plait_output_type(node, 0)->dtype);
}

static int32_t lower_computed(lowerer *l, const plait_node *node, const plait_value *value,
                              const plait_route *route) {
    const plait_op *op = host->node_op(node);
    plait_reduction reduction;
    if (op->flags & PLAIT_OP_RESHAPES && l->lowering->ignores_reshapes)
        return lower(l, host->node_input(node, 0), route);
    if (op->expr)
        return lower_expression(l, node, route);
    if (plait_is_reduction(node, &reduction) && reduction.axes == l->lowering->axes)
        return lower_reduction(l, node, &reduction);
    if (!op->view || l->lowering->axes || l->lowering->ignores_reshapes)
        return stop(l, PLAIT_DECLINED);
    plait_route *longer =
        plait_arena_copy(l->arena, &(plait_route){value, route}, 1, sizeof *route);
    return longer ? lower(l, host->node_input(node, 0), longer) : stop(l, PLAIT_FAILED);
}

static int32_t lower(lowerer *l, plait_value *value, const plait_route *route) {
    const void *key[] = {value, route};
    int32_t position = 0;
    if (l->status != PLAIT_OK || l->values.count > MOST_INSTRS)
        return stop(l, PLAIT_DECLINED);
    if (recall(&l->values, key, sizeof key, &position))
        return position;
    const plait_node *node = host->value_producer(value, NULL);
    position = plait_map_get(&l->members, &node, sizeof node)
                   ? lower_computed(l, node, value, route)
                   : lower_leaf(l, value, route);
    return remember(l, &l->values, key, sizeof key, position);
}

static void store_result(lowerer *l, plait_value *result, int32_t position) {
    const plait_lowering *lowering = l->lowering;
    const plait_type *type = host->value_type(result);
    bool per_row = lowering->axes && !plait_same_shape(type, lowering->domain);
    int32_t operand = add_operand(l, (plait_operand){result, NULL, type->dtype, true, per_row});
    add(l, (plait_instr){PLAIT_LOOP_STORE, type->dtype, {position, -1, -1}, operand});
}

plait_status plait_loop_lower(plait_arena *arena, const plait_lowering *lowering,
                              plait_loop *loop) {
    if (lowering->n_nodes > MOST_NODES)
        return PLAIT_DECLINED;
    PLAIT_SCOPED_ARENA(scratch);
    lowerer l = {.arena = arena, .scratch = &scratch, .lowering = lowering, .loop = loop};
    *loop = (plait_loop){0};
    int32_t *positions = PLAIT_NEW(&scratch, int32_t, lowering->n_results);
    if (!positions)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < lowering->n_nodes; i++)
        remember(&l, &l.members, &lowering->nodes[i], sizeof(plait_node *), i);
    for (int32_t k = 0; k < lowering->n_results; k++)
        positions[k] = lower(&l, lowering->results[k], NULL);
    loop->n_read = loop->operands.count;
    for (int32_t k = 0; k < lowering->n_results; k++)
        store_result(&l, lowering->results[k], positions[k]);
    PLAIT_TRY(l.status);
    return lowering->keeps_primitives ? PLAIT_OK : plait_find_idioms(&scratch, loop);
}
