/* What happens while the GIL is released: warnings, Ctrl-C and RunOptions.terminate. */
#include "python/core.h"

#include <stdatomic.h>

#include "tools/timing.h"

/* ---- Warnings */

typedef struct pending_warning {
    struct pending_warning *earlier;
    char message[];
} pending_warning;

bool queue_warning(void *queue, const plait_event *event) {
    if (event->kind != PLAIT_EVENT_WARNING)
        return true;
    size_t bytes = strlen(event->name) + 1;
    pending_warning *warning = malloc(sizeof *warning + bytes);
    if (!warning)
        return true;
    memcpy(warning->message, event->name, bytes);
    warning->earlier = NULL;
    while (!atomic_compare_exchange_weak(&((warning_queue *)queue)->latest, &warning->earlier,
                                         warning)) {
    }
    return true;
}

PyObject *after_warnings(warning_queue *queue, PyObject *result) {
    enum { USERS_FRAME = 2 };
    for (pending_warning *warning = atomic_exchange(&queue->latest, NULL); warning;) {
        if (result && !queue->is_muted &&
            PyErr_WarnFormat(PyExc_RuntimeWarning, USERS_FRAME, "%s", warning->message))
            Py_CLEAR(result);
        pending_warning *earlier = warning->earlier;
        free(warning);
        warning = earlier;
    }
    return result;
}

/* ---- Signals */

/* Taking the GIL from a busy thread can cost 5 ms, so it is not done often. */
#define SECONDS_BETWEEN_LOOKS 0.1

released_gil release_gil(void) {
    return (released_gil){.next_look = plait_coarse_seconds() + SECONDS_BETWEEN_LOOKS,
                          .caller = pthread_self(),
                          .state = PyEval_SaveThread()};
}

/* A kernel's workers may ask too. They only hear the answer that the calling thread got. */
bool was_interrupted(void *released) {
    released_gil *gil = released;
    if (gil->stop && *gil->stop)
        gil->interrupted = true;
    if (gil->interrupted || !pthread_equal(pthread_self(), gil->caller))
        return gil->interrupted;
    double now = plait_coarse_seconds();
    if (now < gil->next_look)
        return false;
    gil->next_look = now + SECONDS_BETWEEN_LOOKS;
    /* Python runs signal handlers only on the process's first thread. */
    if (gettid() == getpid()) {
        PyEval_RestoreThread(gil->state);
        gil->interrupted = PyErr_CheckSignals() < 0;
        PyEval_SaveThread();
    }
    return gil->interrupted;
}
