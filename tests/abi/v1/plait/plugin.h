/* A plugin is NAME.so with one exported symbol, plait_plugin_entry, which says what it offers. */
#ifndef PLAIT_PLUGIN_H
#define PLAIT_PLUGIN_H

#include "host.h"

/* The host checks a value against its kind, and hands it over in the form given here. */
enum {
    PLAIT_OPTION_BOOL = 1,   /* "true" or "false" */
    PLAIT_OPTION_INT = 2,    /* in decimal, from min to max */
    PLAIT_OPTION_CHOICE = 3, /* one of `choices` */
    PLAIT_OPTION_TEXT = 4,   /* as typed */
    PLAIT_OPTION_WORDS = 5,  /* any of `choices`, with one space between */
    PLAIT_OPTION_OPS = 6,    /* names of operators, likewise */
    PLAIT_OPTION_PLUGINS = 7 /* any of `choices`, or names of plugins, which the host loads */
};

/* A key of the plugin's section in the pipeline. [NAME.LABEL] falls back on [NAME]. */
typedef struct plait_option {
    uint32_t size;
    int32_t kind;
    const char *key;
    const char *default_value;
    const char *help;
    const char *choices; /* with one space between */
    int64_t min, max;
} plait_option;

typedef struct plait_pass_call {
    uint32_t size;
    void *plugin;                 /* what plait_plugin.start made */
    const plait_options *options; /* of this use of the pass */
    plait_graph *graph;
    plait_plan *plan; /* for run_on_plan: see ext/plan.h */
    const char *name; /* the plugin's own, for the groups that it makes */
} plait_pass_call;

/* A pass has either function, or both. Each is called for the model's graph and for each nested
 * graph that is not a group's body, on one thread at a time, and returns OK, UNCHANGED
 * or FAILED. */
typedef struct plait_pass {
    uint32_t size;
    /* Names of facts about the graph, with one space between; or NULL. A pass needs only those
     * without which it would be wrong. */
    const char *needs, *provides, *spoils;
    plait_status (*run_on_graph)(const plait_pass_call *call);
    plait_status (*run_on_plan)(const plait_pass_call *call);
} plait_pass;

typedef struct plait_source {
    uint32_t size;
    const void *bytes; /* they live as long as the model */
    size_t length;
    const char *path; /* as the user gave it, or NULL for a model in memory */
} plait_source;

/* All of it is static, and every part is optional. */
typedef struct plait_plugin {
    uint32_t size;
    uint16_t abi_major, abi_minor;
    const char *summary;         /* one line */
    const plait_option *options; /* a table */

    /* Called once for each model that uses the plugin, before anything else, and after. Without a
     * start, the plugin's state is its plait_options. */
    plait_status (*start)(const plait_options *options, void **state);
    void (*stop)(void *state);

    const plait_op *const *op_tables; /* ends with NULL */
    const plait_pass *pass;
    const plait_provider *provider;
    /* Fills an empty graph from a model file. */
    plait_status (*read)(void *state, const plait_source *source, plait_graph *graph);
    /* The plugin's side of a named extension (see ext/), or NULL. */
    const void *(*extension)(const char *id);
    /* Does now, and waits for, all that it would do in the background for a model that keeps
     * running, so that what follows can be timed. Any thread. */
    void (*settle)(void *state);

    /* What it cannot do without, with one space between: fields of plait_host, and ids of the
     * host's extensions. A host that lacks one refuses the plugin, and names it. For anything else
     * that is newer, the plugin asks PLAIT_HAS first. */
    const char *needs;
} plait_plugin;

/* May be called more than once, from any thread but never two at once. The host's table is static.
 * On failure it calls host->fail and returns NULL. */
typedef const plait_plugin *(*plait_plugin_entry_fn)(const plait_host *host);
#define PLAIT_PLUGIN_ENTRY "plait_plugin_entry"

#endif
