/* BMP, by stb_image. */
#include <stb/stb_image.h>

#include "plugins/image/codec.h"

/* Where the header's fields lie. The oldest header, of 12 bytes, has no compression. */
enum { START = 10, HEADER_BYTES = 14, OLD_BITS = 24, BITS = 28, COMPRESSION = 30 };
enum { RLE8 = 1, RLE4 = 2 };

static int64_t field(const decoding *d, int64_t at, int64_t bytes) {
    int64_t number = 0;
    for (int64_t i = 0; i < bytes && at + i < d->length; i++)
        number |= (int64_t)d->bytes[at + i] << 8 * i;
    return number;
}

bool plait_decode_image(decoding *d) {
    int width, height, channels;
    bool is_old = field(d, HEADER_BYTES, 4) == 12;
    if (!is_old && (field(d, COMPRESSION, 4) == RLE8 || field(d, COMPRESSION, 4) == RLE4))
        d->lacks = "run-length coding";
    if (d->lacks || !stbi_info_from_memory(d->bytes, (int)d->length, &width, &height, &channels))
        return false;
    /* The height is negative if the top row comes first. */
    int64_t rows = height < 0 ? -(int64_t)height : height;
    uint8_t *pixels = d->canvas(d, width, rows);
    /* stb_image would take what is missing at the end for zeros. */
    int64_t row_bytes = (width * field(d, is_old ? OLD_BITS : BITS, 2) + 31) / 32 * 4;
    if (!pixels || field(d, START, 4) + rows * row_bytes > d->length)
        return false;
    uint8_t *decoded =
        stbi_load_from_memory(d->bytes, (int)d->length, &width, &height, &channels, PIXEL_BYTES);
    if (!decoded)
        return false;
    memcpy(pixels, decoded, (size_t)width * height * PIXEL_BYTES);
    stbi_image_free(decoded);
    return true;
}
