/* Reading and changing one key of a config's pipeline. */
#ifndef PLAIT_TOOLS_SETTINGS_H
#define PLAIT_TOOLS_SETTINGS_H

#include <plait/plait.h>

#include "tools/text.h"

/* "" if the key is not set, and NULL on failure. */
const char *plait_read_setting(plait_arena *arena, const plait_config *config, const char *section,
                               const char *key);
/* Lays "SECTION.KEY=VALUE" over the config's settings, which are copied. NULL is a failure. */
plait_status plait_add_setting(plait_arena *arena, plait_config *config, const char *setting);

/* The setting under which those of `given` that name overridable initializers become inputs, beside
 * any that do already. The reader passes over other names. NULL on failure. */
const char *plait_override_setting(plait_arena *arena, const plait_config *config,
                                   const plait_words *given);
#define PLAIT_OVERRIDE_SECTION "onnx"
#define PLAIT_OVERRIDE_KEY "override"
#define PLAIT_OVERRIDE_PREFIX PLAIT_OVERRIDE_SECTION "." PLAIT_OVERRIDE_KEY "="

#endif
