/* plait._core.Trainer: a Model that a plait_trainer holds. plait/_trainer.py lets one thread at a
 * time into these methods. */
#include "python/core.h"

#include "tools/train/trainer.h"

/* ---- Loading */

bool read_training(plait_arena *arena, PyObject *tuple, plait_training *how) {
    PyObject *wrt, *freeze;
    int is_lazy, is_parallel;
    long long new_head;
    unsigned long long seed;
    *how = (plait_training){.size = sizeof *how};
    if (!PyArg_ParseTuple(tuple, "iz#(idddddd)dpO!O!LKp", &how->loss, &how->output,
                          &(Py_ssize_t){0}, &how->optimizer, &how->learning_rate,
                          &how->weight_decay, &how->momentum, &how->beta1, &how->beta2,
                          &how->epsilon, &how->max_norm, &is_lazy, &PyTuple_Type, &wrt,
                          &PyTuple_Type, &freeze, &new_head, &seed, &is_parallel))
        return false;
    how->lazy_embeddings = is_lazy;
    how->new_head = new_head;
    how->seed = seed;
    how->data_parallel = is_parallel;
    how->freeze = texts_of(arena, freeze);
    return how->freeze && (PyTuple_Size(wrt) == 0 || (how->wrt = texts_of(arena, wrt)));
}

/* (this process's rank, how many there are) */
static PyObject *place_among_ranks(model_object *self, PyObject *unused) {
    return Py_BuildValue("ii", self->trainer->rank, self->trainer->n_ranks);
}

static PyObject *finish(model_object *self, plait_status status) {
    return status == PLAIT_OK ? after_warnings(&self->warnings, Py_NewRef(Py_None))
                              : raise_failure();
}

/* ---- Batches */

/* `target` may be None. Fails with an exception set. */
static bool borrow_batch(model_object *self, PyObject *values, PyObject *target,
                         borrowed_inputs *inputs, plait_batch *batch) {
    if (is_reentered(self) || !borrow_inputs(inputs, self->model, values))
        return false;
    *batch = (plait_batch){sizeof *batch, inputs->tensors, .cancelled = was_interrupted};
    return target == Py_None || (batch->target = borrow_tensor(inputs, target, "target", 0));
}

/* learn(inputs, target, factor) is a backward pass, or for a factor of None a whole step. */
static PyObject *learn(model_object *self, PyObject *args) {
    BORROWED_INPUTS(inputs);
    PyObject *values, *target, *given_factor;
    plait_batch batch;
    double factor = 1, loss;
    if (!PyArg_ParseTuple(args, "OOO", &values, &target, &given_factor) ||
        (given_factor != Py_None && !PyArg_Parse(given_factor, "d", &factor)) ||
        !borrow_batch(self, values, target, &inputs, &batch))
        return NULL;

    self->stepping_thread = PyThread_get_thread_ident();
    released_gil gil = release_gil();
    batch.user = &gil;
    plait_status status = given_factor == Py_None
                              ? plait_trainer_step(self->trainer, &batch, &loss)
                              : plait_trainer_backward(self->trainer, &batch, factor, &loss);
    PyEval_RestoreThread(gil.state);
    self->stepping_thread = 0;

    return status == PLAIT_OK ? after_warnings(&self->warnings, PyFloat_FromDouble(loss))
                              : raise_failure();
}

static PyObject *evaluate(model_object *self, PyObject *args) {
    BORROWED_INPUTS(inputs);
    PyObject *values, *target;
    plait_batch batch;
    if (!PyArg_ParseTuple(args, "OO", &values, &target) ||
        !borrow_batch(self, values, target, &inputs, &batch))
        return NULL;

    plait_score score;
    self->stepping_thread = PyThread_get_thread_ident();
    released_gil gil = release_gil();
    batch.user = &gil;
    plait_status status = plait_trainer_evaluate(self->trainer, &batch, &score);
    PyEval_RestoreThread(gil.state);
    self->stepping_thread = 0;

    if (status != PLAIT_OK)
        return raise_failure();
    return after_warnings(&self->warnings,
                          Py_BuildValue("ddL", score.loss, score.accuracy, (long long)score.count));
}

static PyObject *update(model_object *self, PyObject *unused) {
    if (is_reentered(self))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    plait_status status = plait_trainer_update(self->trainer);
    PyEval_RestoreThread(state);
    return finish(self, status);
}

