/* plait._core.Model: a plait_model, with inputs and outputs by position. Names and defaults
 * are the business of plait/_session.py. */
#include "python/core.h"

#include "tools/plan.h"

/* ---- Loading */

static void open_model(model_object *self, const plait_source *source, const plait_config *config,
                       const plait_training *how) {
    if (!how) {
        self->model = source->path ? plait_model_load(source->path, config)
                                   : plait_model_load_bytes(source->bytes, source->length, config);
        return;
    }
    self->trainer = source->path
                        ? plait_trainer_load(source->path, config, how)
                        : plait_trainer_load_bytes(source->bytes, source->length, config, how);
    self->model = self->trainer ? plait_trainer_model(self->trainer) : NULL;
}

PyObject *load_model(PyTypeObject *type, PyObject *args, bool trains) {
    PLAIT_SCOPED_ARENA(arena);
    plait_config config = {.size = sizeof config, .on_event = queue_warning};
    plait_training how;
    const char *path;
    const char *content;
    Py_ssize_t length;
    PyObject *settings, *training;
    if (!PyArg_ParseTuple(args, trains ? "z#z#z#iO!O!" : "z#z#z#iO!", &path, &(Py_ssize_t){0},
                          &content, &length, &config.pipeline, &(Py_ssize_t){0}, &config.threads,
                          &PyTuple_Type, &settings, &PyTuple_Type, &training))
        return NULL;
    config.settings = texts_of(&arena, settings);
    bool is_read = config.settings && (!trains || read_training(&arena, training, &how));
    model_object *self = is_read ? (model_object *)PyType_GenericAlloc(type, 0) : NULL;
    if (!self)
        return raise_failure();
    config.user = &self->warnings;

    PyThreadState *state = PyEval_SaveThread();
    open_model(self, &(plait_source){.path = path, .bytes = content, .length = length}, &config,
               trains ? &how : NULL);
    PyEval_RestoreThread(state);

    if (self->model)
        return (PyObject *)self;
    raise_failure();
    Py_DECREF(self);
    return NULL;
}

static PyObject *load(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    return load_model(type, args, false);
}

static void unload(PyObject *object) {
    model_object *self = (model_object *)object;
    if (self->trainer)
        plait_trainer_free(self->trainer);
    else
        plait_model_free(self->model);
    after_warnings(&self->warnings, NULL);
    free_instance(object);
}

static PyObject *warn(model_object *self, PyObject *unused) {
    return after_warnings(&self->warnings, Py_NewRef(Py_None));
}

/* (seed, is_muted) */
static PyObject *set_up(model_object *self, PyObject *args) {
    unsigned long long seed;
    int is_muted;
    if (!PyArg_ParseTuple(args, "Kp", &seed, &is_muted))
        return NULL;
    self->seed = seed;
    self->warnings.is_muted = is_muted;
    Py_RETURN_NONE;
}

static plait_status leave_empty(void *arg, plait_graph *graph) {
    return PLAIT_OK;
}

/* Raises unless the named pipeline's plugins all start. */
static PyObject *try_pipeline(PyObject *unused, PyObject *name) {
    plait_config config = {.size = sizeof config, .threads = 1, .compile_later = true};
    if (!PyArg_Parse(name, "s", &config.pipeline))
        return NULL;
    plait_model *model = plait_model_build(leave_empty, NULL, &config);
    if (!model)
        return raise_failure();
    plait_model_free(model);
    Py_RETURN_NONE;
}

/* ---- Looking at it */

static PyObject *describe_size(plait_model *model, plait_dim dim) {
    if (plait_dim_is_number(dim))
        return PyLong_FromLongLong(dim);
    const char *name = model ? plait_model_dim_name(model, dim) : NULL;
    return name ? python_text(name) : Py_NewRef(Py_None);
}

PyObject *describe_value(plait_model *model, const char *name, const plait_type *type) {
    PyObject *shape = PyList_New(0);
    for (int32_t axis = 0; shape && axis < type->rank; axis++)
        append(&shape, describe_size(model, type->dims[axis]));
    return Py_BuildValue("NisN", python_text(name), type->kind,
                         plait_dtype_name(element_dtype(type)), shape);
}

