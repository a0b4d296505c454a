/* JPEG, by libjpeg-turbo, whose upsampling is the one that ONNX prescribes. */
#include <turbojpeg.h>

#include "plugins/image/codec.h"

static bool decode(tjhandle decoder, decoding *d) {
    int width = 0, height = 0, subsampling, colours = TJCS_RGB;
    if (tjDecompressHeader3(decoder, d->bytes, d->length, &width, &height, &subsampling, &colours))
        return false;
    if (colours == TJCS_CMYK || colours == TJCS_YCCK) {
        d->lacks = "CMYK colours";
        return false;
    }
    uint8_t *pixels = d->canvas(d, width, height);
    return pixels &&
           !tjDecompress2(decoder, d->bytes, d->length, pixels, width, 0, height, TJPF_RGBX,
                          TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS);
}

bool plait_decode_image(decoding *d) {
    tjhandle decoder = tjInitDecompress();
    if (!decoder)
        return false;
    bool done = decode(decoder, d);
    tjDestroy(decoder);
    return done;
}
