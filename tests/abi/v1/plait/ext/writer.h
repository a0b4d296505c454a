/* Writes model files. A reader's plugin offers this, and an embedder gets it from
 * plait_model_extension. The writer makes the bytes, and the caller decides where they go. */
#ifndef PLAIT_EXT_WRITER_H
#define PLAIT_EXT_WRITER_H

#include "../plugin.h"

#define PLAIT_EXT_WRITER "plait.writer/1"

/* Weights that do not fit in the model's file go to a second one, beside it. */
enum { PLAIT_MODEL_FILE = 0, PLAIT_DATA_FILE = 1 };

typedef struct plait_write_call {
    uint32_t size;
    void *plugin; /* what plait_plugin.start made */
    plait_graph *graph;
    const char *data_name; /* what the model is to call the second file: a name with no folder */

    void *user;
    /* Appends to one of the two files. */
    plait_status (*write)(void *user, int32_t file, const void *bytes, size_t length);
    /* The name of a symbolic size, or NULL if it has none. */
    const char *(*dim_name)(void *user, plait_dim dim);
} plait_write_call;

typedef struct plait_new_weight {
    uint32_t size;
    const char *name;
    const plait_tensor *tensor; /* row-major, on the CPU, and of the old one's dtype */
} plait_new_weight;

/* One thread at a time may write a model. */
typedef struct plait_writer {
    uint32_t size;
    /* Writes the graph, with each group's nodes in its place, and parameters as they are now. Fails
     * on an operator that the format lacks, by its name. */
    plait_status (*write_graph)(const plait_write_call *call);
    /* Writes the source that the graph was read from, with a table of weights replaced and all else
     * as it was. If a weight's shape changes, the sizes that the file declares follow the graph's
     * types, so the graph must have been edited to match. A weight that the file lacks is added,
     * and read wherever the graph reads it. */
    plait_status (*write_source)(const plait_write_call *call, const plait_source *source,
                                 const plait_new_weight *weights);
} plait_writer;

#endif
