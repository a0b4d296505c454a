/* An operator's whole meaning. Passes and fusers are drivers over these; providers add speed.
 * Every function here keeps no state, and may be called from any thread. */
#ifndef PLAIT_OP_H
#define PLAIT_OP_H

#include "expr.h"
#include "kernel.h"
#include "node.h"

/* The argument of a shape rule. One rule serves both compilation, where anything may be symbolic or
 * unknown, and sizing, where every size is a number and the size inputs have data. It says all that
 * it can, and it is where a node is checked: kernels trust sizes that it let through. */
typedef struct plait_shape {
    uint32_t size;
    const plait_node *node; /* for its attributes */
    plait_graph *graph;     /* for plait_host.dim_apply */
    int32_t n_inputs, n_outputs;
    const plait_type *const *inputs; /* NULL for one that is left out; captures come last */
    const plait_tensor *const *data; /* for each size input whose value is known; else NULL */
    plait_type *const *outputs;      /* unknown on entry */
} plait_shape;

/* The argument of a reverse rule, which adds to the inputs' types what the node demands of them. */
typedef struct plait_reverse {
    uint32_t size;
    const plait_node *node;
    int32_t n_inputs, n_outputs;
    plait_type *const *inputs; /* copies, to be made more exact */
    const plait_type *const *outputs;
} plait_reverse;

/* The argument of a view rule, which says where an output's elements lie in input 0. */
typedef struct plait_view {
    uint32_t size;
    const plait_node *node;
    int32_t n_inputs, n_outputs;
    const plait_tensor *const *inputs; /* sizes and strides; data for the size inputs */
    int32_t index;                     /* which output */
    plait_tensor *output;              /* comes with its sizes; the rule sets its strides */
    int64_t offset;                    /* and this, in elements */
} plait_view;

/* An operator that folds input 0 along some axes with one primitive. */
typedef struct plait_reduction {
    uint32_t size;
    int32_t prim;  /* PLAIT_PRIM_ADD, MUL, MIN or MAX */
    uint32_t axes; /* a mask */
    bool keeps_axes;
    bool averages; /* the sum is divided by the count */
} plait_reduction;

enum {
    PLAIT_OP_IMPURE = 1,       /* random or communicating: never folded, merged or dropped */
    PLAIT_OP_SHAPE_ONLY = 2,   /* it reads its inputs' shapes, never their data */
    PLAIT_OP_SIZES_ITSELF = 4, /* only running it tells its outputs' sizes: see allocate_output */
    PLAIT_OP_COMMUTATIVE = 8,  /* swapping its two inputs changes no bit, a NaN's payload aside */
    PLAIT_OP_RESHAPES = 16,    /* output 0 is input 0's elements in the same row-major order */
    PLAIT_OP_ANY_STRIDES = 32, /* its plain kernel takes any strides, on inputs and outputs */
    PLAIT_OP_LOOKS_UP = 64,    /* its plain kernel reads input 0, a table, even if unaligned */
    PLAIT_OP_JOINS = 128,      /* its output is its inputs, end to end along attribute `axis` */
    PLAIT_OP_AMENDS = 256 /* its plain kernel changes some of input 0, and may do so in place */
};

#define PLAIT_VARIADIC INT32_MAX

typedef struct plait_op {
    uint32_t size;
    uint32_t flags;
    const char *domain; /* NULL for ONNX's own */
    const char *name;
    int32_t min_inputs, max_inputs; /* the first min_inputs cannot be left out */
    int32_t min_outputs, max_outputs;
    uint32_t size_inputs;    /* a mask of the inputs whose values decide the outputs' sizes */
    const plait_attr *attrs; /* a table of all that it takes, with their defaults; or NULL */

    /* Builds what `old`, written for `opset` of its domain, means today, and stores its n_outputs
     * results. PLAIT_DECLINED says that it needs no change. */
    plait_status (*upgrade)(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                            plait_value **results);
    plait_status (*shape)(const plait_shape *call);
    void (*reverse)(const plait_reverse *call);

    /* What it computes: at least one of these four. */
    /* The plain kernel. Tensors are row-major unless a flag says otherwise; all requests write. */
    plait_status (*run)(const plait_run *run);
    /* For a pointwise operator with one output. The node's dtypes are known. */
    plait_status (*expr)(const plait_node *node, plait_expr *expr);
    /* May decline strides that it cannot see through, but never those of a row-major input. */
    plait_status (*view)(plait_view *call);
    /* Builds the same from other operators, for use when no kernel accepts the node or a fuser
     * asks. The caller replaces the node's outputs with the results. It may decline. */
    plait_status (*expand)(plait_node *node, plait_value **results);

    /* Declines unless the axes are known. */
    plait_status (*reduction)(const plait_node *node, plait_reduction *reduction);
    /* Builds the wanted inputs' gradients from the outputs'. A NULL gradient is zero. */
    plait_status (*gradient)(plait_node *node, plait_value *const *output_grads, const bool *wanted,
                             plait_value **input_grads);
    /* Floating-point operations, two to a multiply-add, given numbers for all sizes and the
     * outputs filled in. Without it, the count is one for each output element. */
    int64_t (*flops)(const plait_shape *call);
} plait_op;

#endif
