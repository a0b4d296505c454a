/* PNG, by libspng. */
#include <spng.h>

#include "plugins/image/codec.h"

static bool decode(spng_ctx *decoder, decoding *d) {
    struct spng_ihdr header;
    if (spng_set_png_buffer(decoder, d->bytes, d->length) || spng_get_ihdr(decoder, &header))
        return false;
    uint8_t *pixels = d->canvas(d, header.width, header.height);
    size_t bytes = (size_t)header.width * header.height * PIXEL_BYTES;
    return pixels && !spng_decode_image(decoder, pixels, bytes, SPNG_FMT_RGBA8, 0);
}

bool plait_decode_image(decoding *d) {
    spng_ctx *decoder = spng_ctx_new(0);
    bool done = decoder && decode(decoder, d);
    spng_ctx_free(decoder);
    return done;
}
