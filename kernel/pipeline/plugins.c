/* The plugins that a pipeline has started, and the operators and devices that they bring. */
#include <string.h>

#include "kernel/base/error.h"
#include "kernel/pipeline/pipeline.h"

static plugin *find_opened(const pipeline *p, const char *name) {
    for (int32_t i = 0; i < p->plugins.count; i++)
        if (strcmp(p->plugins.at[i]->name, name) == 0)
            return p->plugins.at[i];
    return NULL;
}

plugin *pipeline_find_plugin(const pipeline *p, const char *name) {
    plugin *found = find_opened(p, name);
    return found && !found->refusal ? found : NULL;
}

static plait_text op_key(const char *domain, const char *name) {
    plait_text key;
    key.text[0] = '\0';
    plait_text_add(&key, "%s %s", name, domain ? domain : "");
    return key;
}

const plait_op *pipeline_find_op(const pipeline *p, const char *domain, const char *name) {
    plait_text key = op_key(domain, name);
    return plait_map_get(&p->ops, key.text, strlen(key.text));
}

static const char *first_to_define(const pipeline *p, const plait_op *wanted) {
    plait_text key = op_key(wanted->domain, wanted->name);
    for (int32_t i = 0; i < p->plugins.count; i++)
        PLAIT_EACH_OP (op, p->plugins.at[i]->offers)
            if (op != wanted && strcmp(op_key(op->domain, op->name).text, key.text) == 0)
                return p->plugins.at[i]->path;
    return "the host";
}

static plait_status add_op(pipeline *p, const plait_op *offered) {
    plait_op *op = keep_sized(&p->arena, offered, sizeof *op);
    plait_text key = op_key(offered->domain, offered->name);
    void **slot = op ? plait_map_slot(&p->arena, &p->ops, key.text, strlen(key.text)) : NULL;
    if (!slot)
        return PLAIT_FAILED;
    if (*slot || strcmp(op->name, GROUP_OP_NAME) == 0)
        return PLAIT_FAIL("the operator %s is defined twice: here, and by %s", op->name,
                          first_to_define(p, offered));
    if (op->domain && !*op->domain)
        op->domain = NULL;
    *slot = op;
    return PLAIT_PUSH(&p->arena, p->op_list, op);
}

static plait_status add_device(pipeline *p, plugin *owner) {
    const void *offered =
        owner->offers->extension ? owner->offers->extension(PLAIT_EXT_DEVICE) : NULL;
    if (!offered)
        return PLAIT_OK;
    if (p->is_open)
        return PLAIT_FAIL("%s brings a device, so the pipeline must name it in 'load'",
                          owner->name);
    if (!(owner->device = keep_sized(&p->arena, offered, sizeof(plait_device))))
        return PLAIT_FAILED;
    const plait_device *device = owner->device;
    if (!device->attach || !device->allocate || !device->free || !device->copy)
        return PLAIT_FAIL("%s: its device lacks attach, allocate, free or copy", owner->path);
    PLAIT_TRY(PLAIT_PUSH(&p->arena, p->devices, owner));
    owner->device->attach(owner->state, PLAIT_CPU + p->devices.count);
    return PLAIT_OK;
}

static plait_status start(pipeline *p, plugin *used, const char *where) {
    PLAIT_EACH_OP (op, used->offers)
        if (add_op(p, op) != PLAIT_OK)
            return PLAIT_FAIL_IN("%s: %s", where, used->path);
    PLAIT_TRY(options_check_keys(p, used));
    const plait_options *options = options_resolve(p, used, used->name);
    if (!options)
        return PLAIT_FAILED;
    error_set("it gave no reason");
    if (!used->offers->start)
        used->state = (void *)options;
    else if (used->offers->start(options, &used->state) == PLAIT_FAILED)
        return PLAIT_FAIL_IN("%s: %s did not start", where, used->path);
    used->started = true;
    return add_device(p, used);
}

plugin *pipeline_use(pipeline *p, const char *name, const char *where) {
    plugin *used = find_opened(p, name);
    if (used && used->refusal)
        error_set(used->refusal);
    if (used)
        return used->refusal ? NULL : used;
    const char *path = find_plugin(&p->arena, &p->folders, name);
    used = path ? PLAIT_NEW(&p->arena, plugin, 1) : NULL;
    bool opened = used && (used->path = path) &&
                  (used->name = plait_arena_string(&p->arena, name)) &&
                  (used->offers = open_plugin(&p->arena, path)) &&
                  PLAIT_PUSH(&p->arena, p->plugins, used) == PLAIT_OK;
    if (!opened) {
        plait_prefix_error("%s", where);
        return NULL;
    }
    if (start(p, used, where) == PLAIT_OK)
        return used;
    used->refusal = plait_arena_string(&p->arena, plait_last_error()) ?: "out of memory";
    return NULL;
}

plait_status plait_list_plugins(const plait_config *config, plait_plugin_visitor visit,
                                void *user) {
    SCOPED_PIPELINE(p);
    plait_config whole = config_or_default(config);
    names present = {0};
    PLAIT_TRY(pipeline_read(&p, &whole));
    PLAIT_TRY(list_files(&p.arena, &p.folders, ".so", &present));
    for (int32_t i = 0; i < present.count; i++) {
        const char *path = find_plugin(&p.arena, &p.folders, present.at[i]);
        visit(user, present.at[i], path ? path : "", path ? open_plugin(&p.arena, path) : NULL);
    }
    return PLAIT_OK;
}
