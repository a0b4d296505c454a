/* What the files of the extension plait._core share. It keeps to Python's stable ABI and leaves
 * NumPy to plait/_arrays.py: arrays come and go through the buffer protocol. */
#ifndef PLAIT_PYTHON_CORE_H
#define PLAIT_PYTHON_CORE_H

#include "python/stable_abi.h" /* first, as Python asks */

#include <plait/train.h>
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
/* Appends an item whose reference it takes over. On failure the list is dropped. */
void append(PyObject **list, PyObject *item);
PyObject *tuple_of(const int64_t *numbers, int32_t count);
/* A list that ends with NULL, of texts that belong to the tuple of bytes. */
const char **texts_of(plait_arena *arena, PyObject *tuple);
/* Calls a function of plait/_arrays.py. It takes over the tuple of arguments, which may be NULL. */
PyObject *call_arrays(const char *function, PyObject *arguments);

/* The dtype of a tensor, or of the tensors in a sequence or an optional. */
static inline plait_dtype element_dtype(const plait_type *type) {
    return type->dtype == PLAIT_LIST ? type->item_dtype : type->dtype;
}

/* ---- inputs.c. Each fails with an exception set. */

/* A call's inputs, read where they lie. Zero holds none. */
typedef struct borrowed_inputs {
    plait_arena arena;
    const plait_tensor **tensors;
    struct held_buffer *held;
} borrowed_inputs;

/* `values` is a list in the model's order. */
bool borrow_inputs(borrowed_inputs *inputs, plait_model *model, PyObject *values);
/* One more array, such as a target. Python's own numbers take the `declared` dtype, unless that is
 * 0. */
const plait_tensor *borrow_tensor(borrowed_inputs *inputs, PyObject *value, const char *name,
                                  plait_dtype declared);
/* Memory for an output to be written in. It must be apart from all that is already borrowed. */
bool borrow_output(borrowed_inputs *inputs, PyObject *value, const char *name,
                   plait_tensor *tensor);
void return_inputs(borrowed_inputs *inputs);

#define BORROWED_INPUTS(name) __attribute__((cleanup(return_inputs))) borrowed_inputs name = {0}

/* ---- outputs.c */

bool make_memory_type(void);
/* An array, a list or None, by the `kind` of its type. It takes over the tensor's data. */
PyObject *adopt_output(plait_tensor *tensor, int32_t kind);

/* ---- dlpack.c */

extern PyMethodDef dlpack_functions[];

/* ---- events.c */

/* Warnings may come from any thread, so they wait here for one that holds the GIL. */
typedef struct warning_queue {
    _Atomic(struct pending_warning *) latest;
    bool is_muted;
} warning_queue;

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
    const _Atomic char *stop; /* optional: a byte that another thread sets to end the run */
} released_gil;

released_gil release_gil(void);
/* A plait_call.cancelled whose `user` is a released_gil. A signal leaves an exception set. */
bool was_interrupted(void *released);

/* ---- model.c */

typedef struct model_object {
    PyObject base;
    plait_model *model;
    plait_trainer *trainer; /* that holds the model, or NULL */
    warning_queue warnings;
    uint64_t seed;                 /* of the last run, or 0 if the host numbers the runs */
    unsigned long stepping_thread; /* the one that is in a trainer's step, or 0 */
} model_object;

/* Raises for a signal handler within a step, which would wait for that step for ever. */
bool is_reentered(const model_object *self);

extern PyType_Spec model_spec;

/* From (path, content, pipeline, threads, settings), where one of path and content is None. A model
 * that trains has one more argument, for read_training. */
PyObject *load_model(PyTypeObject *type, PyObject *args, bool trains);

/* (name, kind, dtype, shape). With no model, sizes have no names. */
PyObject *describe_value(plait_model *model, const char *name, const plait_type *type);

/* ---- file.c */

/* (the fields of ModelMetadata, the metadata's keys and values in turn, overridable values,
 * ((value, axis), label) for each size that has a name) */
PyObject *describe_file(model_object *self, PyObject *unused);
PyObject *file_content(model_object *self, PyObject *unused);
PyObject *file_paths(model_object *self, PyObject *unused);
/* Writes that content to a path, whole or not at all. An error does not name the path. */
PyObject *copy_file(model_object *self, PyObject *bytes);

/* ---- graph.c */

/* A Model from (text, pipeline, threads, weights). It borrows the weights' memory for life. */
PyObject *parse_model(PyObject *module, PyObject *args);

/* ---- fingerprints.c */

/* From (spans, threads), where the spans are pairs of an address and a length packed as bytes, to a
 * 64-bit hash of each, packed likewise. */
PyObject *take_fingerprints(PyObject *module, PyObject *args);

/* ---- trainer.c */

extern PyType_Spec trainer_spec;

bool read_training(plait_arena *arena, PyObject *tuple, plait_training *how);

#endif
