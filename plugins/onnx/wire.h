/* Steps through a protobuf message where it lies, with nanopb's decoders. A long field is passed
 * over without being read, so the pages of a mapped weight stay on the disk. */
#ifndef PLAIT_ONNX_WIRE_H
#define PLAIT_ONNX_WIRE_H

#include <pb.h>

#include "sdk/base/plugin.h"

typedef struct span {
    const uint8_t *at;
    size_t length;
} span;

typedef struct field {
    uint32_t number;
    pb_wire_type_t wire_type;
    uint64_t bits; /* of a number; else 0 */
    span bytes;    /* of a string, a message or packed numbers; else empty */
} field;

/* Calls `visit` for each field of a message, until one fails. */
typedef plait_status (*field_visitor)(void *context, const field *next);
plait_status visit_fields(span message, field_visitor visit, void *context);

/* Calls `visit` for each number in one field of a repeated kind, which may be packed or not. */
typedef plait_status (*number_visitor)(void *context, uint64_t bits);
plait_status visit_numbers(const field *numbers, pb_wire_type_t wire_type, number_visitor visit,
                           void *context);

#endif
