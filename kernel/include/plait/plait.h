/* The embedding API: load a model, and run it.
 *
 * A function that returns PLAIT_FAILED or NULL leaves a message in plait_last_error. Any number of
 * threads may use one model at once, except to build or free it. */
#ifndef PLAIT_PLAIT_H
#define PLAIT_PLAIT_H

#include <plait/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PLAIT_API __attribute__((visibility("default")))

#define PLAIT_MAX_THREADS 256

typedef struct plait_model plait_model;

PLAIT_API const char *plait_version(void);
/* This thread's last failure. */
PLAIT_API const char *plait_last_error(void);
/* Frees a text, a report, or an output's data that Plait allocated. */
PLAIT_API void plait_free(void *memory);
/* The table that plugins get, for building and reading graphs. */
PLAIT_API const plait_host *plait_host_table(void);

/* ---- Loading */

enum {
    PLAIT_EVENT_WARNING = 1,     /* `name` is the message */
    PLAIT_EVENT_PASS = 2,        /* pass `name` took `seconds` and left `graph` */
    PLAIT_EVENT_REWRITE = 3,     /* rewrite `name` is about to change `node`; false declines it */
    PLAIT_EVENT_PASS_BEGINS = 4, /* pass `name` is about to run on `graph`; false leaves it out */
    PLAIT_EVENT_KERNEL = 5,      /* provider `name` has accepted `node`; false declines it */
    PLAIT_EVENT_EXPLANATION = 6  /* pass or provider `name` leaves `node` alone, for `reason` */
};

typedef struct plait_event {
    uint32_t size;
    int32_t kind;
    const char *name;
    plait_graph *graph;
    const plait_node *node;
    double seconds;
    const char *reason;
} plait_event;

/* Changes a model's graph, through plait_host_table, before any pass has seen it. */
typedef plait_status (*plait_edit_fn)(void *arg, plait_graph *graph);

/* Zero is every field's default, and NULL that of the whole. Lists end with NULL. All is copied. */
typedef struct plait_config {
    uint32_t size;
    int32_t threads;               /* 0: as many as the process may use */
    const char *pipeline;          /* a file or a shipped name; else PLAIT_PIPELINE or "pipeline" */
    const char *const *settings;   /* "SECTION.KEY=VALUE", laid over the pipeline */
    const char *const *expose;     /* names of inner values, which become further outputs */
    const char *const *parameters; /* names of initializers that plait_model_write may change */

    /* Called on the thread where the event happens. True for any kind that it does not know. */
    bool (*on_event)(void *user, const plait_event *event);
    void *user;
    plait_edit_fn edit; /* called once the model is read, with `edit_arg` */
    void *edit_arg;
    bool compile_later; /* at the first run, even if all input shapes are fixed */
} plait_config;

/* A model whose input shapes are all fixed is compiled here; any other at its first run. */
PLAIT_API plait_model *plait_model_load(const char *path, const plait_config *config);
PLAIT_API plait_model *plait_model_load_bytes(const void *bytes, size_t length,
                                              const plait_config *config);
/* From the text that plait_graph_print writes. */
PLAIT_API plait_model *plait_model_parse(const char *text, const plait_config *config);
/* From a function that fills an empty graph through plait_host_table. */
PLAIT_API plait_model *plait_model_build(plait_status (*build)(void *arg, plait_graph *graph),
                                         void *arg, const plait_config *config);
/* A model with an edited copy of the base's graph, such as its training step. The two share their
 * pipeline and their weights, so a parameter that one updates has changed for both. The edit may
 * make parameters only of constants that it adds. It is compiled at its first run, and must be
 * freed before the base. */
PLAIT_API plait_model *plait_model_derive(plait_model *base, plait_edit_fn edit, void *arg);
PLAIT_API void plait_model_free(plait_model *model);

/* ---- Looking at a model. Names and types live as long as it does. */

PLAIT_API int32_t plait_model_threads(const plait_model *model);
PLAIT_API int32_t plait_model_input_count(const plait_model *model);
PLAIT_API const char *plait_model_input_name(const plait_model *model, int32_t index);
PLAIT_API const plait_type *plait_model_input_type(const plait_model *model, int32_t index);
PLAIT_API int32_t plait_model_output_count(const plait_model *model);
PLAIT_API const char *plait_model_output_name(const plait_model *model, int32_t index);
PLAIT_API const plait_type *plait_model_output_type(const plait_model *model, int32_t index);
/* The name that the model gives a symbolic size, or NULL if it gives none. */
PLAIT_API const char *plait_model_dim_name(plait_model *model, plait_dim dim);
/* The graph before any pass. It must not be edited. */
PLAIT_API plait_graph *plait_model_graph(const plait_model *model);
/* The bytes that it was read from, or NULL if there are none or their file has changed. */
PLAIT_API const plait_source *plait_model_source(const plait_model *model);
/* Visits each file that it was read from, external data included, under its real path. Fails at one
 * whose bytes have been overwritten, or when `visit` does. */
typedef plait_status (*plait_file_visitor)(void *user, const plait_source *file);
PLAIT_API plait_status plait_model_list_files(const plait_model *model, plait_file_visitor visit,
                                              void *user);
/* The number that tensors on that plugin's device carry, or PLAIT_DEVICE_UNKNOWN. */
PLAIT_API int32_t plait_model_device(const plait_model *model, const char *plugin);
/* A plugin's side of an extension. The plugin is started if the pipeline has not done so, which no
 * other thread may use the model during. `state` receives what its start made. NULL on failure. */
