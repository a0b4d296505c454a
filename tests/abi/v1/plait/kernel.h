/* A provider runs nodes, in five steps: accept, compile, prepare, run and release.
 *
 * accept, compile and release see symbolic sizes, and are called by one thread at a time for a
 * model. Many threads may then prepare and run one kernel at once, each with its own `prepared`
 * block, so those two may read the graph and the kernel but change neither without a lock. */
#ifndef PLAIT_KERNEL_H
#define PLAIT_KERNEL_H

#include "tensor.h"

enum {
    /* An input may come with any strides, and `order` is only what it gets if prepare refuses them.
     * An output's strides start as its readers would like them, and prepare may change them. */
    PLAIT_PORT_STRIDED = 1,
    PLAIT_PORT_UNREAD = 2, /* input: only its shape matters after compile; its data may be NULL */
    PLAIT_PORT_UNALIGNED = 4, /* input: read with memcpy, so a weight needs no aligned copy */
    PLAIT_PORT_CAN_ADD = 8,   /* output: the kernel honours PLAIT_ADD */
    PLAIT_PORT_CAN_SKIP = 16, /* output: the kernel honours PLAIT_SKIP */
    PLAIT_PORT_SPACED = 32    /* strided output: strides that it keeps may also leave gaps */
};

/* One input or output. It starts out dense and row-major; the host copies what is not. */
typedef struct plait_port {
    uint32_t size;
    uint32_t flags;
    plait_order order;
    /* Output: a mask of those of the first 32 inputs that it may be written over. The host does so
     * only where dtype, sizes and strides are the same and nothing else still reads the memory. */
    uint32_t in_place;
} plait_port;

enum {
    PLAIT_KERNEL_VIEW = 1, /* every output is a view of input 0: prepare says where; nothing runs */
    PLAIT_KERNEL_ASYNC = 2,  /* run only starts the work, and wait ends it */
    PLAIT_KERNEL_NESTED = 4, /* a group's kernel that runs its body through call_graph */
    PLAIT_KERNEL_JOINS = 8,  /* as PLAIT_OP_JOINS; an input may already lie in its place */
    /* run only queues work on the stream, and the same work for as long as prepare is not called
     * and no pointer moves: the host may record it once and replay it (see ext/device.h). */
    PLAIT_KERNEL_REPLAYS = 16
};

/* The argument of accept and compile. Either may fill in the flags, the device and the ports. */
typedef struct plait_claim {
    uint32_t size;
    void *plugin;     /* what plait_plugin.start made */
    plait_node *node; /* lives as long as the kernel, and is no longer edited */
    plait_port *const *inputs;
    plait_port *const *outputs;
    uint32_t flags;
    int32_t device;        /* starts as PLAIT_CPU */
    void *kernel;          /* compile's result, handed to every later step */
    size_t prepared_bytes; /* compile's result: the size of each runner's `prepared` block */
} plait_claim;

/* With PLAIT_ADD the output already holds numbers, to which the kernel adds its own. prepare then
 * finds their strides in the output; if it changes them it is asked again, to write. */
enum { PLAIT_WRITE = 0, PLAIT_ADD = 1, PLAIT_SKIP = 2 };

/* The argument of prepare: sizes and strides, and no data but that of size inputs (see op.h). */
typedef struct plait_prepare plait_prepare;
struct plait_prepare {
    uint32_t size;
    const plait_node *node;
    void *kernel;
    void *prepared; /* zeroed at first; afterwards it holds what the last prepare left */
    int32_t n_inputs, n_outputs;
    const plait_tensor *const *inputs; /* NULL for one that is left out */
    plait_tensor *const *outputs;
    const int32_t *requests; /* for each output: PLAIT_WRITE, PLAIT_ADD or PLAIT_SKIP */
    int32_t threads;
    /* The type, with today's sizes, of a value in the group's body. Valid during this call. */
    const plait_type *(*body_type)(const plait_prepare *call, const plait_value *value);

    /* Results, all zero on entry. */
    size_t scratch_bytes;
    size_t worker_bytes;   /* further scratch, for each thread */
    int64_t n_tasks;       /* if positive, the host calls `task` so many times instead of `run` */
    int32_t refused_input; /* with PLAIT_DECLINED: the strided input that must be copied first */
    int64_t *view_offsets; /* of a view: for each output, in elements from the input's data */
};

/* The argument of run, task and wait. */
typedef struct plait_run plait_run;
struct plait_run {
    uint32_t size;
    const plait_node *node;
    void *kernel;
    void *prepared;
    int32_t n_inputs, n_outputs;
    const plait_tensor *const *inputs;
    plait_tensor *const *outputs;
    const int32_t *requests;
    int32_t threads;
    void *scratch;        /* aligned to 64 bytes, as is each worker's */
    void *worker_scratch; /* worker w owns worker_bytes from w * worker_bytes */
    size_t worker_bytes;
    void *stream;  /* the device's; NULL on the CPU */
    uint64_t seed; /* differs for each node and each run */

    /* Whether the caller has given up. A long kernel asks now and then, and fails if so. */
    bool (*cancelled)(const plait_run *run);
    /* For a node that sizes its own outputs (PLAIT_OP_SIZES_ITSELF): shapes output `index`,
     * row-major, and gives it memory. */
    plait_status (*allocate_output)(const plait_run *run, int32_t index, int32_t rank,
                                    const int64_t *dims);
    /* Runs one of the node's graphs; not for tasks. The results are row-major and the host's, until
     * the next call for that graph returns. With NULL for them, they become the node's outputs. */
    plait_status (*call_graph)(const plait_run *run, const plait_graph *graph,
                               const plait_tensor *const *inputs, const plait_tensor **results);
    /* Zeroed memory, aligned to 16 bytes, that lasts until the whole model's run ends: for what
     * strings and lists point to. NULL on failure. Not for tasks. */
    void *(*keep)(const plait_run *run, size_t bytes);
};

/* Only accept, and one of run and task, are required. Nothing is prepared or run for a node whose
 * outputs are all empty, but an input may be empty. */
typedef struct plait_provider {
    uint32_t size;
    /* PLAIT_OK or PLAIT_DECLINED. It must be cheap, allocate nothing, and hold for every size. */
    plait_status (*accept)(plait_claim *claim);
    /* If this declines, the next provider is asked. If it declines or fails for a group, the host
     * puts the group's nodes back in its place. */
    plait_status (*compile)(plait_claim *claim);
    /* Called before the first run, and again when a size, a stride or a request has changed, or a
     * parameter that some kernel has packed. */
    plait_status (*prepare)(plait_prepare *call);
    /* Called outside any parallel region: it may thread itself. */
    plait_status (*run)(const plait_run *run);
    /* Tasks run in any order, on any worker below run->threads, and must not thread themselves. */
    plait_status (*task)(const plait_run *run, int64_t index, int32_t worker);
    plait_status (*wait)(const plait_run *run);
    /* Frees what a `prepared` block refers to, when its runner goes. The block may still
     * be zero. */
    void (*release_prepared)(void *kernel, void *prepared);
    void (*release)(void *kernel);
    /* The code that it generated for the kernel, to show to a user; or NULL. The kernel owns it. */
    const char *(*source)(void *kernel);
} plait_provider;

#endif