static PyObject *describe_inputs(model_object *self, PyObject *unused) {
    plait_model *model = self->model;
    PyObject *list = PyList_New(0);
    for (int32_t i = 0; list && i < plait_model_input_count(model); i++)
        append(&list, describe_value(model, plait_model_input_name(model, i),
                                     plait_model_input_type(model, i)));
    return list;
}

static PyObject *describe_outputs(model_object *self, PyObject *unused) {
    plait_model *model = self->model;
    PyObject *list = PyList_New(0);
    for (int32_t i = 0; list && i < plait_model_output_count(model); i++)
        append(&list, describe_value(model, plait_model_output_name(model, i),
                                     plait_model_output_type(model, i)));
    return list;
}

static PyObject *count_threads(model_object *self, PyObject *unused) {
    return PyLong_FromLong(plait_model_threads(self->model));
}

static PyObject *is_on_gpu(model_object *self, PyObject *unused) {
    return PyBool_FromLong(plait_model_device(self->model, "cuda") != PLAIT_DEVICE_UNKNOWN);
}

static PyObject *read_counters(model_object *self, PyObject *unused) {
    plait_counters counters = {.size = sizeof counters};
    plait_model_counters(self->model, &counters);
    return Py_BuildValue("{sLsLsLsLsL}", "passes_run", (long long)counters.passes_run,
                         "kernels_compiled", (long long)counters.kernels_compiled,
                         "kernels_prepared", (long long)counters.kernels_prepared, "weights_packed",
                         (long long)counters.weights_packed, "stages_placed",
                         (long long)counters.stages_placed);
}

/* ---- Running */

bool is_reentered(const model_object *self) {
    if (self->stepping_thread != PyThread_get_thread_ident())
        return false;
    plait_set_error("the trainer is busy: let a signal handler only set a flag");
    raise_failure();
    return true;
}

/* The caller's buffer for an output, or NULL. `buffers` is None, or a list with one or None for
 * each. */
static PyObject *buffer_for(PyObject *buffers, int32_t index) {
    PyObject *buffer = buffers == Py_None ? Py_None : PyList_GetItem(buffers, index);
    return buffer == Py_None ? NULL : buffer;
}

/* A tensor for each output whose byte in `wanted` is set: the caller's buffer, or else a blank. */
static plait_tensor **prepare_outputs(borrowed_inputs *inputs, plait_model *model,
                                      const char *wanted, PyObject *buffers) {
    int32_t count = plait_model_output_count(model);
    plait_tensor *tensors = PLAIT_NEW(&inputs->arena, plait_tensor, count);
    plait_tensor **outputs = PLAIT_NEW(&inputs->arena, plait_tensor *, count);
    if (!tensors || !outputs)
        return NULL;
    for (int32_t i = 0; i < count; i++) {
        tensors[i].size = sizeof *tensors;
        outputs[i] = wanted[i] ? &tensors[i] : NULL;
        PyObject *buffer = buffer_for(buffers, i);
        if (buffer &&
            !borrow_output(inputs, buffer, plait_model_output_name(model, i), &tensors[i]))
            return NULL;
    }
    return outputs;
}

static PyObject *adopt_outputs(plait_model *model, plait_tensor *const *outputs,
                               PyObject *buffers) {
    PyObject *list = PyErr_Occurred() ? NULL : PyList_New(0);
    for (int32_t i = 0; i < plait_model_output_count(model); i++) {
        PyObject *buffer = buffer_for(buffers, i);
        bool is_ours = outputs[i] && !buffer;
        if (list)
            append(&list, is_ours
                              ? adopt_output(outputs[i], plait_model_output_type(model, i)->kind)
                              : Py_NewRef(buffer ? buffer : Py_None));
        if (is_ours)
            plait_free(outputs[i]->data);
    }
    return list;
}

