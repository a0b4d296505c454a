#include "tools/lab/side.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "sdk/base/deep.h"
#include "sdk/base/graph.h"
#include "sdk/cache/disk.h"
#include "tools/lab/facts.h"
#include "tools/open.h"
#include "tools/profile.h"
#include "tools/timing.h"

#define WARM_UP_SECONDS 1e-3
#define TURN_SECONDS 2e-3
#define COLD_DOES_NOT_MATTER 0.1 /* in a run that takes this many seconds */
#define PROFILE_SECONDS 0.3

enum { MOST_RUNS_IN_TURN = 256 };

typedef struct {
    enum { TAKE_TURN, SEND_FACTS, SEND_PROFILE } kind;
    plait_peak peak;
} request;

typedef struct {
    double compile_seconds, run_seconds, tolerance;
    bool has_gradients;
} greeting;

/* ---- In the side's process */

typedef struct {
    const plait_side *side;
    const plait_workload *work;
    int socket;
    plait_pass_log passes;
    plait_model *model;
    const plait_tensor *const *inputs;
    plait_results results;
    double run_seconds;
} server;

static bool on_event(void *user, const plait_event *event) {
    server *s = user;
    const plait_config *config = &s->side->config;
    bool is_first_start = !s->side->facts;
    plait_log_pass(&s->passes, event);
    if (!config->on_event || (event->kind == PLAIT_EVENT_WARNING && !is_first_start))
        return true;
    return config->on_event(config->user, event);
}

static plait_status time_run(server *s, double *seconds) {
    return plait_time_run(s->model, s->inputs, &s->results, seconds);
}

static plait_status load(server *s, greeting *hello) {
    const char *cache =
        s->side->cache ? plait_disk_folder(&s->results.arena, s->side->cache) : NULL;
    if (cache)
        setenv("XDG_CACHE_HOME", cache, 1);
    plait_config config = s->side->config;
    config.on_event = on_event;
    config.user = s;
    double start = plait_seconds();
    if (!(s->model = plait_open_model(s->work->model, &config)))
        return PLAIT_FAILED;
    double load_seconds = plait_seconds() - start;
    double first_seconds;
    PLAIT_TRY(s->work->gather(s->work->arg, s->model, &s->inputs));
    PLAIT_TRY(time_run(s, &first_seconds));
    plait_model_settle(s->model);
    PLAIT_TRY(time_run(s, &s->run_seconds));
    hello->compile_seconds = load_seconds + fmax(first_seconds - s->run_seconds, 0);
    hello->run_seconds = s->run_seconds;
    hello->tolerance = plait_default_tolerance(plait_model_graph(s->model));
    hello->has_gradients = plait_graph_trains(plait_model_graph(s->model));
    return PLAIT_OK;
}

static plait_status reply(const server *s, const void *bytes, size_t length) {
    bool sent =
        plait_send(s->socket, &length, sizeof length) && plait_send(s->socket, bytes, length);
    return sent ? PLAIT_OK : PLAIT_FAIL("its parent has gone");
}

static plait_status reply_json(const server *s, json_t *document) {
    char *text = json_dumps(document, JSON_COMPACT);
    json_decref(document);
    plait_status status = text ? reply(s, text, strlen(text) + 1) : PLAIT_FAIL("out of memory");
    free(text);
    return status;
}

static plait_status take_turn(server *s) {
    double times[MOST_RUNS_IN_TURN];
    double end = plait_seconds() + WARM_UP_SECONDS;
    while (s->run_seconds < COLD_DOES_NOT_MATTER && plait_seconds() < end)
        PLAIT_TRY(time_run(s, times));
    int32_t count = 0;
    end = plait_seconds() + TURN_SECONDS;
    while (count == 0 || (count < MOST_RUNS_IN_TURN && plait_seconds() < end))
        PLAIT_TRY(time_run(s, &times[count++]));
    return reply(s, &(double){plait_quantile(times, count, 0.5)}, sizeof(double));
}

static plait_status send_facts(server *s) {
    const plait_named_tensors *outputs = &s->results.outputs;
    PLAIT_TRY(reply(s, &outputs->count, sizeof outputs->count));
    for (const plait_named_tensor *out = outputs->at; out < outputs->at + outputs->count; out++) {
        PLAIT_TRY(reply(s, out->name, strlen(out->name) + 1));
        PLAIT_TRY(reply(s, &out->tensor, sizeof out->tensor));
        bool is_deep = plait_is_pointer(out->tensor.dtype);
        PLAIT_TRY(
            reply(s, out->tensor.data,
                  is_deep ? plait_deep_bytes(&out->tensor) : plait_tensor_bytes(&out->tensor)));
    }
    plait_report *report = plait_model_report(s->model, s->inputs);
    if (!report)
        return PLAIT_FAILED;
    json_t *facts = plait_compilation_json(s->model, &s->passes, report);
    plait_free(report);
    return reply_json(s, facts);
}

static plait_status send_profile(server *s, plait_peak peak) {
    plait_profile profile = {0};
    plait_status status = plait_profile_measure(&profile, s->model, s->inputs, PROFILE_SECONDS);
    if (status == PLAIT_OK)
        status = reply_json(s, plait_profile_json(&profile, peak));
    plait_profile_free(&profile);
    return status;
}

