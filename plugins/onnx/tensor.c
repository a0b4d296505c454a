/* Finds a tensor's data: in the file, in a file beside it, or spelt out number by number. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "plugins/onnx/fields.h"
#include "plugins/onnx/reader.h"
#include "sdk/base/tensor.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX's raw data is used where it lies");

plait_status check_dtype(plait_dtype dtype) {
    static const char *const lacking[] = {
        [0] = "undefined", [14] = "complex64", [15] = "complex128"};
    if (dtype != PLAIT_LIST && plait_dtype_bytes(dtype))
        return PLAIT_OK;
    if (dtype >= 0 && dtype < PLAIT_COUNT(lacking))
        return PLAIT_FAIL("the dtype %s is not supported", lacking[dtype]);
    return PLAIT_FAIL("dtype number %d is not supported", dtype);
}

/* ---- Typed fields */

/* Each number's low bytes are the element: the integers, and the bits of the floats. */
typedef struct typed_data {
    uint32_t field_number;
    pb_wire_type_t wire_type;
    size_t element_bytes;
    uint8_t *elements; /* with room for `capacity` */
    int64_t count, capacity;
} typed_data;

static typed_data typed_data_for(plait_dtype dtype) {
    size_t bytes = plait_dtype_bytes(dtype);
    switch (dtype) {
    case PLAIT_F32:
        return (typed_data){TENSOR_FLOAT_DATA, PB_WT_32BIT, bytes};
    case PLAIT_F64:
        return (typed_data){TENSOR_DOUBLE_DATA, PB_WT_64BIT, bytes};
    case PLAIT_I64:
        return (typed_data){TENSOR_INT64_DATA, PB_WT_VARINT, bytes};
    case PLAIT_U32:
    case PLAIT_U64:
        return (typed_data){TENSOR_UINT64_DATA, PB_WT_VARINT, bytes};
    default:
        return (typed_data){TENSOR_INT32_DATA, PB_WT_VARINT, bytes};
    }
}

static plait_status store_number(void *context, uint64_t bits) {
    typed_data *data = context;
    if (data->count < data->capacity)
        memcpy(data->elements + data->count * data->element_bytes, &bits, data->element_bytes);
    data->count++;
    return PLAIT_OK;
}

static plait_status store_numbers(void *context, const field *f) {
    typed_data *data = context;
    return f->number == data->field_number ? visit_numbers(f, data->wire_type, store_number, data)
                                           : PLAIT_OK;
}

static plait_status decode_typed(reader *r, const tensor_proto *proto, int64_t count,
                                 plait_tensor *tensor) {
    typed_data data = typed_data_for(tensor->dtype);
    /* A number takes at least a byte, so a file cannot ask for much more memory than its size. */
    data.capacity = PLAIT_MIN(count, (int64_t)proto->message.length);
    tensor->data = data.elements =
        plait_arena_allocate(r->arena, data.capacity, data.element_bytes);
    if (!data.elements)
        return PLAIT_FAILED;
    PLAIT_TRY(visit_fields(proto->message, store_numbers, &data));
    if (data.count != count)
        return PLAIT_FAIL("it holds %" PRId64 " numbers, but %s takes %" PRId64, data.count,
                          plait_tensor_text(tensor).text, count);
    return PLAIT_OK;
}

/* ---- Strings */

typedef struct string_data {
    plait_arena *arena;
    string_list strings;
} string_data;

static plait_status store_string(void *context, const field *f) {
    string_data *data = context;
    if (f->number != TENSOR_STRING_DATA)
        return PLAIT_OK;
    char *text = PLAIT_NEW(data->arena, char, f->bytes.length + 1);
    if (!text)
        return PLAIT_FAILED;
    if (f->bytes.length && strlen(memcpy(text, f->bytes.at, f->bytes.length)) != f->bytes.length)
        return PLAIT_FAIL("string %d holds a NUL character", data->strings.count);
    return PLAIT_PUSH(data->arena, data->strings, text);
}

