/* Changes one field of a protobuf message, and mends the lengths of the messages around it. It has
 * no schema: bytes that read as a message are taken for one. */
#include <string.h>

#include "tests/fuzz/fuzz.h"

enum { VARINT = 0, FIXED_64 = 1, BYTES = 2, FIXED_32 = 5, MOST_VARINT_BYTES = 10 };

typedef struct field {
    size_t start, after_key, payload, end; /* a length lies between the second and the third */
    int wire_type;
} field;

typedef struct edit {
    uint8_t *data;
    size_t size, room;
    unsigned seed;
} edit;

static bool read_varint(const edit *e, size_t *at, size_t end, uint64_t *number) {
    *number = 0;
    for (int shift = 0; *at < end && shift < 64; shift += 7) {
        *number |= (uint64_t)(e->data[*at] & 0x7f) << shift;
        if (e->data[(*at)++] < 0x80)
            return true;
    }
    return false;
}

static bool read_field(const edit *e, size_t at, size_t end, field *f) {
    uint64_t key, number;
    f->start = at;
    if (!read_varint(e, &at, end, &key) || key < 8)
        return false;
    f->wire_type = (int)(key & 7);
    f->after_key = at;
    uint64_t length = f->wire_type == FIXED_64 ? 8 : f->wire_type == FIXED_32 ? 4 : 0;
    if (!length && (f->wire_type > BYTES ||
                    !read_varint(e, &at, end, f->wire_type == BYTES ? &length : &number)))
        return false;
    f->payload = at;
    f->end = at + length;
    return length <= end - at;
}

/* A long field is the more likely. Fails unless all of the bytes read as a message. */
static bool pick_field(edit *e, size_t at, size_t end, field *picked) {
    size_t total = 0;
    for (field f; at < end; at = f.end) {
        if (!read_field(e, at, end, &f))
            return false;
        size_t weight = f.wire_type == VARINT ? 16 : f.end - f.start;
        if (pick(&e->seed, total += weight) < weight)
            *picked = f;
    }
    return total > 0;
}

/* `bytes` may lie in the input, before `end`. */
static void splice(edit *e, size_t at, size_t end, const void *bytes, size_t length) {
    if (e->size - (end - at) + length > e->room)
        return;
    memmove(e->data + at + length, e->data + end, e->size - end);
    memmove(e->data + at, bytes, length);
    e->size += length - (end - at);
}

static void write_varint(edit *e, size_t at, size_t end, uint64_t number) {
    uint8_t bytes[MOST_VARINT_BYTES];
    size_t length = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[length++] = number | 0x80;
    bytes[length++] = number;
    splice(e, at, end, bytes, length);
}

static void change_bytes(edit *e, const field *f) {
    size_t length = f->end - f->payload;
    int64_t number = telling_integer(&e->seed);
    size_t width = length % sizeof number ? sizeof(int32_t) : sizeof number;
    if (length > 0 && length % width == 0)
        memcpy(e->data + f->payload + width * pick(&e->seed, length / width), &number, width);
    else if (length > 0)
        LLVMFuzzerMutate(e->data + f->payload, length, length);
}

static bool change_message(edit *e, size_t at, size_t end) {
    field f = {0};
    if (!pick_field(e, at, end, &f))
        return false;
    size_t size_before = e->size;
    if (pick(&e->seed, 24) == 0)
        splice(e, f.start, f.end, "", 0);
    else if (pick(&e->seed, 24) == 0)
        splice(e, f.end, f.end, e->data + f.start, f.end - f.start);
    else if (f.wire_type == VARINT)
        write_varint(e, f.after_key, f.end,
                     pick(&e->seed, 3) ? telling_integer(&e->seed) : (int64_t)pick(&e->seed, 28));
    else if (f.wire_type == BYTES && change_message(e, f.payload, f.end))
        write_varint(e, f.after_key, f.payload, f.end - f.payload + e->size - size_before);
    else
        change_bytes(e, &f);
    return true;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    edit e = {data, size, room, seed};
    bool is_changed = pick(&e.seed, 8) != 0 && change_message(&e, 0, size);
    return is_changed ? e.size : LLVMFuzzerMutate(data, size, room);
}
