/* A graph as text, through to a run. What parses must also print as text that parses. */
#include <string.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    PLAIT_SCOPED_ARENA(arena);
    plait_config config = small_config(size);
    config.compile_later = true;
    plait_model *model = plait_model_parse(plait_format(&arena, "%.*s", (int)size, data), &config);
    char *printed = model ? plait_graph_print(plait_model_graph(model), 0) : NULL;
    plait_model *again = printed ? plait_model_parse(printed, &config) : NULL;
    insist(!printed || again || strstr(plait_last_error(), "out of memory"),
           "its text does not parse back");
    plait_free(printed);
    plait_model_free(again);
    exercise(model);
    return 0;
}