static plait_status decode_strings(reader *r, const tensor_proto *proto, plait_tensor *tensor) {
    string_data data = {r->arena};
    PLAIT_TRY(visit_fields(proto->message, store_string, &data));
    if (data.strings.count != plait_tensor_count(tensor))
        return PLAIT_FAIL("it holds %d strings, but %s takes %" PRId64, data.strings.count,
                          plait_tensor_text(tensor).text, plait_tensor_count(tensor));
    tensor->data = data.strings.at;
    return PLAIT_OK;
}

/* ---- Raw data, and what all forms share */

static plait_status borrow_raw(reader *r, const tensor_proto *proto, size_t bytes,
                               plait_tensor *tensor) {
    span data = proto->raw;
    if (proto->is_external && find_external(r, proto, bytes, &data) != PLAIT_OK)
        return PLAIT_FAIL_IN("external data '%s'", proto->location);
    if (data.length != bytes)
        return PLAIT_FAIL("it holds %zu bytes, but %s takes %zu", data.length,
                          plait_tensor_text(tensor).text, bytes);
    tensor->data = (void *)data.at;
    return PLAIT_OK;
}

/* Gives each element a byte. They come as one stream of bits, from each byte's lowest, in which one
 * begins every `spacing` bits. */
static plait_status unpack(reader *r, int32_t spacing, plait_tensor *tensor, int32_t *data_mode) {
    const uint8_t *packed = tensor->data;
    int64_t count = plait_tensor_count(tensor);
    int32_t bits = plait_dtype_bits(tensor->dtype);
    uint8_t *elements = tensor->data = PLAIT_NEW(r->arena, uint8_t, count);
    if (!elements)
        return PLAIT_FAILED;
    for (size_t i = 0, first = 0; i < (size_t)count; i++, first += spacing) {
        unsigned pair = packed[first / CHAR_BIT] | packed[(first + bits - 1) / CHAR_BIT]
                                                       << CHAR_BIT;
        elements[i] = pair >> first % CHAR_BIT & ((1U << bits) - 1);
    }
    *data_mode = PLAIT_DATA_COPY;
    return PLAIT_OK;
}

/* Kernels count on a bool being 0 or 1. */
static plait_status normalise_bools(reader *r, plait_tensor *tensor, int32_t *data_mode) {
    const uint8_t *bytes = tensor->data;
    int64_t count = plait_tensor_count(tensor);
    uint8_t all_bits = 0;
    for (int64_t i = 0; i < count; i++)
        all_bits |= bytes[i];
    if (all_bits <= 1)
        return PLAIT_OK;
    bool *bools = tensor->data = PLAIT_NEW(r->arena, bool, count);
    if (!bools)
        return PLAIT_FAILED;
    for (int64_t i = 0; i < count; i++)
        bools[i] = bytes[i];
    *data_mode = PLAIT_DATA_COPY;
    return PLAIT_OK;
}

plait_status read_tensor(reader *r, const tensor_proto *proto, plait_tensor *tensor,
                         int32_t *data_mode) {
    PLAIT_TRY(check_dtype(proto->dtype));
    PLAIT_TRY(plait_check_sizes(proto->dtype, proto->dims.count, proto->dims.at));
    *tensor = plait_tensor_make(proto->dtype, proto->dims.count, proto->dims.at, NULL);
    *data_mode = PLAIT_DATA_COPY;
    if (tensor->dtype == PLAIT_STRING)
        return decode_strings(r, proto, tensor);

    /* A typed field packs only what divides a byte. */
    bool is_raw = proto->is_external || proto->raw.length > 0;
    int32_t bits = plait_dtype_bits(tensor->dtype);
    int32_t spacing = !is_raw && bits < CHAR_BIT && CHAR_BIT % bits ? CHAR_BIT : bits;
    int64_t bytes = plait_ceil_div(plait_tensor_count(tensor) * spacing, CHAR_BIT);
    if (is_raw)
        *data_mode = PLAIT_DATA_BORROW;
    PLAIT_TRY(is_raw ? borrow_raw(r, proto, bytes, tensor)
                     : decode_typed(r, proto, bytes / plait_dtype_bytes(tensor->dtype), tensor));
    if (bits < CHAR_BIT)
        return unpack(r, spacing, tensor, data_mode);
    return tensor->dtype == PLAIT_BOOL ? normalise_bools(r, tensor, data_mode) : PLAIT_OK;
}
