/* Joins consecutive jobs into segments. On the CPU, the task kernels of a segment share a parallel
 * region, and a barrier stands only before one that meets what those since the last barrier read or
 * write. On a device, a segment is recorded once and replayed. */
#include <plait/ext/plan.h>

#include "sdk/base/plugin.h"

/* A set that would grow past this gets a barrier instead, which keeps the pass linear. */
enum { MOST_SPANS = 64 };

typedef struct {
    int64_t most_forward, most_others;
} limits;

typedef struct {
    plait_span at[MOST_SPANS];
    int32_t count;
} span_set;

/* The merged sets of the jobs since the last barrier. */
typedef struct {
    span_set reads, writes;
    bool is_open; /* they are all tasks, and the sets are whole */
} wave;

static bool meets(const span_set *set, const plait_span *spans, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        for (int32_t j = 0; j < set->count; j++)
            if (spans[i].begin < set->at[j].end && set->at[j].begin < spans[i].end)
                return true;
    return false;
}

static bool merge(span_set *set, const plait_span *spans, int32_t count) {
    if (count > MOST_SPANS - set->count)
        return false;
    for (int32_t i = 0; i < count; i++)
        set->at[set->count++] = spans[i];
    return true;
}

static bool can_join(const wave *w, const plait_job *job) {
    return w->is_open && job->flags & PLAIT_JOB_TASKS &&
           !meets(&w->writes, job->reads, job->n_reads) &&
           !meets(&w->writes, job->writes, job->n_writes) &&
           !meets(&w->reads, job->writes, job->n_writes);
}

static bool can_follow(const plait_job *last, const plait_job *job) {
    return job->phase == last->phase && job->device == last->device &&
           !((job->flags | last->flags) & PLAIT_JOB_ASYNC);
}

static plait_status cut(const void *arg, plait_job *const *jobs, int32_t count) {
    const limits *limit = arg;
    wave w = {0};
    for (int32_t i = 0, length = 0; i < count; i++) {
        plait_job *job = jobs[i];
        int64_t most = job->phase == PLAIT_FORWARD ? limit->most_forward : limit->most_others;
        job->continues = i > 0 && length != most && can_follow(jobs[i - 1], job);
        length = job->continues ? length + 1 : 1;
        job->overlaps = job->continues && can_join(&w, job);
        if (!job->overlaps)
            w.reads.count = w.writes.count = 0;
        w.is_open = job->flags & PLAIT_JOB_TASKS && merge(&w.reads, job->reads, job->n_reads) &&
                    merge(&w.writes, job->writes, job->n_writes);
    }
    return PLAIT_OK;
}

static plait_status run(const plait_pass_call *call) {
    const plait_plan_api *plans = host->extension(PLAIT_EXT_PLAN);
    limits *limit = host->graph_allocate(call->graph, sizeof *limit);
    if (!limit)
        return PLAIT_FAILED;
    *limit = (limits){plait_option_int(call->options, "max_forward"),
                      plait_option_int(call->options, "max_backward")};
    plans->set_segmenter(call->plan, cut, limit);
    return PLAIT_OK;
}

static const plait_option options[] = {
    PLAIT_OPTION(INT, "max_forward", "0", "Most steps in a forward segment; 0 for no limit",
                 .max = INT32_MAX),
    PLAIT_OPTION(INT, "max_backward", "0", "Most steps in any other segment; 0 for no limit",
                 .max = INT32_MAX),
    {0},
};

static const plait_pass pass = {sizeof pass, .run_on_plan = run};

PLAIT_PLUGIN(.summary = "Runs consecutive steps as one job of the executor", .options = options,
             .pass = &pass)
