/* A model from graph text and arrays, for plait.torch. */
#include "python/core.h"

#include "sdk/base/type.h"

typedef struct {
    const plait_tensor **at;
    Py_ssize_t count;
} weight_list;

/* Text is no place for megabytes of numbers. Its first nodes stand in for the weights, and give
 * them their types. */
static plait_status bind_weights(void *arg, plait_graph *graph) {
    const weight_list *weights = arg;
    for (Py_ssize_t i = 0; i < weights->count; i++) {
        plait_node *stand_in = host->graph_first(graph);
        plait_value *old = stand_in ? host->node_output(stand_in, 0) : NULL;
        const plait_type *type = old ? host->value_type(old) : NULL;
        if (!type || !plait_type_is_fixed(type))
            return PLAIT_FAIL("nothing stands in for weight %zd", i);
        plait_tensor data =
            plait_tensor_make(type->dtype, type->rank, type->dims, weights->at[i]->data);
        if (plait_tensor_bytes(&data) != plait_tensor_bytes(weights->at[i]) ||
            !plait_has_order(weights->at[i], PLAIT_ROW_MAJOR))
            return PLAIT_FAIL("weight %zd does not fit what stands in for it", i);
        plait_value *constant = host->graph_add_constant(graph, NULL, &data, PLAIT_DATA_BORROW);
        PLAIT_TRY(constant ? host->value_replace(old, constant) : PLAIT_FAILED);
        PLAIT_TRY(host->node_remove(stand_in));
    }
    return PLAIT_OK;
}

PyObject *parse_model(PyObject *module, PyObject *args) {
    BORROWED_INPUTS(borrowed);
    weight_list weights;
    plait_config config = {.size = sizeof config,
                           .on_event = queue_warning,
                           .edit = bind_weights,
                           .edit_arg = &weights,
                           .compile_later = true};
    const char *text;
    PyObject *arrays;
    if (!PyArg_ParseTuple(args, "sziO!", &text, &config.pipeline, &config.threads, &PyList_Type,
                          &arrays))
        return NULL;
    weights.count = PyList_Size(arrays);
    if (!(weights.at = PLAIT_NEW(&borrowed.arena, const plait_tensor *, weights.count)))
        return raise_failure();
    for (Py_ssize_t i = 0; i < weights.count; i++)
        if (!(weights.at[i] = borrow_tensor(&borrowed, PyList_GetItem(arrays, i), "weight", 0)))
            return NULL;

    PyObject *type = PyObject_GetAttrString(module, "Model");
    model_object *self = type ? (model_object *)PyType_GenericAlloc((PyTypeObject *)type, 0) : NULL;
    Py_XDECREF(type);
    if (!self)
        return NULL;
    config.user = &self->warnings;
    if ((self->model = plait_model_parse(text, &config)))
        return (PyObject *)self;
    raise_failure();
    Py_DECREF(self);
    return NULL;
}
