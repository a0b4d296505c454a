/* A pipeline as data, which a search can vary and write out. Everything lives in an arena. */
#ifndef PLAIT_TOOLS_LAB_RECIPE_H
#define PLAIT_TOOLS_LAB_RECIPE_H

#include <plait/plait.h>

#include "tools/text.h"

typedef struct plait_setting {
    const char *section, *key, *value;
} plait_setting;

typedef PLAIT_ARRAY(plait_setting) plait_recipe;

/* A plugin that a recipe could name. */
typedef struct plait_ingredient {
    const char *name;
    bool is_pass, is_provider;
    const plait_option *options;
} plait_ingredient;

typedef PLAIT_ARRAY(plait_ingredient) plait_ingredients;

plait_status plait_recipe_read(plait_arena *arena, const plait_config *config,
                               plait_recipe *recipe);
plait_status plait_find_ingredients(plait_arena *arena, const plait_config *config,
                                    plait_ingredients *found);
/* That of "NAME" or "NAME.LABEL", or NULL. */
const plait_ingredient *plait_ingredient_of(const plait_ingredients *all, const char *use);

/* NULL if it is not set. */
const char *plait_recipe_get(const plait_recipe *recipe, const char *section, const char *key);
/* Changes a copy, which replaces `*recipe`. The texts are not copied; a NULL value is a failure. */
plait_status plait_recipe_set(plait_arena *arena, plait_recipe *recipe, plait_setting setting);
/* The names in a list of [pipeline]. */
plait_status plait_recipe_list(plait_arena *arena, const plait_recipe *recipe, const char *key,
                               plait_words *words);

/* Makes the config use this pipeline. */
plait_status plait_recipe_apply(plait_arena *arena, const plait_recipe *recipe,
                                plait_config *config);
/* As an INI file, with each option's help beside it, under the lines of `remarks`. */
plait_status plait_recipe_write(const char *path, const plait_recipe *recipe,
                                const plait_ingredients *known, const plait_words *remarks);

#endif
