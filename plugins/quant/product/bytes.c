/* MatMulInteger, on sdk/intmul. A constant matrix is packed once, and any other B block by block.
 */
#include "plugins/quant/product/product.h"
#include "sdk/intmul/intmul.h"
#include "sdk/op/compose.h"

enum { A_ZERO = 2, B_ZERO = 3 };
enum { MOST_ROWS = 72, MOST_COLUMNS = 384, MOST_SUMS = 8192, A_CACHE_BYTES = 200 << 10 };
enum { MOST_PACKING_ROWS = 384, MOST_PACKED_COLUMNS = 128 };

static bool takes(const plait_node *node) {
    if (!plait_is_op(node, "MatMulInteger"))
        return false;
    int32_t a_rank = plait_input_type(node, A)->rank, b_rank = plait_input_type(node, B)->rank;
    if (knows_inputs(node) && (b_rank == 2 || (b_rank > 2 && a_rank > 1)))
        return true;
    host->explain(node, "it needs known ranks, and a vector only on the left of one matrix");
    return false;
}

static plait_status pack(void *arg, const plait_tensor *b, void *packed) {
    plait_intmul_pack_in_parallel(
        packed, &(plait_byte_matrix){b->data, b->dtype, b->dims[0], b->dims[1], b->dims[1], 1});
    return PLAIT_OK;
}

static plait_status compile(kernel *k, const plait_node *outer) {
    const plait_value *b = host->node_input(outer, k->ports[B]);
    const plait_type *type = host->value_type(b);
    if (!plait_is_constant(b) || type->rank != 2)
        return PLAIT_OK;
    plait_text format = {""};
    plait_text_add(&format, "quant.bytes.%s", plait_intmul_format());
    size_t bytes = plait_intmul_packed_bytes(type->dims[0], type->dims[1]);
    k->weights = host->value_pack(b, format.text, bytes, pack, NULL);
    k->ports[B] = NONE;
    return k->weights ? PLAIT_OK : PLAIT_FAILED;
}

static void line_up(schedule *s, plait_tensor *inputs) {
    plait_tensor *b = &inputs[B], *a_zero = &inputs[A_ZERO];
    if (a_zero->rank == 1 && inputs[A].rank > 1)
        a_zero->dims[a_zero->rank++] = 1;
    if (b->rank > 0) {
        s->b_depth_stride = b->strides[b->rank - 2];
        b->dims[b->rank - 2] = 1;
    }
    /* Against a vector, the result has only the last axis. */
    for (int32_t i = B; i <= B_ZERO && inputs[A].rank == 1; i += B_ZERO - B)
        if (inputs[i].rank == 2)
            inputs[i] = (plait_tensor){
                .rank = 1, .dims = {inputs[i].dims[1]}, .strides = {inputs[i].strides[1]}};
}

static blocking blocking_of(const kernel *k, const schedule *s) {
    if (!k->weights) /* each block packs its part of B anew */
        return (blocking){plait_intmul_columns(), MOST_PACKING_ROWS, MOST_PACKED_COLUMNS,
                          .tasks_per_thread = 2};
    int64_t rows_in_cache = PLAIT_MAX(A_CACHE_BYTES / (s->depth + 1), MOST_ROWS / 4);
    return (blocking){.panel_columns = plait_intmul_columns(),
                      .most_rows = PLAIT_MIN(rows_in_cache, MOST_ROWS),
                      .most_columns = PLAIT_MAX(MOST_COLUMNS, MOST_SUMS / s->stack.rows),
                      .tasks_per_thread = 4,
                      .splits_rows = true};
}

static int64_t room(const kernel *k, const schedule *s) {
    return plait_intmul_room(s->block_rows, s->depth) +
           (k->weights ? 0 : plait_intmul_packed_bytes(s->depth, s->block_columns));
}

static const void *panels_of(const kernel *k, const schedule *s, const block *b) {
    if (k->weights)
        return (const char *)k->weights + plait_intmul_packed_bytes(s->depth, b->first_column);
    char *packed = (char *)b->room + plait_intmul_room(s->block_rows, s->depth);
    plait_intmul_pack(packed,
                      &(plait_byte_matrix){b->tiles[B].data, plait_input_type(k->product, B)->dtype,
                                           s->depth, b->columns, s->b_depth_stride,
                                           b->tiles[B].column_stride});
    return packed;
}

static void multiply(const kernel *k, const schedule *s, const block *b) {
    plait_int_product product = {.rows = b->rows,
                                 .columns = b->columns,
                                 .depth = s->depth,
                                 .a = b->tiles[A].data,
                                 .a_dtype = plait_input_type(k->product, A)->dtype,
                                 .a_stride = b->tiles[A].row_stride,
                                 .b = panels_of(k, s, b),
                                 .a_zero = {b->tiles[A_ZERO].data, b->tiles[A_ZERO].row_stride},
                                 .b_zero = {b->tiles[B_ZERO].data, b->tiles[B_ZERO].column_stride},
                                 .c = b->sums.data,
                                 .c_stride = b->sums.row_stride};
    plait_intmul(&product, b->room);
}

const head byte_head = {takes, compile, line_up, blocking_of, room, multiply};
