/* Between the image plugin and a codec, which is a library of its own beside it. */
#ifndef PLAIT_IMAGE_CODEC_H
#define PLAIT_IMAGE_CODEC_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Red, green, blue, and one that is ignored. */
enum { PIXEL_BYTES = 4 };

typedef struct decoding decoding;
struct decoding {
    const uint8_t *bytes;
    int64_t length;   /* at most INT32_MAX */
    int64_t position; /* the codec's own; it starts at 0 */
    /* Memory for the pixels, row by row. NULL if there are none or too many: the codec gives up. */
    uint8_t *(*canvas)(decoding *d, int64_t width, int64_t height);
    /* A codec that gives up sets this if the file is sound, but has a feature that it lacks. */
    const char *lacks;
};

/* What each codec exports. It tells whether it filled a canvas. */
__attribute__((visibility("default"))) bool plait_decode_image(decoding *d);

/* For libraries that read a stream. Returns how many bytes there were. */
static inline int64_t read_bytes(decoding *d, void *to, uint64_t wanted) {
    if (d->position < 0 || d->position >= d->length)
        return 0;
    uint64_t left = d->length - d->position, count = wanted < left ? wanted : left;
    memcpy(to, d->bytes + d->position, count);
    d->position += (int64_t)count;
    return (int64_t)count;
}

#endif
