/* Python's stable ABI as of 3.10, and the buffer protocol, which joined it in 3.11. Python 3.10 has
 * the same struct and functions, and will not change again; only its headers hide them. */
#ifndef PLAIT_PYTHON_STABLE_ABI_H
#define PLAIT_PYTHON_STABLE_ABI_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

typedef struct {
    void *buf;
    PyObject *obj;
    Py_ssize_t len, itemsize;
    int readonly, ndim;
    char *format;
    Py_ssize_t *shape, *strides, *suboffsets;
    void *internal;
} Py_buffer;

enum {
    PyBUF_FORMAT = 0x4,
    PyBUF_STRIDES = 0x18,
    PyBUF_RECORDS_RO = PyBUF_STRIDES | PyBUF_FORMAT,
};

#ifndef Py_bf_getbuffer
#define Py_bf_getbuffer 1
#endif

PyAPI_FUNC(int) PyObject_GetBuffer(PyObject *exporter, Py_buffer *view, int flags);
PyAPI_FUNC(void) PyBuffer_Release(Py_buffer *view);
PyAPI_FUNC(int) PyBuffer_FillInfo(Py_buffer *view, PyObject *exporter, void *data, Py_ssize_t bytes,
                                  int readonly, int flags);

#endif
