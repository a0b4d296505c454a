/* What the parts of the sparse plugin share. */
#ifndef PLAIT_SPARSE_H
#define PLAIT_SPARSE_H

#include "sdk/sparse/csr.h"

/* ---- lower_csr.c and lower_rows.c */

/* Whether the value is a CSR matrix, perhaps transposed. */
bool is_csr(const plait_value *value);
plait_status lower_csr(plait_graph *graph);
/* SparseMatMul's gradient rule. */
plait_status product_gradient(plait_node *node, plait_value *const *output_grads,
                              const bool *wanted, plait_value **input_grads);

plait_status lower_rows(plait_graph *graph);

/* Gives a node that reads only a value's shape a view of that shape instead, so that the value need
 * not be written out. */
plait_status read_shape_alone(plait_node *node, plait_value *shape);

/* ---- product.c and rows.c */

/* SparseMatMul's inputs after the CSR arrays. */
enum { DENSE = PLAIT_CSR_ARRAYS, TOTAL };
/* RowsToDense's inputs. */
enum { ROWS, VALUES, SHAPE };

extern const plait_op product_ops[], rows_ops[];

int64_t count_product_tasks(const plait_tensor *const *inputs);
plait_status multiply_tile(const plait_run *run, int64_t task);
int64_t count_spreading_tasks(const plait_tensor *output);
plait_status spread_rows(const plait_run *run, int64_t task);

#endif
