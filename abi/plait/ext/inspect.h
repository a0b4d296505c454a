/* Asks about a model's file without loading it. A reader's plugin offers this, and an embedder gets
 * it from plait_model_extension. What a callback receives lasts until it returns. */
#ifndef PLAIT_EXT_INSPECT_H
#define PLAIT_EXT_INSPECT_H

#include "../plugin.h"

#define PLAIT_EXT_INSPECT "plait.inspect/1"

/* An initializer that the file also lists as an input. It is a constant, unless the reader's option
 * `override` names it. */
typedef struct plait_overridable {
    uint32_t size;
    const char *name;
    const plait_type *type; /* as the input is declared; a size is a number or unknown */
} plait_overridable;

/* What the file calls a size of an input or output. Some, such as "?", make no symbol. */
typedef struct plait_size_label {
    uint32_t size;
    int32_t axis;
    const char *name; /* of the input or output */
    const char *label;
} plait_size_label;

/* A text that the file lacks is "". */
typedef struct plait_description {
    uint32_t size;
    const char *producer, *producer_version, *domain, *doc, *graph_name, *graph_doc;
    int64_t version;                      /* of the model, as its author counts */
    const char *const *metadata;          /* a key, its value, and so on; ends with NULL */
    const plait_overridable *overridable; /* a table */
    const plait_size_label *labels;       /* a table */
} plait_description;

typedef plait_status (*plait_description_fn)(void *user, const plait_description *description);

enum {
    PLAIT_FAULT_FILE = 1,     /* it is no model, or its graph or functions are unsound */
    PLAIT_FAULT_OPSET = 2,    /* one that is unknown, or that the file does not name */
    PLAIT_FAULT_OPERATOR = 3, /* no plugin of the pipeline defines it */
    PLAIT_FAULT_WEIGHT = 4,   /* its dtype, sizes or data */
    PLAIT_FAULT_TYPE = 5,     /* of an input or output */
    PLAIT_FAULT_NODE = 6      /* its operator refuses its inputs or attributes */
};

/* A text that does not apply is "". */
typedef struct plait_fault {
    uint32_t size;
    int32_t kind;
    const char *domain, *op;
    const char *name;  /* of the node or value */
    const char *cause; /* without that name, so that faults of one cause can be counted together */
} plait_fault;

typedef plait_status (*plait_fill_fn)(void *arg, plait_graph *graph);

typedef struct plait_check_call {
    uint32_t size;
    void *plugin; /* what plait_plugin.start made */
    const plait_source *source;

    void *user;
    plait_status (*report)(void *user, const plait_fault *fault);
    /* Calls `fill` with a new, empty graph of the model, throws the graph away, and gives what
     * `fill` gave. A failed edit spoils a graph, so a reader may need many. */
    plait_status (*with_graph)(void *user, plait_fill_fn fill, void *arg);
} plait_check_call;

typedef struct plait_inspector {
    uint32_t size;
    /* Calls `use` once. Any thread. */
    plait_status (*describe)(const plait_source *source, plait_description_fn use, void *user);
    /* Reports each thing that would make `read` fail, and nothing that only follows from another.
     * It fails only if the check itself cannot go on. One thread at a time. */
    plait_status (*check)(const plait_check_call *call);
} plait_inspector;

#endif
