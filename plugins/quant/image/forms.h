/* The runs of nodes that the kernels here stand for. The pass reads a form to learn which nodes to
 * group, and the provider reads it again in the group's body, to learn its numbers.
 *
 * A reader takes the value that the form gives. It adds the form's nodes to a list, from the last,
 * and nothing else reads what passes between them. If it answers no, the list means nothing. */
#ifndef PLAIT_QUANT_FORMS_H
#define PLAIT_QUANT_FORMS_H

#include "plugins/quant/image/bytes.h"
#include "sdk/op/levels.h"

enum { FORM_NODES = 8, TABLE_SIZE = 256 };

typedef struct {
    plait_node *at[FORM_NODES];
    int32_t count;
} form_nodes;

/* Whether the node is a QuantizeLinear or a DequantizeLinear between float32 and bytes, with one
 * constant zero point, and one constant scale that is positive and far from float32's limits. */
bool read_grid(const plait_node *node, plait_grid *grid);
/* The DequantizeLinear that gives the value, if it has such a grid and its bytes are computed. */
plait_node *dequantiser_of(const plait_value *value, plait_grid *grid);
/* Whether it has 1 or 2 spatial axes, and a fixed number of channels. */
bool is_image(const plait_type *type);

/* ConvInteger, [Add], Cast, [Mul], [Add], [Relu or Clip], QuantizeLinear. The constants have one
 * number, or one for each channel, and are NULL where their node is missing. */
typedef struct {
    plait_node *convolution;
    const plait_tensor *bias, *scale, *offset;
    float divisor;
    rounding to;
} scaling_form;
bool read_scaling(const plait_value *result, form_nodes *nodes, scaling_form *form);

/* A step from bytes to bytes of the same shape. It is either
 *     Gather(table, Cast(x)), or
 *     DequantizeLinear of x and of another, Add, Sub or Mul, [Relu or Clip], QuantizeLinear. */
typedef struct {
    plait_value *x, *other;
    const uint8_t *table;
    blending blend;
} byte_step;
/* If either of two operands can be x, it is `preferred`. */
bool read_step(const plait_value *result, const plait_value *preferred, form_nodes *nodes,
               byte_step *step);

/* DequantizeLinear, and a mean over the whole of each channel of an image. */
bool read_mean(const plait_value *result, form_nodes *nodes, plait_grid *grid);

/* Whether the node is one that the kernels take. */
bool is_byte_convolution(const plait_node *node);
bool is_byte_pool(const plait_node *node);

#endif
