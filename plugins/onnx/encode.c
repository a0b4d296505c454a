#include "plugins/onnx/encode.h"

#include <pb_encode.h>
#include <string.h>

/* A field's key and its number or length, and then the bytes that it borrows. */
struct piece {
    struct piece *next;
    span borrowed;
    uint8_t head_length;
    uint8_t head[15]; /* a key takes at most 5 bytes, and a number 10 */
};

static void link_pieces(message *m, struct piece *first, struct piece *last, size_t length) {
    *(m->last ? &m->last->next : &m->first) = first;
    m->last = last;
    m->length += length;
}

static void add_piece(message *m, struct piece piece) {
    struct piece *kept = plait_arena_copy(m->arena, &piece, 1, sizeof piece);
    if (kept)
        link_pieces(m, kept, kept, piece.head_length + piece.borrowed.length);
    else
        m->failed = true;
}

/* For a string, `bits` is its length, which may be more than the bytes that are given now. */
static void put(message *m, const field *f) {
    struct piece piece = {.borrowed = f->bytes};
    pb_ostream_t stream = pb_ostream_from_buffer(piece.head, sizeof piece.head);
    pb_encode_tag(&stream, f->wire_type, f->number);
    if (f->wire_type == PB_WT_32BIT)
        pb_encode_fixed32(&stream, &(uint32_t){f->bits});
    else if (f->wire_type == PB_WT_64BIT)
        pb_encode_fixed64(&stream, &f->bits);
    else
        pb_encode_varint(&stream, f->bits);
    piece.head_length = stream.bytes_written;
    add_piece(m, piece);
}

void put_int(message *m, uint32_t number, int64_t value) {
    put(m, &(field){number, PB_WT_VARINT, value});
}

void put_float(message *m, uint32_t number, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    put(m, &(field){number, PB_WT_32BIT, bits});
}

void put_bytes(message *m, uint32_t number, span bytes) {
    put(m, &(field){number, PB_WT_STRING, bytes.length, bytes});
}

void put_string(message *m, uint32_t number, const char *string) {
    put_bytes(m, number, (span){(const uint8_t *)string, strlen(string)});
}

void put_field(message *m, const field *f) {
    if (f->wire_type == PB_WT_STRING)
        put_bytes(m, f->number, f->bytes);
    else
        put(m, f);
}

void put_message(message *m, uint32_t number, const message *inner) {
    put(m, &(field){number, PB_WT_STRING, inner->length});
    if (inner->first)
        link_pieces(m, inner->first, inner->last, inner->length);
    m->failed |= inner->failed;
}

void put_raw(message *m, span bytes) {
    add_piece(m, (struct piece){.borrowed = bytes});
}

plait_status send_message(const message *m, byte_sink sink, void *user, int32_t file) {
    if (m->failed)
        return PLAIT_FAILED;
    for (const struct piece *piece = m->first; piece; piece = piece->next) {
        if (piece->head_length > 0)
            PLAIT_TRY(sink(user, file, piece->head, piece->head_length));
        if (piece->borrowed.length > 0)
            PLAIT_TRY(sink(user, file, piece->borrowed.at, piece->borrowed.length));
    }
    return PLAIT_OK;
}