/* (inputs, wanted[, buffers[, stop]]). `stop` is a bytearray, whose first byte ends the run. */
static PyObject *run(model_object *self, PyObject *args) {
    BORROWED_INPUTS(inputs);
    PyObject *values, *buffers = Py_None, *stop = NULL;
    const char *wanted;
    Py_ssize_t count;
    if (is_reentered(self) ||
        !PyArg_ParseTuple(args, "Oy#|OY", &values, &wanted, &count, &buffers, &stop) ||
        !borrow_inputs(&inputs, self->model, values))
        return NULL;
    if (count != plait_model_output_count(self->model) ||
        (buffers != Py_None && PyList_Size(buffers) != count))
        return PyErr_Format(PyExc_ValueError, "wanted and buffers need one item for each output");
    plait_tensor **outputs = prepare_outputs(&inputs, self->model, wanted, buffers);
    if (!outputs)
        return raise_failure();

    released_gil gil;
    const char *stop_byte = stop ? PyByteArray_AsString(stop) : NULL;
    plait_call call = {.size = sizeof call,
                       .inputs = inputs.tensors,
                       .outputs = outputs,
                       .cancelled = was_interrupted,
                       .user = &gil,
                       .seed = self->seed ? ++self->seed : 0};
    gil = release_gil();
    gil.stop = (const _Atomic char *)stop_byte;
    plait_status status = plait_model_run(self->model, &call);
    PyEval_RestoreThread(gil.state);

    if (status != PLAIT_OK)
        return raise_failure();
    return after_warnings(&self->warnings, adopt_outputs(self->model, outputs, buffers));
}

static PyObject *plan_as_json(model_object *self, PyObject *values) {
    BORROWED_INPUTS(inputs);
    if (is_reentered(self) || !borrow_inputs(&inputs, self->model, values))
        return NULL;
    plait_tensor **unwanted =
        PLAIT_NEW(&inputs.arena, plait_tensor *, plait_model_output_count(self->model));
    if (!unwanted)
        return raise_failure();

    plait_report *report = NULL;
    released_gil gil = release_gil();
    plait_model_run(self->model, &(plait_call){sizeof(plait_call), inputs.tensors, unwanted,
                                               was_interrupted, &gil, .report = &report});
    PyEval_RestoreThread(gil.state);

    if (!report)
        return raise_failure();
    json_t *plan = plait_plan_json(report);
    char *text = json_dumps(plan, JSON_COMPACT);
    PyObject *result = text ? python_text(text) : PyErr_NoMemory();
    free(text);
    json_decref(plan);
    plait_free(report);
    return after_warnings(&self->warnings, result);
}

static PyMethodDef methods[] = {
    {"warn", (PyCFunction)warn, METH_NOARGS},
    {"set_up", (PyCFunction)set_up, METH_VARARGS},
    {"try_pipeline", try_pipeline, METH_O | METH_STATIC},
    {"is_on_gpu", (PyCFunction)is_on_gpu, METH_NOARGS},
    {"inputs", (PyCFunction)describe_inputs, METH_NOARGS},
    {"outputs", (PyCFunction)describe_outputs, METH_NOARGS},
    {"describe", (PyCFunction)describe_file, METH_NOARGS},
    {"content", (PyCFunction)file_content, METH_NOARGS},
    {"paths", (PyCFunction)file_paths, METH_NOARGS},
    {"copy_to", (PyCFunction)copy_file, METH_O},
    {"threads", (PyCFunction)count_threads, METH_NOARGS},
    {"counters", (PyCFunction)read_counters, METH_NOARGS},
    {"run", (PyCFunction)run, METH_VARARGS},
    {"plan", (PyCFunction)plan_as_json, METH_O},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, load}, {Py_tp_dealloc, unload}, {Py_tp_methods, methods}, {0}};

PyType_Spec model_spec = {.name = "plait._core.Model",
                          .basicsize = sizeof(model_object),
                          .flags = Py_TPFLAGS_BASETYPE,
                          .slots = slots};
