/* Hashing weights where they lie, which is how plait.torch learns that one has changed. */
#include "python/core.h"

#include "sdk/base/map.h"

typedef struct {
    const void *bytes;
    size_t length;
} span;

static void hash_each(const char *spans, size_t count, char *prints, int threads) {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (size_t i = 0; i < count; i++) {
        span one;
        memcpy(&one, spans + i * sizeof one, sizeof one);
        uint64_t print = plait_hash(one.bytes, one.length, 0);
        memcpy(prints + i * sizeof print, &print, sizeof print);
    }
}

PyObject *take_fingerprints(PyObject *module, PyObject *args) {
    const char *spans;
    Py_ssize_t bytes;
    int threads;
    if (!PyArg_ParseTuple(args, "y#i", &spans, &bytes, &threads))
        return NULL;
    size_t count = (size_t)bytes / sizeof(span);
    PyObject *result = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(uint64_t)));
    if (!result)
        return NULL;
    char *prints = PyBytes_AsString(result);

    PyThreadState *state = PyEval_SaveThread();
    hash_each(spans, count, prints, threads);
    PyEval_RestoreThread(state);

    return result;
}
