#include "plugins/onnx/wire.h"

#include <pb_decode.h>

static plait_status damaged(void) {
    return PLAIT_FAIL("it is not an ONNX model, or it is damaged");
}

static plait_status cut_short(void) {
    return PLAIT_FAIL("it is cut short, or it is not an ONNX model");
}

static void advance(span *rest, size_t length) {
    rest->at += length;
    rest->length -= length;
}

static bool decode_number(pb_istream_t *stream, pb_wire_type_t wire_type, uint64_t *bits) {
    if (wire_type == PB_WT_VARINT)
        return pb_decode_varint(stream, bits);
    if (wire_type == PB_WT_64BIT)
        return pb_decode_fixed64(stream, bits);
    uint32_t narrow = 0;
    bool decoded = wire_type == PB_WT_32BIT && pb_decode_fixed32(stream, &narrow);
    *bits = narrow;
    return decoded;
}

static plait_status take_number(span *rest, pb_wire_type_t wire_type, uint64_t *bits) {
    pb_istream_t stream = pb_istream_from_buffer(rest->at, rest->length);
    if (!decode_number(&stream, wire_type, bits))
        return stream.bytes_left < sizeof *bits ? cut_short() : damaged();
    advance(rest, rest->length - stream.bytes_left);
    return PLAIT_OK;
}

static plait_status take_field(span *rest, field *taken) {
    uint64_t key, length;
    PLAIT_TRY(take_number(rest, PB_WT_VARINT, &key));
    *taken = (field){.number = key >> 3, .wire_type = key & 7};
    if (taken->number == 0 || key > UINT32_MAX)
        return damaged();
    if (taken->wire_type != PB_WT_STRING)
        return take_number(rest, taken->wire_type, &taken->bits);
    PLAIT_TRY(take_number(rest, PB_WT_VARINT, &length));
    if (length > rest->length)
        return cut_short();
    taken->bytes = (span){rest->at, length};
    advance(rest, length);
    return PLAIT_OK;
}

plait_status visit_fields(span message, field_visitor visit, void *context) {
    while (message.length > 0) {
        field next;
        PLAIT_TRY(take_field(&message, &next));
        PLAIT_TRY(visit(context, &next));
    }
    return PLAIT_OK;
}

plait_status visit_numbers(const field *numbers, pb_wire_type_t wire_type, number_visitor visit,
                           void *context) {
    if (numbers->wire_type != PB_WT_STRING)
        return numbers->wire_type == wire_type ? visit(context, numbers->bits) : damaged();
    for (span rest = numbers->bytes; rest.length > 0;) {
        uint64_t bits;
        PLAIT_TRY(take_number(&rest, wire_type, &bits));
        PLAIT_TRY(visit(context, bits));
    }
    return PLAIT_OK;
}