static PyObject *set_learning_rate(model_object *self, PyObject *number) {
    double rate;
    if (!PyArg_Parse(number, "d", &rate))
        return NULL;
    return finish(self, plait_trainer_set_learning_rate(self->trainer, rate));
}

/* ---- Weights and gradients, by position */

static PyObject *name_weights(model_object *self, PyObject *unused) {
    PyObject *list = PyList_New(0);
    for (int32_t i = 0; list && i < plait_trainer_weight_count(self->trainer); i++)
        append(&list, python_text(plait_trainer_weight_name(self->trainer, i)));
    return list;
}

static const char *weight_name(model_object *self, int index) {
    if (index >= 0 && index < plait_trainer_weight_count(self->trainer))
        return plait_trainer_weight_name(self->trainer, index);
    PyErr_Format(PyExc_IndexError, "there is no weight number %d", index);
    return NULL;
}

static PyObject *read_array(model_object *self, PyObject *args) {
    int index, is_gradient;
    const char *name;
    if (is_reentered(self) || !PyArg_ParseTuple(args, "ip", &index, &is_gradient) ||
        !(name = weight_name(self, index)))
        return NULL;
    plait_tensor copy = plait_trainer_weight_shape(self->trainer, index);
    if (!(copy.data = host->allocate(plait_tensor_bytes(&copy))))
        return raise_failure();

    PyThreadState *state = PyEval_SaveThread();
    plait_status status = is_gradient ? plait_trainer_read_gradient(self->trainer, name, &copy)
                                      : plait_model_read(self->model, name, &copy);
    PyEval_RestoreThread(state);

    PyObject *result = status == PLAIT_OK ? adopt_output(&copy, PLAIT_TENSOR) : raise_failure();
    plait_free(copy.data);
    return result;
}

static PyObject *write_array(model_object *self, PyObject *args) {
    BORROWED_INPUTS(borrowed);
    int index, is_gradient;
    PyObject *value;
    const char *name;
    if (is_reentered(self) || !PyArg_ParseTuple(args, "ipO", &index, &is_gradient, &value) ||
        !(name = weight_name(self, index)))
        return NULL;
    const plait_tensor *from = borrow_tensor(
        &borrowed, value, name, plait_trainer_weight_shape(self->trainer, index).dtype);
    if (!from)
        return NULL;

    PyThreadState *state = PyEval_SaveThread();
    plait_status status = is_gradient ? plait_trainer_write_gradient(self->trainer, name, from)
                                      : plait_model_write(self->model, name, from);
    PyEval_RestoreThread(state);

    return finish(self, status);
}

/* ---- Files */

static PyObject *with_file(model_object *self, PyObject *bytes,
                           plait_status (*action)(plait_trainer *trainer, const char *path)) {
    const char *path;
    if (is_reentered(self) || !PyArg_Parse(bytes, "y", &path))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    plait_status status = action(self->trainer, path);
    PyEval_RestoreThread(state);
    return finish(self, status);
}

static PyObject *save(model_object *self, PyObject *path) {
    return with_file(self, path, plait_trainer_save);
}

static PyObject *save_checkpoint(model_object *self, PyObject *path) {
    return with_file(self, path, plait_trainer_save_checkpoint);
}

static PyObject *load_checkpoint(model_object *self, PyObject *path) {
    return with_file(self, path, plait_trainer_load_checkpoint);
}

static PyObject *load(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    return load_model(type, args, true);
}

static PyMethodDef methods[] = {
    {"place", (PyCFunction)place_among_ranks, METH_NOARGS},
    {"learn", (PyCFunction)learn, METH_VARARGS},
    {"evaluate", (PyCFunction)evaluate, METH_VARARGS},
    {"update", (PyCFunction)update, METH_NOARGS},
    {"set_learning_rate", (PyCFunction)set_learning_rate, METH_O},
    {"weights", (PyCFunction)name_weights, METH_NOARGS},
    {"read", (PyCFunction)read_array, METH_VARARGS},
    {"write", (PyCFunction)write_array, METH_VARARGS},
    {"save", (PyCFunction)save, METH_O},
    {"save_checkpoint", (PyCFunction)save_checkpoint, METH_O},
    {"load_checkpoint", (PyCFunction)load_checkpoint, METH_O},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_new, load}, {Py_tp_methods, methods}, {0}};

PyType_Spec trainer_spec = {
    .name = "plait._core.Trainer", .basicsize = sizeof(model_object), .slots = slots};
