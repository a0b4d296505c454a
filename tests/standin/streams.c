/* The stand-in's streams and graphs, which are both lists of work. A stream's work is done as late
 * as it may be: when that very stream is waited for. */
#include <stdlib.h>
#include <string.h>

#include "tests/standin/internal.h"

typedef struct work {
    struct work *next;
    standin_work run;
    size_t bytes;
    _Alignas(16) char arguments[];
} work;

typedef struct {
    work *first, *last;
} work_list;

struct CUgraph_st {
    work_list list;
    bool is_spoilt;
};

struct CUgraphExec_st {
    work_list list;
};

struct CUstream_st {
    CUstream next;
    work_list list;
    CUgraph capture;
};

static struct CUstream_st null_stream; /* and, after it, all others */
static _Thread_local CUstream capturing;

/* ---- Lists */

static CUresult append(work_list *list, standin_work run, const void *arguments, size_t bytes) {
    work *w = malloc(sizeof *w + bytes);
    if (!w)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *w = (work){NULL, run, bytes};
    memcpy(w->arguments, arguments, bytes);
    *(list->last ? &list->last->next : &list->first) = w;
    list->last = w;
    return CUDA_SUCCESS;
}

static CUresult append_all(work_list *list, work_list more) {
    for (const work *w = more.first; w; w = w->next)
        STANDIN_TRY(append(list, w->run, w->arguments, w->bytes));
    return CUDA_SUCCESS;
}

static void clear(work_list *list) {
    for (work *w = list->first, *next; w; w = next) {
        next = w->next;
        free(w);
    }
    *list = (work_list){0};
}

static CUresult run_all(work_list *list) {
    for (const work *w = list->first; w && !standin_failure; w = w->next)
        standin_failure = w->run(w->arguments);
    clear(list);
    return standin_failure;
}

/* ---- Streams */

static CUresult resolve(CUstream *stream) {
    CUstream known = &null_stream;
    while (known && *stream && known != *stream)
        known = known->next;
    if (!known)
        return standin_refuse(CUDA_ERROR_INVALID_HANDLE, "there is no stream %p", *stream);
    *stream = known;
    return CUDA_SUCCESS;
}

bool standin_is_idle(void) {
    return getenv("STANDIN_IDLE");
}

CUresult standin_enqueue(CUstream stream, standin_work run, const void *arguments, size_t bytes) {
    STANDIN_TRY(resolve(&stream));
    if (capturing && capturing != stream)
        return standin_forbid_in_capture("work on another stream");
    if (stream->capture && stream->capture->is_spoilt)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (standin_is_idle())
        return CUDA_SUCCESS;
    return append(stream->capture ? &stream->capture->list : &stream->list, run, arguments, bytes);
}

CUresult standin_drain(void) {
    STANDIN_LOCKED;
    for (CUstream stream = &null_stream; stream; stream = stream->next)
        run_all(&stream->list);
    return standin_failure;
}

CUresult cuStreamCreate(CUstream *stream, unsigned int flags) {
    STANDIN_CALL;
    if (flags != CU_STREAM_NON_BLOCKING)
        return standin_refuse(CUDA_ERROR_NOT_SUPPORTED, "only non-blocking streams are imitated");
    if (!(*stream = calloc(1, sizeof **stream)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*stream)->next = null_stream.next;
    null_stream.next = *stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
    STANDIN_CALL;
    STANDIN_TRY(resolve(&stream));
    if (stream == &null_stream || stream->capture)
        return standin_refuse(CUDA_ERROR_INVALID_HANDLE, "that stream cannot be destroyed now");
    run_all(&stream->list);
    CUstream before = &null_stream;
    while (before->next != stream)
        before = before->next;
    before->next = stream->next;
    free(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    STANDIN_CALL;
    STANDIN_TRY(resolve(&stream));
    STANDIN_TRY(standin_forbid_in_capture(__func__));
    return run_all(&stream->list);
}

/* ---- Graphs */

CUresult standin_forbid_in_capture(const char *function) {
    if (!capturing)
        return CUDA_SUCCESS;
    capturing->capture->is_spoilt = true;
    return standin_refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "%s during capture", function);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    STANDIN_CALL;
    STANDIN_TRY(resolve(&stream));
    if (stream == &null_stream || mode != CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
        return standin_refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "no capture of that kind");
    if (capturing || stream->capture)
        return standin_refuse(CUDA_ERROR_ILLEGAL_STATE, "a capture is under way");
    if (!(stream->capture = calloc(1, sizeof *stream->capture)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    capturing = stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    STANDIN_CALL;
    *graph = NULL;
    if (!stream || stream != capturing)
        return standin_refuse(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "no such capture here");
    CUgraph captured = stream->capture;
    stream->capture = NULL;
    capturing = NULL;
    if (captured->is_spoilt) {
        cuGraphDestroy(captured);
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    *graph = captured;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    STANDIN_CALL;
    clear(&graph->list);
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
    STANDIN_CALL;
    if (!graph || flags)
        return CUDA_ERROR_INVALID_VALUE;
    *executable = calloc(1, sizeof **executable);
    return *executable ? append_all(&(*executable)->list, graph->list) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    STANDIN_CALL;
    STANDIN_TRY(resolve(&stream));
    STANDIN_TRY(standin_forbid_in_capture(__func__));
    return append_all(&stream->list, executable->list);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    STANDIN_CALL;
    if (!executable)
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "a NULL graph is destroyed");
    clear(&executable->list);
    free(executable);
    return CUDA_SUCCESS;
}
