/* plait check */
#include <inttypes.h>
#include <string.h>

#include "cli/job.h"
#include "cli/print.h"
#include "sdk/base/graph.h"
#include "tools/file.h"
#include "tools/inspect.h"
#include "tools/settings.h"

/* The provider that takes any node. */
#define LAST_RESORT "ops"

typedef struct {
    plait_faults faults;
    const char *kernels, *load; /* the pipeline's keys */
    bool is_padded;             /* the last resort has been added to `kernels` */
    plait_status status;        /* of the event handler */
} verdict;

/* ---- Compiling a model that can be read */

static const char *read_list(plait_arena *arena, const plait_config *config, const char *key) {
    const char *list = plait_read_setting(arena, config, "pipeline", key);
    return list ? plait_replace(arena, list, ",", " ") : NULL;
}

/* A compilation stops at the first node that no provider accepts. With the last resort added it
 * goes on, and each node that comes to that, and has no expansion, is one such. */
static bool on_event(void *user, const plait_event *event) {
    verdict *v = user;
    if (!v->is_padded || event->kind != PLAIT_EVENT_KERNEL || strcmp(event->name, LAST_RESORT) != 0)
        return print_warning(NULL, event);
    const plait_op *op = host->node_op(event->node);
    if (op->expand)
        return false;
    plait_fault fault = {.size = sizeof fault,
                         .kind = PLAIT_FAULT_KERNEL,
                         .domain = op->domain ? op->domain : "",
                         .op = op->name,
                         .name = host->node_name(event->node),
                         .cause = "no provider in 'kernels' runs it: add " LAST_RESORT " there"};
    if (plait_add_fault(&v->faults, &fault) != PLAIT_OK)
        v->status = PLAIT_FAILED;
    return true;
}

static plait_status pad_kernels(verdict *v, plait_config *config) {
    plait_arena *arena = v->faults.arena;
    if (!(v->is_padded = !plait_has_word(v->kernels, LAST_RESORT)))
        return PLAIT_OK;
    return plait_add_setting(arena, config,
                             plait_format(arena, "pipeline.kernels=%s " LAST_RESORT, v->kernels));
}

/* Where the model leaves a size open any will do, since it is only a hint. */
static plait_status compile_as_declared(plait_arena *arena, plait_model *model) {
    int32_t count = plait_model_input_count(model);
    plait_tensor *tensors = PLAIT_NEW(arena, plait_tensor, count);
    const plait_tensor **inputs = PLAIT_NEW(arena, const plait_tensor *, count);
    void *unread = plait_allocate_data(arena, 0);
    if (!tensors || !inputs || !unread)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < count; i++) {
        plait_type type = *plait_model_input_type(model, i);
        if (type.kind != PLAIT_TENSOR || !type.dtype || type.rank < 0)
            return PLAIT_OK;
        for (int32_t axis = 0; axis < type.rank; axis++)
            type.dims[axis] = plait_dim_is_number(type.dims[axis]) ? type.dims[axis] : 1;
        PLAIT_TRY(plait_check_sizes(type.dtype, type.rank, type.dims));
        tensors[i] = plait_tensor_make(type.dtype, type.rank, type.dims, unread);
        inputs[i] = &tensors[i];
    }
    return plait_model_compile(model, inputs);
}

static bool stop_at_once(void *reached) {
    return *(bool *)reached = true;
}

