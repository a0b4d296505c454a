#include "tools/open.h"

#include "tools/file.h"
#include "tools/text.h"

plait_model *plait_open_model(const char *path, const plait_config *config) {
    if (!plait_ends_with(path, ".txt"))
        return plait_model_load(path, config);
    PLAIT_SCOPED_ARENA(arena);
    const char *text = plait_read_file(&arena, path, &(size_t){0});
    plait_model *model = text ? plait_model_parse(text, config) : NULL;
    if (!model)
        plait_prefix_error("%s", path);
    return model;
}
