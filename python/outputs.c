/* A run's outputs as Python's values. Arrays lie over the memory that the run wrote. */
#include "python/core.h"

#include "sdk/base/deep.h"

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

static PyObject *array_over(const plait_tensor *tensor, memory_object *memory) {
    static PyObject *makers[PLAIT_DTYPE_LIMIT]; /* each is (the array's type, its dtype) */
    PyObject **maker = &makers[tensor->dtype];
    if (!*maker &&
        !(*maker = call_arrays("maker", Py_BuildValue("(s)", plait_dtype_name(tensor->dtype)))))
        return NULL;
    return PyObject_CallFunction(PyTuple_GetItem(*maker, 0), "NOOn",
                                 tuple_of(tensor->dims, tensor->rank), PyTuple_GetItem(*maker, 1),
                                 memory, (char *)tensor->data - (char *)memory->data);
}

static PyObject *array_of_strings(const plait_tensor *tensor) {
    const char *const *strings = tensor->data;
    PyObject *list = PyList_New(0);
    for (int64_t i = 0, count = plait_tensor_count(tensor); list && i < count; i++)
        append(&list,
               PyUnicode_DecodeUTF8(strings[i], (Py_ssize_t)strlen(strings[i]), "surrogateescape"));
    return call_arrays("strings", Py_BuildValue("NN", list, tuple_of(tensor->dims, tensor->rank)));
}

static PyObject *value_of(const plait_tensor *tensor, bool is_optional, memory_object *memory) {
    if (tensor->dtype != PLAIT_LIST)
        return tensor->dtype == PLAIT_STRING ? array_of_strings(tensor)
                                             : array_over(tensor, memory);
    const plait_list *list = plait_list_of(tensor);
    if (is_optional)
        return list->count ? value_of(list->items[0], false, memory) : Py_NewRef(Py_None);
    PyObject *items = PyList_New(0);
    for (int64_t i = 0; items && i < list->count; i++)
        append(&items, value_of(list->items[i], false, memory));
    return items;
}

PyObject *adopt_output(plait_tensor *tensor, int32_t kind) {
    memory_object *memory = PyObject_New(memory_object, memory_type);
    if (!memory)
        return NULL;
    memory->data = tensor->data;
    memory->bytes = (Py_ssize_t)(tensor->dtype == PLAIT_LIST ? plait_deep_bytes(tensor)
                                                             : plait_tensor_bytes(tensor));
    PyObject *value =
        value_of(tensor, kind == PLAIT_OPTIONAL || kind == PLAIT_OPTIONAL_SEQUENCE, memory);
    tensor->data = NULL;
    Py_DECREF(memory);
    return value;
}
