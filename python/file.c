/* The methods of plait._core.Model that tell of the file that it was read from. */
#include "python/core.h"

#include "tools/file.h"
#include "tools/inspect.h"

static plait_status as_tuple(void *user, const plait_description *d) {
    PyObject *metadata = PyList_New(0), *overridable = PyList_New(0), *labels = PyList_New(0);
    for (const char *const *text = d->metadata; metadata && *text; text++)
        append(&metadata, python_text(*text));
    PLAIT_EACH_ROW (plait_overridable, one, d->overridable)
        if (overridable)
            append(&overridable, describe_value(NULL, one->name, one->type));
    PLAIT_EACH_ROW (plait_size_label, one, d->labels)
        if (labels)
            append(&labels, Py_BuildValue("(Ni)N", python_text(one->name), one->axis,
                                          python_text(one->label)));
    *(PyObject **)user =
        Py_BuildValue("(NNNNNL)NNN", python_text(d->producer), python_text(d->graph_name),
                      python_text(d->domain), python_text(d->doc), python_text(d->graph_doc),
                      (long long)d->version, metadata, overridable, labels);
    return PLAIT_OK;
}

PyObject *describe_file(model_object *self, PyObject *unused) {
    PyObject *tuple = NULL;
    return plait_describe_model(self->model, as_tuple, &tuple) == PLAIT_OK ? tuple
                                                                           : raise_failure();
}

PyObject *file_content(model_object *self, PyObject *unused) {
    const plait_source *source = plait_model_source(self->model);
    return source ? PyBytes_FromStringAndSize(source->bytes, (Py_ssize_t)source->length)
                  : raise_failure();
}

static plait_status add_path(void *list, const plait_source *file) {
    append(list, PyBytes_FromString(file->path));
    return *(PyObject **)list ? PLAIT_OK : PLAIT_FAILED;
}

PyObject *file_paths(model_object *self, PyObject *unused) {
    PyObject *list = PyList_New(0);
    if (list && plait_model_list_files(self->model, add_path, &list) == PLAIT_OK)
        return list;
    Py_XDECREF(list);
    return raise_failure();
}

PyObject *copy_file(model_object *self, PyObject *bytes) {
    const char *path;
    if (!PyArg_Parse(bytes, "y", &path))
        return NULL;
    const plait_source *source = plait_model_source(self->model);

    PyThreadState *state = PyEval_SaveThread();
    plait_status status =
        source ? plait_write_file(path, source->bytes, source->length) : PLAIT_FAILED;
    PyEval_RestoreThread(state);

    return status == PLAIT_OK ? Py_NewRef(Py_None) : raise_failure();
}
