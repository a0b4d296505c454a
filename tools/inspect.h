/* Asking the reader about a model's file: see plait/ext/inspect.h. */
#ifndef PLAIT_TOOLS_INSPECT_H
#define PLAIT_TOOLS_INSPECT_H

#include <plait/ext/inspect.h>
#include <plait/plait.h>

#include "sdk/base/map.h"

/* Of the file that the model was read from. */
plait_status plait_describe_model(plait_model *model, plait_description_fn use, void *user);

/* Beside those that a reader finds: a model that does not compile. */
enum { PLAIT_FAULT_KERNEL = 0 };

/* All that have one operator and one cause, by the first of them. */
typedef struct plait_fault_group {
    plait_fault first;
    int64_t count;
    const char *plugin; /* one outside the pipeline that defines the missing operator, or NULL */
} plait_fault_group;

/* Start with {arena}. */
typedef struct plait_faults {
    plait_arena *arena;
    PLAIT_ARRAY(plait_fault_group *) groups;
    plait_map by_cause;
} plait_faults;

/* Copies the fault. */
plait_status plait_add_fault(plait_faults *faults, const plait_fault *fault);
/* Adds all that stops the reader from loading the file under this config's pipeline. */
plait_status plait_check_file(plait_faults *faults, const char *path, const plait_config *config);

#endif