PLAIT_API const void *plait_model_extension(plait_model *model, const char *plugin, const char *id,
                                            void **state);

enum {
    PLAIT_PRINT_TYPES = 1,   /* each result's type, and each node's name */
    PLAIT_PRINT_BRIEF = 2,   /* large constants are cut short, so the text does not parse back */
    PLAIT_PRINT_NUMBERED = 4 /* values are numbered, so graphs that differ only in names match */
};

/* The caller frees the text with plait_free. */
PLAIT_API char *plait_graph_print(plait_graph *graph, uint32_t flags);
/* The graph after the pipeline's graph passes, for these inputs, or for NULL as declared. */
PLAIT_API char *plait_model_print_optimised(plait_model *model, const plait_tensor *const *inputs,
                                            uint32_t flags);

/* ---- Running */

typedef struct plait_call {
    uint32_t size;
    /* One for each of the model's inputs, with any strides. They are read where they lie. */
    const plait_tensor *const *inputs;
    /* One for each output, or NULL for one that is not wanted. Where `data` is NULL the tensor is
     * filled in, and the caller frees its data with plait_free. Otherwise it is the caller's
     * buffer, on any device: row-major, of the right dtype and shape, and apart from the inputs.
     * Strings and lists need a NULL `data`, and come with all that they point to in that
     * one block. */
    plait_tensor *const *outputs;
    /* Optional. Asked between steps and tasks, and in long kernels; true makes the run fail. */
    bool (*cancelled)(void *user);
    void *user;
    uint64_t seed; /* of random operators; for 0, the number of this run */
    /* Optional. Where a run that succeeds leaves what plait_model_report would give: NULL only if
     * memory ran out for that. */
    struct plait_report **report;
} plait_call;

/* Does what the first run on such inputs would, short of running: their data is not read. */
PLAIT_API plait_status plait_model_compile(plait_model *model, const plait_tensor *const *inputs);
/* After a failure nothing is left to free, and the model still works. A run that updates parameters
 * waits for all others. It can be cancelled only before its first update. */
PLAIT_API plait_status plait_model_run(plait_model *model, const plait_call *call);
/* Waits for what plugins do in the background, such as compiling a kernel's faster form. */
PLAIT_API void plait_model_settle(plait_model *model);

/* Replace or fetch a parameter's numbers. The tensor has its dtype and shape. A write waits for the
 * runs that are under way. */
PLAIT_API plait_status plait_model_write(plait_model *model, const char *name,
                                         const plait_tensor *from);
PLAIT_API plait_status plait_model_read(plait_model *model, const char *name,
                                        const plait_tensor *to);

/* ---- What a run does */

typedef struct plait_step_report {
    uint32_t size;
    int32_t phase;
    int32_t segment;
    const char *provider;       /* a plugin; or "host" for a copy between layouts or devices */
    const char *const *ops;     /* its operator, or those of a group's body; ends with NULL */
    const char *const *sources; /* names of the model's nodes that it stands for; ends with NULL */
    const char *result;         /* its first output's name */
    plait_tensor output;        /* and that output's dtype, sizes and strides, without data */
    int64_t flops;
    int64_t bytes;      /* read and written, each once */
    double seconds;     /* in this run */
    double start;       /* in seconds from the start of the run */
    bool overlaps;      /* there is no barrier between it and the step before */
    bool adds;          /* it adds into an output */
    const char *source; /* the code that its provider generated, or NULL */
    int32_t n_outputs, n_skipped;
} plait_step_report;

typedef struct plait_report {
    uint32_t size;
    int32_t n_steps;
    const plait_step_report *const *steps; /* those that execute: views do not */
    size_t arena_bytes;
} plait_report;

/* Runs once, since sizes may depend on data, and says what ran. One plait_free frees it all. */
PLAIT_API plait_report *plait_model_report(plait_model *model, const plait_tensor *const *inputs);

/* Totals since the model was loaded. The caller's is assigned whole, so it grows only into
 * `reserved`. */
typedef struct plait_counters {
    uint32_t size;
    int64_t passes_run;
    int64_t kernels_compiled;
    int64_t kernels_prepared;
    int64_t weights_packed;
    int64_t stages_placed; /* how often buffers have been laid out in an arena */
    int64_t reserved[6];
} plait_counters;

PLAIT_API void plait_model_counters(const plait_model *model, plait_counters *counters);

/* ---- The installation */

/* Visits every plugin that the config's pipeline could name, in the order of their names. For one
 * that does not load, `plugin` is NULL and plait_last_error says why. Otherwise it, its pass and
 * its provider have this host's sizes, and last for the visit. */
typedef void (*plait_plugin_visitor)(void *user, const char *name, const char *path,
                                     const plait_plugin *plugin);
PLAIT_API plait_status plait_list_plugins(const plait_config *config, plait_plugin_visitor visit,
                                          void *user);

/* Visits each key that the config's pipeline sets, with what it extends and the config's settings
 * worked in. The folders in plugin_path are given as seen from the working folder. */
typedef plait_status (*plait_setting_visitor)(void *user, const char *section, const char *key,
                                              const char *value);
PLAIT_API plait_status plait_list_settings(const plait_config *config, plait_setting_visitor visit,
                                           void *user);

#ifdef __cplusplus
}
#endif

#endif
