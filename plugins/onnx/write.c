/* Tensors, and where a model's weights go: in its own file, so that one rename replaces all of it,
 * unless that would pass what protobuf can hold. */
#include <limits.h>

#include "plugins/onnx/writer.h"
#include "sdk/base/tensor.h"

/* Shapes and axes stay in the model, since ONNX's shape inference does not look beside it. */
enum { LEAST_BESIDE = 1024, ALIGNMENT = 4096 };

static void put_entry(message *proto, const char *key, const char *value) {
    message entry = {proto->arena, .failed = !value};
    put_string(&entry, ENTRY_KEY, key);
    put_string(&entry, ENTRY_VALUE, value ? value : "");
    put_message(proto, TENSOR_EXTERNAL_DATA, &entry);
}

static void put_data(writer *w, message *proto, span data) {
    static const uint8_t padding[ALIGNMENT];
    if (!w->weights_go_beside || data.length < LEAST_BESIDE) {
        put_bytes(proto, TENSOR_RAW_DATA, data);
        return;
    }
    put_raw(&w->beside, (span){padding, -w->beside.length % ALIGNMENT});
    put_entry(proto, "location", w->call->data_name);
    put_entry(proto, "offset", plait_format(w->arena, "%zu", w->beside.length));
    put_entry(proto, "length", plait_format(w->arena, "%zu", data.length));
    put_int(proto, TENSOR_DATA_LOCATION, 1);
    put_raw(&w->beside, data);
}

/* Elements of fewer than 8 bits make one stream of bits, from each byte's lowest. */
static span raw_data(message *proto, const plait_tensor *tensor) {
    int64_t count = plait_tensor_count(tensor), bits = plait_dtype_bits(tensor->dtype);
    if (!plait_is_narrow(tensor->dtype) || bits == CHAR_BIT)
        return (span){tensor->data, plait_tensor_bytes(tensor)};
    size_t length = plait_ceil_div(count * bits, CHAR_BIT);
    uint8_t *packed = PLAIT_NEW(proto->arena, uint8_t, length + 1);
    proto->failed |= !packed;
    for (int64_t i = 0; packed && i < count; i++) {
        unsigned shifted = ((const uint8_t *)tensor->data)[i] << i * bits % CHAR_BIT;
        packed[i * bits / CHAR_BIT] |= shifted;
        packed[i * bits / CHAR_BIT + 1] |= shifted >> CHAR_BIT;
    }
    return (span){packed, length};
}

void put_tensor(writer *w, message *proto, const plait_tensor *tensor) {
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        put_int(proto, TENSOR_DIMS, tensor->dims[axis]);
    put_int(proto, TENSOR_DATA_TYPE, tensor->dtype);
    if (tensor->dtype != PLAIT_STRING) {
        put_data(w, proto, raw_data(proto, tensor));
        return;
    }
    for (int64_t i = 0; i < plait_tensor_count(tensor); i++)
        put_string(proto, TENSOR_STRING_DATA, ((const char *const *)tensor->data)[i]);
}

void put_initializer(writer *w, message *graph, const char *name, const plait_tensor *tensor) {
    message proto = {w->arena};
    put_string(&proto, TENSOR_NAME, name);
    put_tensor(w, &proto, tensor);
    put_message(graph, GRAPH_INITIALIZER, &proto);
}

plait_status write_model(const plait_write_call *call, model_encoder encode, const void *arg) {
    PLAIT_SCOPED_ARENA(arena);
    const onnx_state *state = call->plugin;
    writer w = {.arena = &arena, .call = call, .beside = {&arena}};
    message model = {&arena};
    PLAIT_TRY(encode(&w, arg, &model));
    if (model.length > state->largest_file) {
        w.weights_go_beside = true;
        model = (message){&arena};
        PLAIT_TRY(encode(&w, arg, &model));
    }
    if (model.length > INT32_MAX)
        return PLAIT_FAIL("even without its weights it is larger than ONNX's limit of 2 GB");
    PLAIT_TRY(send_message(&w.beside, call->write, call->user, PLAIT_DATA_FILE));
    return send_message(&model, call->write, call->user, PLAIT_MODEL_FILE);
}
