/* Tensors to and from Python's buffer protocol, without a copy. */
#include "python/core.h"

/* ---- Inputs */

/* A letter of the struct module gives the kind of number, and the item's size settles the rest. */
static plait_dtype dtype_of(const Py_buffer *buffer) {
    static const struct {
        const char *letters;
        plait_dtype by_bytes[9];
    } kinds[] = {
        {"efd", {[2] = PLAIT_F16, [4] = PLAIT_F32, [8] = PLAIT_F64}},
        {"bhilq", {[1] = PLAIT_I8, [2] = PLAIT_I16, [4] = PLAIT_I32, [8] = PLAIT_I64}},
        {"BHILQ", {[1] = PLAIT_U8, [2] = PLAIT_U16, [4] = PLAIT_U32, [8] = PLAIT_U64}},
        {"?", {[1] = PLAIT_BOOL}},
    };
    const char *letter = buffer->format + strspn(buffer->format, PY_LITTLE_ENDIAN ? "@=<" : "@=>");
    if (strlen(letter) == 1 && buffer->itemsize <= 8)
        for (int32_t i = 0; i < PLAIT_COUNT(kinds); i++)
            if (strchr(kinds[i].letters, *letter))
                return kinds[i].by_bytes[buffer->itemsize];
    return PLAIT_DTYPE_UNKNOWN;
}

/* Whether a tensor can show the buffer as it lies. */
static bool describe(const Py_buffer *buffer, plait_tensor *tensor) {
    plait_dtype dtype = dtype_of(buffer);
    if (!dtype || buffer->ndim > PLAIT_MAX_RANK || (buffer->ndim && !buffer->strides))
        return false;
    *tensor = plait_tensor_make(dtype, buffer->ndim, buffer->shape, buffer->buf);
    uintptr_t offsets = (uintptr_t)buffer->buf;
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] > 1) {
            offsets |= (uintptr_t)buffer->strides[axis];
            tensor->strides[axis] = buffer->strides[axis] / buffer->itemsize;
        }
    return buffer->len == 0 || offsets % buffer->itemsize == 0;
}

static bool borrow(PyObject *value, Py_buffer *buffer, plait_tensor *tensor) {
    if (PyObject_GetBuffer(value, buffer, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear();
        return false;
    }
    if (describe(buffer, tensor))
        return true;
    PyBuffer_Release(buffer);
    return false;
}

/* The slow way, for lists, other libraries' tensors, foreign byte orders and bfloat16. */
static bool borrow_converted(PyObject *value, const char *name, plait_dtype declared,
                             Py_buffer *buffer, plait_tensor *tensor) {
    PyObject *arrays = PyImport_ImportModule("plait._arrays");
    if (!arrays)
        return false;
    PyObject *pair = PyObject_CallMethod(arrays, "convert", "ONs", value, python_text(name),
                                         plait_dtype_name(declared));
    Py_DECREF(arrays);
    PyObject *array;
    const char *dtype;
    bool done = pair && PyArg_ParseTuple(pair, "Os", &array, &dtype);
    if (done && !borrow(array, buffer, tensor)) {
        plait_set_error("input '%s' must hold real numbers or bools on at most %d axes (it is %s)",
                        name, PLAIT_MAX_RANK, dtype);
        done = false;
    }
    if (done)
        tensor->dtype = plait_dtype_named(dtype);
    Py_XDECREF(pair);
    return done;
}

static bool borrow_all(borrowed_inputs *inputs, plait_model *model, PyObject *values) {
    int32_t count = plait_model_input_count(model);
    plait_tensor *tensors = PLAIT_NEW(&inputs->arena, plait_tensor, count);
    inputs->tensors = PLAIT_NEW(&inputs->arena, const plait_tensor *, count);
    inputs->buffers = PLAIT_NEW(&inputs->arena, Py_buffer, count);
    if (!tensors || !inputs->tensors || !inputs->buffers)
        return false;
    for (int32_t i = 0; i < count; i++) {
        PyObject *value = PyList_GetItem(values, i);
        if (!value || (!borrow(value, &inputs->buffers[i], &tensors[i]) &&
                       !borrow_converted(value, plait_model_input_name(model, i),
                                         plait_model_input_type(model, i)->dtype,
                                         &inputs->buffers[i], &tensors[i])))
            return false;
        inputs->tensors[inputs->count++] = &tensors[i];
    }
    return true;
}

bool borrow_inputs(borrowed_inputs *inputs, plait_model *model, PyObject *values) {
    if (borrow_all(inputs, model, values))
        return true;
    raise_failure();
    return false;
}

const plait_tensor *borrow_extra(borrowed_inputs *inputs, PyObject *value, const char *name,
                                 plait_dtype declared) {
    if (borrow(value, &inputs->extra, &inputs->extra_tensor) ||
        borrow_converted(value, name, declared, &inputs->extra, &inputs->extra_tensor))
        return &inputs->extra_tensor;
    raise_failure();
    return NULL;
}

void return_inputs(borrowed_inputs *inputs) {
    PyBuffer_Release(&inputs->extra);
    while (inputs->count)
        PyBuffer_Release(&inputs->buffers[--inputs->count]);
    plait_arena_free(&inputs->arena);
}

/* ---- Outputs */

typedef struct memory_object {
    PyObject base;
    void *data;
    Py_ssize_t bytes;
} memory_object;

static PyTypeObject *memory_type;

static int lend_memory(PyObject *self, Py_buffer *buffer, int flags) {
    memory_object *memory = (memory_object *)self;
    return PyBuffer_FillInfo(buffer, self, memory->data, memory->bytes, false, flags);
}

static void free_memory(PyObject *self) {
    plait_free(((memory_object *)self)->data);
    free_instance(self);
}

bool make_memory_type(void) {
    static PyType_Slot slots[] = {
        {Py_bf_getbuffer, lend_memory}, {Py_tp_dealloc, free_memory}, {0}};
    static PyType_Spec spec = {.name = "plait._core.Memory",
                               .basicsize = sizeof(memory_object),
                               .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION,
                               .slots = slots};
    memory_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return memory_type != NULL;
}

static PyObject *shape_of(const plait_tensor *tensor) {
    PyObject *shape = PyTuple_New(tensor->rank);
    for (int32_t axis = 0; shape && axis < tensor->rank; axis++) {
        PyObject *size = PyLong_FromLongLong(tensor->dims[axis]);
        if (!size || PyTuple_SetItem(shape, axis, size) < 0)
            Py_CLEAR(shape);
    }
    return shape;
}

PyObject *adopt_output(plait_tensor *tensor) {
    memory_object *memory = PyObject_New(memory_object, memory_type);
    if (!memory)
        return NULL;
    memory->data = tensor->data;
    memory->bytes = (Py_ssize_t)plait_tensor_bytes(tensor);
    tensor->data = NULL;
    return Py_BuildValue("NsN", shape_of(tensor), plait_dtype_name(tensor->dtype), memory);
}
