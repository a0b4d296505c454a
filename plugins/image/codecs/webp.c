/* WebP, by libwebp. */
#include <webp/decode.h>

#include "plugins/image/codec.h"

bool plait_decode_image(decoding *d) {
    WebPBitstreamFeatures image;
    if (WebPGetFeatures(d->bytes, d->length, &image) != VP8_STATUS_OK)
        return false;
    if (image.has_animation) {
        d->lacks = "animation";
        return false;
    }
    uint8_t *pixels = d->canvas(d, image.width, image.height);
    int row = image.width * PIXEL_BYTES;
    return pixels &&
           WebPDecodeRGBAInto(d->bytes, d->length, pixels, (size_t)row * image.height, row);
}
