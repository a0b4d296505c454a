/* Python's values as a call's inputs, and as buffers for its outputs. Arrays are used where they
 * lie, through the buffer protocol. */
#include "python/core.h"

struct held_buffer {
    struct held_buffer *next;
    Py_buffer view;
};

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

/* Declines what no tensor can show. */
static plait_status borrow(borrowed_inputs *inputs, PyObject *value, plait_tensor *tensor) {
    struct held_buffer *held = PLAIT_NEW(&inputs->arena, struct held_buffer, 1);
    if (!held)
        return PLAIT_FAILED;
    if (PyObject_GetBuffer(value, &held->view, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear();
        return PLAIT_DECLINED;
    }
    held->next = inputs->held;
    inputs->held = held;
    return describe(&held->view, tensor) ? PLAIT_OK : PLAIT_DECLINED;
}

/* `tensor` holds where each string begins in `text`, in row-major order. */
static plait_status point_into(borrowed_inputs *inputs, PyObject *text, plait_tensor *tensor) {
    plait_tensor bytes;
    const int64_t *starts = tensor->data;
    int64_t count = plait_tensor_count(tensor);
    const char **strings = tensor->data = PLAIT_NEW(&inputs->arena, const char *, count);
    if (!strings || borrow(inputs, text, &bytes) != PLAIT_OK)
        return PLAIT_FAILED;
    for (int64_t i = 0; i < count; i++)
        strings[i] = (const char *)bytes.data + starts[i];
    return PLAIT_OK;
}

/* The slow way: for lists, other libraries' tensors, foreign byte orders, and the dtypes that the
 * buffer protocol has no letter for. */
static plait_status borrow_converted(borrowed_inputs *inputs, PyObject *value, const char *name,
                                     plait_dtype declared, plait_tensor *tensor) {
    PyObject *converted = call_arrays(
        "convert", Py_BuildValue("ONs", value, python_text(name), plait_dtype_name(declared)));
    PyObject *array, *text;
    const char *dtype;
    plait_status status = converted && PyArg_ParseTuple(converted, "OsO", &array, &dtype, &text)
                              ? borrow(inputs, array, tensor)
                              : PLAIT_FAILED;
    if (status == PLAIT_DECLINED)
        status = PLAIT_FAIL(
            "input '%s' must hold real numbers, bools or strings on at most %d axes (it is %s)",
            name, PLAIT_MAX_RANK, dtype);
    if (status == PLAIT_OK && (tensor->dtype = plait_dtype_named(dtype)) == PLAIT_STRING)
        status = point_into(inputs, text, tensor);
    Py_XDECREF(converted);
    return status;
}

const plait_tensor *borrow_tensor(borrowed_inputs *inputs, PyObject *value, const char *name,
                                  plait_dtype declared) {
    plait_tensor *tensor = PLAIT_NEW(&inputs->arena, plait_tensor, 1);
    plait_status status = !tensor                    ? PLAIT_FAILED
                          : declared == PLAIT_STRING ? PLAIT_DECLINED
                                                     : borrow(inputs, value, tensor);
    if (status == PLAIT_DECLINED)
        status = borrow_converted(inputs, value, name, declared, tensor);
    if (status == PLAIT_OK)
        return tensor;
    raise_failure();
    return NULL;
}

/* ---- Sequences and optionals */

/* A tensor that holds a list, with the list and its items in one piece. */
typedef struct held_list {
    plait_tensor tensor;
    const plait_list *element;
    plait_list list;
    const plait_tensor *items[];
} held_list;

static const plait_tensor *borrow_value(borrowed_inputs *inputs, PyObject *value, const char *name,
                                        int32_t kind, plait_dtype dtype) {
    if (kind == PLAIT_TENSOR || kind == PLAIT_OPAQUE)
        return borrow_tensor(inputs, value, name, dtype);
    PyObject *items = call_arrays(
        "items", Py_BuildValue("ONsi", value, python_text(name), plait_dtype_name(dtype), kind));
    Py_ssize_t count = items ? PyList_Size(items) : -1;
    held_list *held =
        count < 0 ? NULL
                  : plait_arena_allocate(&inputs->arena, 1, sizeof *held + count * sizeof(void *));
    int32_t item_kind = kind == PLAIT_OPTIONAL_SEQUENCE ? PLAIT_SEQUENCE : PLAIT_TENSOR;
    for (Py_ssize_t i = 0; held && i < count; i++) {
        held->items[i] = borrow_value(inputs, PyList_GetItem(items, i), name, item_kind, dtype);
        held = held->items[i] ? held : NULL;
    }
    Py_XDECREF(items);
    if (!held)
        return NULL;
    held->list = (plait_list){count, held->items};
    held->element = &held->list;
    held->tensor = plait_tensor_make(PLAIT_LIST, 0, NULL, &held->element);
    return &held->tensor;
}

/* ---- A call's inputs */

bool borrow_inputs(borrowed_inputs *inputs, plait_model *model, PyObject *values) {
    int32_t count = plait_model_input_count(model);
    inputs->tensors = PLAIT_NEW(&inputs->arena, const plait_tensor *, count);
    bool done = inputs->tensors;
    for (int32_t i = 0; done && i < count; i++) {
        const plait_type *type = plait_model_input_type(model, i);
        PyObject *value = PyList_GetItem(values, i);
        done = value &&
               (inputs->tensors[i] = borrow_value(inputs, value, plait_model_input_name(model, i),
                                                  type->kind, element_dtype(type)));
    }
    if (!done)
        raise_failure();
    return done;
}

/* ---- Buffers for outputs */

/* Whether the stretches from each one's lowest byte to its highest meet. */
static bool may_overlap(const Py_buffer *a, const Py_buffer *b) {
    const Py_buffer *both[] = {a, b};
    uintptr_t begin[2], end[2];
    for (int32_t i = 0; i < 2; i++) {
        const Py_buffer *one = both[i];
        begin[i] = (uintptr_t)one->buf;
        end[i] = begin[i] + (one->strides ? one->itemsize : one->len);
        for (int32_t axis = 0; one->strides && axis < one->ndim; axis++)
            *(one->strides[axis] < 0 ? &begin[i] : &end[i]) +=
                (uintptr_t)(one->shape[axis] - 1) * (uintptr_t)one->strides[axis];
    }
    return a->len > 0 && b->len > 0 && begin[0] < end[1] && begin[1] < end[0];
}

/* For other libraries' tensors, and the dtypes that the buffer protocol has no letter for. */
static plait_status borrow_view(borrowed_inputs *inputs, PyObject *value, const char *name,
                                plait_tensor *tensor) {
    PyObject *view = call_arrays("destination", Py_BuildValue("ON", value, python_text(name)));
    PyObject *array;
    const char *dtype;
    plait_status status = view && PyArg_ParseTuple(view, "Os", &array, &dtype)
                              ? borrow(inputs, array, tensor)
                              : PLAIT_FAILED;
    if (status == PLAIT_OK)
        tensor->dtype = plait_dtype_named(dtype);
    Py_XDECREF(view);
    return status;
}

static plait_status borrow_apart(borrowed_inputs *inputs, PyObject *value, const char *name,
                                 plait_tensor *tensor) {
    const struct held_buffer *earlier = inputs->held;
    plait_status status = borrow(inputs, value, tensor);
    if (status == PLAIT_DECLINED)
        status = borrow_view(inputs, value, name, tensor);
    if (status == PLAIT_DECLINED)
        return PLAIT_FAIL(
            "output '%s' needs a buffer of aligned numbers in the machine's byte order", name);
    PLAIT_TRY(status);
    if (inputs->held->view.readonly)
        return PLAIT_FAIL("output '%s' was given a read-only buffer", name);
    for (; earlier; earlier = earlier->next)
        if (may_overlap(&inputs->held->view, &earlier->view))
            return PLAIT_FAIL(
                "output '%s' was given a buffer that overlaps an input or another output", name);
    if (!tensor->data) /* which would ask the host for memory */
        tensor->data = tensor;
    return PLAIT_OK;
}

bool borrow_output(borrowed_inputs *inputs, PyObject *value, const char *name,
                   plait_tensor *tensor) {
    if (borrow_apart(inputs, value, name, tensor) == PLAIT_OK)
        return true;
    raise_failure();
    return false;
}

void return_inputs(borrowed_inputs *inputs) {
    for (; inputs->held; inputs->held = inputs->held->next)
        PyBuffer_Release(&inputs->held->view);
    plait_arena_free(&inputs->arena);
}
