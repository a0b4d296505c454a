/* The extension's entry point, its one exception, and what all its files use. */
#include "python/core.h"

static PyObject *error_type;

PyObject *python_text(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

PyObject *raise_failure(void) {
    PyObject *message = PyErr_Occurred() ? NULL : python_text(plait_last_error());
    if (message) {
        PyErr_SetObject(error_type, message);
        Py_DECREF(message);
    }
    return NULL;
}

void free_instance(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

PyObject *tuple_of(const int64_t *numbers, int32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

const char **texts_of(plait_arena *arena, PyObject *tuple) {
    Py_ssize_t count = PyTuple_Size(tuple);
    const char **texts = PLAIT_NEW(arena, const char *, count + 1);
    for (Py_ssize_t i = 0; texts && i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &texts[i]))
            return NULL;
    return texts;
}

PyObject *call_arrays(const char *function, PyObject *arguments) {
    PyObject *arrays = arguments ? PyImport_ImportModule("plait._arrays") : NULL;
    PyObject *callable = arrays ? PyObject_GetAttrString(arrays, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(arrays);
    Py_XDECREF(arguments);
    return result;
}

static bool fill_module(PyObject *module) {
    error_type = PyErr_NewExceptionWithDoc(
        "plait.Error", "Plait refused a model, a pipeline or an input.", PyExc_RuntimeError, NULL);
    if (PyModule_AddObjectRef(module, "Error", error_type) < 0 ||
        PyModule_AddStringConstant(module, "version", plait_version()) < 0 || !make_memory_type())
        return false;
    if (PyModule_AddFunctions(module, dlpack_functions) < 0)
        return false;
    PyObject *model_type = PyType_FromSpec(&model_spec);
    PyObject *trainer_type =
        model_type ? PyType_FromSpecWithBases(&trainer_spec, model_type) : NULL;
    bool added = trainer_type && PyModule_AddObjectRef(module, "Model", model_type) == 0 &&
                 PyModule_AddObjectRef(module, "Trainer", trainer_type) == 0;
    Py_XDECREF(model_type);
    Py_XDECREF(trainer_type);
    return added;
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyMethodDef functions[] = {{"parse", parse_model, METH_VARARGS},
                                      {"fingerprints", take_fingerprints, METH_VARARGS},
                                      {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "plait._core", .m_size = -1,
                                     .m_methods = functions};
    host = plait_host_table();
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module))
        Py_CLEAR(module);
    return module;
}