/* Takes a run as far as its first step, by when the sizes have been worked out. */
static plait_status rehearse(plait_arena *arena, const job *work) {
    bool reached = false;
    plait_call call = {.size = sizeof call,
                       .inputs = work->inputs,
                       .outputs =
                           PLAIT_NEW(arena, plait_tensor *, plait_model_output_count(work->model)),
                       .cancelled = stop_at_once,
                       .user = &reached};
    bool fits = call.outputs && (plait_model_run(work->model, &call) == PLAIT_OK || reached);
    return fits ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status note_failure(verdict *v) {
    const char *cause = plait_arena_string(v->faults.arena, plait_last_error());
    plait_fault fault = {sizeof fault, PLAIT_FAULT_KERNEL, "", "", "", cause};
    return cause ? plait_add_fault(&v->faults, &fault) : PLAIT_FAILED;
}

static plait_status try_loaded(verdict *v, const arguments *args, job *work) {
    if (!args->inputs.count && !args->shapes.count)
        return compile_as_declared(args->arena, work->model) == PLAIT_OK ? PLAIT_OK
                                                                         : note_failure(v);
    PLAIT_TRY(job_gather_inputs(work, args));
    return rehearse(args->arena, work) == PLAIT_OK ? PLAIT_OK : note_failure(v);
}

static plait_status try_compiling(verdict *v, const arguments *args, plait_config config) {
    job work;
    config.on_event = on_event;
    config.user = v;
    PLAIT_TRY(pad_kernels(v, &config));
    plait_status status =
        job_load(&work, args, &config) == PLAIT_OK ? try_loaded(v, args, &work) : note_failure(v);
    plait_model_free(work.model);
    return v->status == PLAIT_OK ? status : PLAIT_FAIL("out of memory");
}

/* ---- The report */

static const char *const kinds[] = {
    [PLAIT_FAULT_FILE] = "file",     [PLAIT_FAULT_OPSET] = "opset",
    [PLAIT_FAULT_NODE] = "node",     [PLAIT_FAULT_OPERATOR] = "operator",
    [PLAIT_FAULT_WEIGHT] = "weight", [PLAIT_FAULT_TYPE] = "value",
    [PLAIT_FAULT_KERNEL] = "kernel"};

static plait_text remedy(const verdict *v, const plait_fault_group *group) {
    plait_text line = {""};
    if (group->plugin)
        plait_text_add(&line, "load = %s%s%s", v->load, *v->load ? " " : "", group->plugin);
    return line;
}

static void print_group(const verdict *v, const plait_fault_group *group) {
    const plait_fault *first = &group->first;
    const char *noun = *first->op ? "node" : kinds[first->kind];
    if (*first->op)
        printf("%s%s%s, ", printable(first->domain).text, *first->domain ? "." : "",
               printable(first->op).text);
    if (group->count > 1 && (*first->op || *first->name))
        printf("%" PRId64 " %ss such as '%s': ", group->count, noun, printable(first->name).text);
    else if (*first->op || *first->name)
        printf("%s '%s': ", noun, printable(first->name).text);
    print_harmlessly(stdout, first->cause);
    if (group->plugin)
        printf("; put '%s' under [pipeline]", remedy(v, group).text);
    putchar('\n');
}

static json_t *group_json(const verdict *v, const plait_fault_group *group) {
    const plait_fault *first = &group->first;
    return json_pack("{ss so so so sI so so}", "kind", kinds[first->kind], "domain",
                     plait_json_text(first->domain), "op", plait_json_text(first->op), "name",
                     plait_json_text(first->name), "count", (json_int_t)group->count, "cause",
                     plait_json_text(first->cause), "remedy",
                     group->plugin ? plait_json_text(remedy(v, group).text) : json_null());
}

static plait_status deliver(const verdict *v, const arguments *args) {
    int32_t count = v->faults.groups.count;
    if (args->json) {
        json_t *list = json_array();
        for (int32_t i = 0; i < count; i++)
            list = plait_json_append(list, group_json(v, v->faults.groups.at[i]));
        PLAIT_TRY(print_json(json_pack("{sb so}", "runs", count == 0, "faults", list)));
    } else if (count == 0) {
        printf("%s: nothing stops it from running\n", printable(args->model).text);
    }
    for (int32_t i = 0; !args->json && i < count; i++)
        print_group(v, v->faults.groups.at[i]);
    fflush(stdout);
    return count == 0 ? PLAIT_OK
                      : PLAIT_FAIL("%s will not run, for %d reason%s", args->model, count,
                                   count > 1 ? "s" : "");
}

static plait_status check(const arguments *args) {
    verdict v = {.faults = {args->arena}};
    plait_config config = config_from(args);
    if (!(v.kernels = read_list(args->arena, &config, "kernels")) ||
        !(v.load = read_list(args->arena, &config, "load")))
        return PLAIT_FAILED;
    if (!plait_ends_with(args->model, ".txt"))
        PLAIT_TRY(plait_check_file(&v.faults, args->model, &config));
    if (v.faults.groups.count == 0)
        PLAIT_TRY(try_compiling(&v, args, config));
    return deliver(&v, args);
}

const command check_command = {
    .name = "check",
    .summary = "List all that would stop a model from running",
    .examples = "  plait check model.onnx\n"
                "  plait check model.onnx --shape x=1x3x224x224 --pipeline mine.ini --json",
    .run = check,
    .loads_itself = true,
};