/* The process ends with it, so nothing is freed. */
static plait_status serve(void *arg, int socket) {
    server *s = arg;
    greeting hello = {0};
    s->socket = socket;
    PLAIT_TRY(load(s, &hello));
    PLAIT_TRY(reply(s, &hello, sizeof hello));
    for (request asked; plait_receive(socket, &asked, sizeof asked, INFINITY);)
        PLAIT_TRY(asked.kind == TAKE_TURN    ? take_turn(s)
                  : asked.kind == SEND_FACTS ? send_facts(s)
                                             : send_profile(s, asked.peak));
    return PLAIT_OK;
}

/* ---- In the caller's */

/* The next reply, in the arena, or NULL. */
static void *receive(plait_side *side, plait_arena *arena, double patience) {
    size_t length;
    if (plait_receive(side->child.socket, &length, sizeof length, patience)) {
        void *bytes = plait_allocate_data(arena, length);
        if (!bytes || plait_receive(side->child.socket, bytes, length, patience))
            return bytes;
    }
    plait_child_finish(&side->child, 0);
    plait_prefix_error("%s", side->name);
    return NULL;
}

static plait_status receive_facts(plait_side *side, double patience) {
    PLAIT_SCOPED_ARENA(arena);
    const char *text = receive(side, &arena, patience);
    if (!text)
        return PLAIT_FAILED;
    side->facts =
        plait_json_merge(side->facts ? side->facts : json_object(), json_loads(text, 0, NULL));
    return side->facts ? PLAIT_OK : PLAIT_FAIL("out of memory");
}

/* An output is one block with all that it points to. This mends the pointers of one that
 * has moved. */
static void relocate(plait_tensor *tensor, const void *from, char *to) {
#define MOVED(pointer) ((void *)(to + ((uintptr_t)(pointer) - (uintptr_t)from)))
    void **elements = tensor->data = MOVED(tensor->data);
    for (int64_t i = 0; plait_is_pointer(tensor->dtype) && i < plait_tensor_count(tensor); i++)
        elements[i] = MOVED(elements[i]);
    if (tensor->dtype != PLAIT_LIST)
        return;
    plait_list *list = elements[0];
    plait_tensor **items = MOVED(list->items);
    list->items = (const plait_tensor *const *)items;
    for (int64_t i = 0; i < list->count; i++)
        relocate(items[i] = MOVED(items[i]), from, to);
#undef MOVED
}

static plait_status receive_outputs(plait_side *side, double patience) {
    const int32_t *count = receive(side, &side->arena, patience);
    for (int32_t i = 0; count && i < *count; i++) {
        const char *name = receive(side, &side->arena, patience);
        plait_tensor *tensor = name ? receive(side, &side->arena, patience) : NULL;
        char *block = tensor ? receive(side, &side->arena, patience) : NULL;
        if (!block)
            return PLAIT_FAILED;
        relocate(tensor, tensor->data, block);
        PLAIT_TRY(PLAIT_PUSH(&side->arena, side->outputs, (plait_named_tensor){name, *tensor}));
    }
    return count ? PLAIT_OK : PLAIT_FAILED;
}

/* If the process has gone, waiting for its reply will tell why. */
static void ask(const plait_side *side, request asked) {
    kill(side->child.pid, SIGCONT);
    plait_send(side->child.socket, &asked, sizeof asked);
}

plait_status plait_side_start(plait_side *side, const plait_workload *work, double patience) {
    PLAIT_SCOPED_ARENA(arena);
    server *s = PLAIT_NEW(&arena, server, 1);
    if (!s)
        return PLAIT_FAILED;
    s->side = side;
    s->work = work;
    PLAIT_TRY(plait_child_start(&side->child, serve, s));
    const greeting *hello = receive(side, &arena, patience);
    if (!hello)
        return PLAIT_FAILED;
    side->compile_seconds =
        fmin(hello->compile_seconds, side->facts ? side->compile_seconds : INFINITY);
    side->run_seconds = hello->run_seconds;
    side->tolerance = hello->tolerance;
    side->has_gradients = hello->has_gradients;
    if (!side->facts) {
        ask(side, (request){SEND_FACTS});
        PLAIT_TRY(receive_outputs(side, patience));
        PLAIT_TRY(receive_facts(side, patience));
    }
    kill(side->child.pid, SIGSTOP);
    return PLAIT_OK;
}

plait_status plait_side_take_turn(plait_side *side, double patience, double *seconds) {
    PLAIT_SCOPED_ARENA(arena);
    ask(side, (request){TAKE_TURN});
    const double *taken = receive(side, &arena, patience);
    if (!taken)
        return PLAIT_FAILED;
    *seconds = *taken;
    kill(side->child.pid, SIGSTOP);
    return PLAIT_OK;
}

plait_status plait_side_profile(plait_side *side, const plait_workload *work, plait_peak peak) {
    PLAIT_TRY(plait_side_start(side, work, INFINITY));
    ask(side, (request){SEND_PROFILE, peak});
    plait_status status = receive_facts(side, INFINITY);
    plait_side_stop(side);
    return status;
}

/* Ending a process sets an error, which must not hide the one that it is ended for. */
void plait_side_stop(plait_side *side) {
    char *error = strdup(host->last_error());
    plait_child_finish(&side->child, 0);
    if (error)
        host->fail(error);
    free(error);
}

void plait_side_free(plait_side *side) {
    plait_side_stop(side);
    json_decref(side->facts);
    plait_arena_free(&side->arena);
}
