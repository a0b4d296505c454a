/* The pass that cuts subgraphs for whichever plugins claim them, and the default property, which
 * claims operators by name. */
#include <string.h>

#include "plugins/partition/nested.h"
#include "sdk/group/group.h"

/* The state of the default property. */
typedef struct op_names {
    const char *words;
} op_names;

static bool is_listed(void *names, const plait_node *node) {
    return plait_has_word(((const op_names *)names)->words, host->node_op(node)->name) &&
           nested_can_run(node);
}

static bool grows_to_listed(const plait_selection *selection, const plait_node *member,
                            const plait_node *neighbour) {
    return is_listed(selection->plugin, neighbour);
}

static const plait_property by_name = {
    .size = sizeof by_name,
    .starts = is_listed,
    .grows_to_input = grows_to_listed,
    .grows_to_output = grows_to_listed,
};

static plait_status apply(const plait_pass_call *call, const char *name) {
    if (strcmp(name, "default") == 0) {
        op_names names = {host->option(call->options, "ops")};
        return plait_group_by_property(call->graph, &by_name, &names, "partition");
    }
    void *state = NULL;
    const plait_property *property =
        host->find_extension(call->graph, name, PLAIT_EXT_PROPERTY, &state);
    if (!property)
        return PLAIT_FAIL("`property` names the plugin %s, which offers none", name);
    return plait_group_by_property(call->graph, property, state, name);
}

static plait_status partition(const plait_pass_call *call) {
    plait_status result = PLAIT_UNCHANGED;
    const char *names = host->option(call->options, "property");
    for (plait_text name; plait_next_word(&names, &name);) {
        plait_status status = apply(call, name.text);
        PLAIT_TRY(status);
        if (status == PLAIT_OK)
            result = PLAIT_OK;
    }
    return result;
}

static const plait_option options[] = {
    PLAIT_OPTION(PLUGINS, "property", "default",
                 "The plugins that choose subgraphs, in order; `default` chooses by `ops`",
                 .choices = "default"),
    PLAIT_OPTION(OPS, "ops", "", "The operators that the default property gathers"),
    {0},
};

static const plait_pass pass = {.size = sizeof pass, .needs = "shapes", .run_on_graph = partition};

PLAIT_PLUGIN(.summary = "Cuts subgraphs for whichever plugin claims them", .options = options,
             .pass = &pass, .provider = &nested_provider)
