/* The part of DLPack that Python cannot do: looking inside a capsule. plait/_dlpack.py has the
 * rest. The structs are laid out as version 1 of the standard says. */
#include "python/core.h"

typedef struct dl_tensor {
    char *data;
    int32_t device_kind, device_number;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *dims, *strides; /* in elements; NULL strides are row-major */
    uint64_t offset;
} dl_tensor;

/* What a capsule held before the standard had versions. */
typedef struct dl_legacy {
    dl_tensor tensor;
    void *owner;
    void (*release)(struct dl_legacy *self);
} dl_legacy;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *owner;
    void (*release)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

enum { DL_MAJOR = 1, DL_READ_ONLY = 1 };

static const char OWNER[] = "plait.dlpack";

/* `versioned` receives NULL for a capsule of the older form. */
static dl_tensor *tensor_in(PyObject *capsule, dl_versioned **versioned) {
    *versioned = NULL;
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return PyCapsule_GetPointer(capsule, "dltensor");
    if (PyCapsule_IsValid(capsule, "dltensor_versioned"))
        *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (*versioned && (*versioned)->major == DL_MAJOR)
        return &(*versioned)->tensor;
    PyErr_SetString(PyExc_BufferError, "this is not an unused DLPack capsule of version 0 or 1");
    return NULL;
}

static void release_legacy(PyObject *owner) {
    dl_legacy *held = PyCapsule_GetPointer(owner, OWNER);
    if (held->release)
        held->release(held);
}

static void release_versioned(PyObject *owner) {
    dl_versioned *held = PyCapsule_GetPointer(owner, OWNER);
    if (held->release)
        held->release(held);
}

/* Uses the capsule up. It gives (what keeps the memory alive, the address, whether that is
 * read-only, (code, bits, lanes), the kind of device, the shape, the strides or None). */
static PyObject *take_capsule(PyObject *module, PyObject *capsule) {
    dl_versioned *versioned;
    dl_tensor *tensor = tensor_in(capsule, &versioned);
    if (!tensor)
        return NULL;
    PyObject *owner = versioned ? PyCapsule_New(versioned, OWNER, release_versioned)
                                : PyCapsule_New(tensor, OWNER, release_legacy);
    if (!owner)
        return NULL;
    PyCapsule_SetName(capsule, versioned ? "used_dltensor_versioned" : "used_dltensor");
    return Py_BuildValue(
        "NKN(iii)iNN", owner, (unsigned long long)(uintptr_t)tensor->data + tensor->offset,
        PyBool_FromLong(versioned && versioned->flags & DL_READ_ONLY), tensor->code, tensor->bits,
        tensor->lanes, tensor->device_kind, tuple_of(tensor->dims, tensor->rank),
        tensor->strides ? tuple_of(tensor->strides, tensor->rank) : Py_NewRef(Py_None));
}

/* (capsule, code). NumPy exports a dtype that it does not know as integers, and this renames it. */
static PyObject *relabel_capsule(PyObject *module, PyObject *args) {
    PyObject *capsule;
    unsigned char code;
    dl_versioned *versioned;
    dl_tensor *tensor =
        PyArg_ParseTuple(args, "Ob", &capsule, &code) ? tensor_in(capsule, &versioned) : NULL;
    if (!tensor)
        return NULL;
    tensor->code = code;
    Py_RETURN_NONE;
}

PyMethodDef dlpack_functions[] = {
    {"take_capsule", take_capsule, METH_O},
    {"relabel_capsule", relabel_capsule, METH_VARARGS},
    {0},
};
