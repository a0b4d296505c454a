/* What the files of the extension plait._core share. It keeps to Python's stable ABI and knows
 * nothing of NumPy: arrays come and go through the buffer protocol. */
#ifndef PLAIT_PYTHON_CORE_H
#define PLAIT_PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include <plait/plait.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdk/base/arena.h"
#include "sdk/base/tensor.h"

/* ---- module.c */

/* Names in a model need not be UTF-8. */
PyObject *python_text(const char *text);
/* Raises this thread's last failure as plait.Error, unless an exception is set. Returns NULL. */
PyObject *raise_failure(void);
/* Frees an object whose type was made from a spec. */
void free_instance(PyObject *self);

/* ---- buffers.c */

/* A call's inputs, read where they lie. Zero holds none. */
typedef struct borrowed_inputs {
    plait_arena arena;
    const plait_tensor **tensors;
    Py_buffer *buffers;
    int32_t count;
} borrowed_inputs;

/* `values` is a list in the model's order. Fails with an exception set. */
bool borrow_inputs(borrowed_inputs *inputs, plait_model *model, PyObject *values);
void return_inputs(borrowed_inputs *inputs);

bool make_memory_type(void);
/* (shape, dtype, memory), where memory is a buffer that has taken over the tensor's data. */
PyObject *adopt_output(plait_tensor *tensor);

/* ---- events.c */

/* Warnings may come from any thread, so they wait here for one that holds the GIL. */
typedef _Atomic(struct pending_warning *) warning_queue;

/* A plait_config.on_event whose `user` is a warning_queue. */
bool queue_warning(void *queue, const plait_event *event);
/* Returns `result`; or, if the user's filters turn a warning into an exception, NULL. */
PyObject *after_warnings(warning_queue *queue, PyObject *result);

/* A stretch without the GIL, during which Python's signal handlers still get to run. */
typedef struct released_gil {
    PyThreadState *state;
    pthread_t caller;
    double next_look;
    _Atomic bool interrupted;
} released_gil;

released_gil release_gil(void);
/* A plait_call.cancelled whose `user` is a released_gil. True leaves an exception set. */
bool was_interrupted(void *released);

/* ---- model.c */

extern PyType_Spec model_spec;

#endif
