/* Builds a protobuf message as a chain of pieces, with nanopb's encoders. A long field is not
 * copied, so a weight goes from where it lies straight to the file. */
#ifndef PLAIT_ONNX_ENCODE_H
#define PLAIT_ONNX_ENCODE_H

#include "plugins/onnx/wire.h"
#include "sdk/base/arena.h"

/* Start with {arena}. A failure to allocate sticks, and passes to the message that takes this one
 * in, so that only send_message needs a check. */
typedef struct message {
    plait_arena *arena;
    struct piece *first, *last;
    size_t length;
    bool failed;
} message;

void put_int(message *m, uint32_t number, int64_t value);
void put_float(message *m, uint32_t number, float value);
/* Bytes and strings must last until the message is sent. */
void put_bytes(message *m, uint32_t number, span bytes);
void put_string(message *m, uint32_t number, const char *string);
/* A field as it was read. */
void put_field(message *m, const field *f);
/* `inner` is used up. */
void put_message(message *m, uint32_t number, const message *inner);
/* Bytes that are no field, for a file of raw data. */
void put_raw(message *m, span bytes);

typedef plait_status (*byte_sink)(void *user, int32_t file, const void *bytes, size_t length);
plait_status send_message(const message *m, byte_sink sink, void *user, int32_t file);

#endif
