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

/* A blank tensor for each output whose byte in `wanted` is set. */
static plait_tensor **blank_outputs(plait_arena *arena, const char *wanted, Py_ssize_t count) {
    plait_tensor *tensors = PLAIT_NEW(arena, plait_tensor, count);
    plait_tensor **outputs = PLAIT_NEW(arena, plait_tensor *, count);
    if (!tensors || !outputs)
        return NULL;
    for (Py_ssize_t i = 0; i < count; i++) {
        tensors[i].size = sizeof *tensors;
        outputs[i] = wanted[i] ? &tensors[i] : NULL;
    }
    return outputs;
}

static PyObject *adopt_outputs(plait_model *model, plait_tensor *const *outputs, Py_ssize_t count) {
    PyObject *list = PyErr_Occurred() ? NULL : PyList_New(0);
    for (int32_t i = 0; i < count; i++) {
        if (list)
            append(&list, outputs[i]
                              ? adopt_output(outputs[i], plait_model_output_type(model, i)->kind)
                              : Py_NewRef(Py_None));
        if (outputs[i])
            plait_free(outputs[i]->data);
    }
    return list;
}

static PyObject *run(model_object *self, PyObject *args) {
    BORROWED_INPUTS(inputs);
    PyObject *values;
    const char *wanted;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "Oy#", &values, &wanted, &count) ||
        !borrow_inputs(&inputs, self->model, values))
        return NULL;
    if (count != plait_model_output_count(self->model))
        return PyErr_Format(PyExc_ValueError, "wanted needs one byte for each output");
    plait_tensor **outputs = blank_outputs(&inputs.arena, wanted, count);
    if (!outputs)
        return raise_failure();

    released_gil gil = release_gil();
    plait_call call = {.size = sizeof call,
                       .inputs = inputs.tensors,
                       .outputs = outputs,
                       .cancelled = was_interrupted,
                       .user = &gil};
    plait_status status = plait_model_run(self->model, &call);
    PyEval_RestoreThread(gil.state);

    if (status != PLAIT_OK)
        return raise_failure();
    return after_warnings(&self->warnings, adopt_outputs(self->model, outputs, count));
}

static PyObject *plan_as_json(model_object *self, PyObject *values) {
    BORROWED_INPUTS(inputs);
    if (!borrow_inputs(&inputs, self->model, values))
        return NULL;

    PyThreadState *state = PyEval_SaveThread();
    plait_report *report = plait_model_report(self->model, inputs.tensors);
    PyEval_RestoreThread(state);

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
    {"inputs", (PyCFunction)describe_inputs, METH_NOARGS},
    {"outputs", (PyCFunction)describe_outputs, METH_NOARGS},
    {"describe", (PyCFunction)describe_file, METH_NOARGS},
    {"content", (PyCFunction)file_content, METH_NOARGS},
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
