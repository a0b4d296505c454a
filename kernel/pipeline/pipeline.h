/* A pipeline, checked and with its plugins started. Once a model has been read it is read-only. */
#ifndef KERNEL_PIPELINE_H
#define KERNEL_PIPELINE_H

#include <plait/ext/device.h>
#include <plait/plait.h>

#include "kernel/pipeline/loader.h"
#include "kernel/pipeline/settings.h"
#include "sdk/base/map.h"

#define MAIN_SECTION "pipeline"
/* The one operator that is the host's own. */
#define GROUP_OP_NAME "group"

typedef struct {
    const char *name, *path;
    const plait_plugin *offers;
    const plait_device *device; /* may be NULL */
    void *state;
    bool started;
    const char *refusal; /* why it cannot be used, or NULL */
} plugin;

/* One word of `passes`. */
typedef struct {
    const char *name; /* with its label */
    plugin *plugin;
    const plait_options *options;
} pass_use;

typedef struct pipeline {
    plait_arena arena;
    const char *path;
    settings settings;
    names folders; /* where plugins are sought; the first n_own_folders are plugin_path's */
    int32_t n_own_folders;
    int64_t memory_megabytes; /* 0 for no cap */
    PLAIT_ARRAY(plugin *) plugins;
    PLAIT_ARRAY(plugin *) providers;
    PLAIT_ARRAY(plugin *) devices; /* numbered from PLAIT_CPU + 1 */
    PLAIT_ARRAY(pass_use) passes;
    plait_map ops;
    PLAIT_ARRAY(const plait_op *) op_list;
    bool is_open; /* runners may have counted the devices */
} pipeline;

/* ---- files.c. A pipeline starts zeroed, and must be closed even after a failure. */

/* A caller's config, which may be NULL or of another version, as this host's. */
plait_config config_or_default(const plait_config *given);
/* Reads the text and works out where plugins are sought, but opens none. */
plait_status pipeline_read(pipeline *p, const plait_config *config);

/* ---- pipeline.c */

plait_status pipeline_open(pipeline *p, const plait_config *config);
void pipeline_close(pipeline *p);
#define SCOPED_PIPELINE(name) __attribute__((cleanup(pipeline_close))) pipeline name = {0}
/* The plugin that reads model files, which is opened only now. */
plugin *pipeline_reader(pipeline *p);

/* ---- plugins.c */

/* Opens and starts the plugin, unless that is done. `where` is the line that names it. */
plugin *pipeline_use(pipeline *p, const char *name, const char *where);
plugin *pipeline_find_plugin(const pipeline *p, const char *name);
const plait_op *pipeline_find_op(const pipeline *p, const char *domain, const char *name);

/* ---- options.c */

/* Whether a section is NAME or NAME.LABEL. */
bool section_is_of(const char *section, const char *name);
/* Refuses a key that the plugin does not declare, in any of its sections. */
plait_status options_check_keys(const pipeline *p, const plugin *owner);
/* Refuses a value that is not a whole number from `least` to `most`. */
plait_status options_read_int(const setting *line, int64_t least, int64_t most, int64_t *number);
/* The checked value of each of the plugin's options, as `section` sees them. */
const plait_options *options_resolve(pipeline *p, const plugin *owner, const char *section);
const char *options_get(const plait_options *options, const char *key);

#endif
