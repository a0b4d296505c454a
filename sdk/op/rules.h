/* Shape rules and reverse rules that many operators share. */
#ifndef PLAIT_SDK_RULES_H
#define PLAIT_SDK_RULES_H

#include "sdk/op/op.h"

/* Arithmetic on sizes, where `graph` is in scope. It may be NULL if both are numbers. */
#define DIM(op, a, b) host->dim_apply(graph, PLAIT_DIM_##op, a, b)

/* Whether the integer is at least 0 in every run. */
bool never_negative(plait_graph *graph, plait_dim dim);
/* An axis' size, or PLAIT_DIM_UNKNOWN if the rank is unknown. A negative axis counts from the end.
 */
plait_dim dim_of(const plait_type *type, int32_t axis);

/* The position of a string attribute among words with one space between, or -1. */
int32_t choice_of(const plait_node *node, const char *attr, const char *words);
plait_status need_choice(const plait_node *node, const char *attr, const char *words);
/* Reads an attribute that names a dtype of the set. */
plait_status need_dtype_attr(const plait_node *node, const char *attr, uint32_t set,
                             plait_dtype *dtype);
/* The attribute is an integer from `least` to `most`. */
plait_status need_int_attr(const plait_node *node, const char *attr, int64_t least, int64_t most);
/* Reads the attribute "axis", for input 0. It is -1 if the rank is unknown. */
plait_status need_axis_attr(const plait_shape *call, int32_t *axis);
/* Reads a size input that is a shape into the rank and sizes of a type. */
plait_status read_shape(const plait_shape *call, int32_t index, plait_type *type);

/* Reads a size input of one element. If it is left out, `size` stays as it is. */
plait_status read_size(const plait_shape *call, int32_t index, plait_dim *size);
plait_status need_positive(plait_dim size, const char *what);

/* A type of these sizes, without a dtype. */
#define SHAPE(...)                                                                                 \
    (&(const plait_type){.rank = PLAIT_COUNT(((plait_dim[]){__VA_ARGS__})), .dims = {__VA_ARGS__}})

/* The input, unless it is left out, has this shape; or a dtype of the set, and this rank. */
plait_status need_shape(const plait_shape *call, int32_t index, const plait_type *shape);
plait_status need_tensor(const plait_shape *call, int32_t index, uint32_t set, int32_t rank);
/* Does nothing if the node lacks that output. */
void set_output(const plait_shape *call, int32_t index, plait_dtype dtype, const plait_type *shape);
/* Runs another operator's shape rule on these inputs. The node has all of its attributes. */
plait_status shape_as(const plait_shape *call, const char *op, const plait_type *const *inputs,
                      int32_t n_inputs);

/* Output 0 has the shape of input 0, and its dtype, which is in the set. */
plait_status keep_shape(const plait_shape *call, uint32_t set);

/* The view rule of an operator that only reshapes. */
plait_status reshape_view(plait_view *call);

/* The attributes of a sliding window, and the output 0 that it makes of input 0. */
#define WINDOW_ATTRS                                                                               \
    PLAIT_STRING("auto_pad", "NOTSET"), PLAIT_OMITTABLE(INTS, "dilations"),                        \
        PLAIT_OMITTABLE(INTS, "pads"), PLAIT_OMITTABLE(INTS, "strides")
plait_status window_shape(const plait_shape *call, const plait_type *weight, plait_dim channels);

/* All inputs and the output have one dtype of the set, and the inputs broadcast. */
plait_status pointwise_shape(const plait_shape *call, uint32_t set);
plait_status float_pointwise_shape(const plait_shape *call);
plait_status number_pointwise_shape(const plait_shape *call);

/* Defines the expression that folds all inputs with one primitive, or applies it to the only one.
 */
#define PRIMITIVE(function, prim)                                                                  \
    static plait_status function(const plait_node *node, plait_expr *expr) {                       \
        return plait_term_result(node, fold_inputs(node, expr, PLAIT_PRIM_##prim));                \
    }
plait_term fold_inputs(const plait_node *node, plait_expr *expr, int32_t prim);

/* ---- Reverse rules */

/* Makes a size more exact. */
void learn_dim(plait_type *type, int32_t axis, plait_dim dim);
void learn_rank(plait_type *type, int32_t rank);
/* Input 0 has the dtype of output 0; its shape; or both. */
void reverse_dtype(const plait_reverse *call);
void reverse_shape(const plait_reverse *call);
void reverse_type(const plait_reverse *call);
/* All inputs have the dtype of output 0. */
void reverse_dtypes(const plait_reverse *call);

#endif
