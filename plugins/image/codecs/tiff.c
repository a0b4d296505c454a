/* TIFF, by libtiff. */
#include <tiffio.h>

#include "plugins/image/codec.h"

static tmsize_t read_stream(thandle_t stream, void *to, tmsize_t count) {
    return read_bytes(stream, to, count);
}

static tmsize_t write_stream(thandle_t stream, void *from, tmsize_t count) {
    return 0;
}

static toff_t seek_stream(thandle_t stream, toff_t offset, int whence) {
    decoding *d = stream;
    offset += whence == SEEK_CUR ? d->position : whence == SEEK_END ? d->length : 0;
    d->position = (int64_t)offset;
    return offset;
}

static int close_stream(thandle_t stream) {
    return 0;
}

static toff_t stream_length(thandle_t stream) {
    return ((const decoding *)stream)->length;
}

static int keep_quiet(TIFF *file, void *arg, const char *where, const char *format, va_list args) {
    return 1;
}

static bool decode(TIFF *file, decoding *d) {
    uint32_t width = 0, height = 0;
    uint16_t n_extras = 0, *extras;
    char reason[1024];
    TIFFGetField(file, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(file, TIFFTAG_IMAGELENGTH, &height);
    /* libtiff would multiply the colours by any other alpha. */
    if (TIFFGetField(file, TIFFTAG_EXTRASAMPLES, &n_extras, &extras) && n_extras == 1)
        TIFFSetField(file, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_ASSOCALPHA});
    if (!TIFFRGBAImageOK(file, reason)) {
        d->lacks = "this kind of samples or compression";
        return false;
    }
    void *pixels = d->canvas(d, width, height);
    return pixels && TIFFReadRGBAImageOriented(file, width, height, pixels, ORIENTATION_TOPLEFT, 1);
}

bool plait_decode_image(decoding *d) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return false;
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, INT32_MAX / 2);
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_quiet, NULL);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_quiet, NULL);
    TIFF *file = TIFFClientOpenExt("image", "rm", d, read_stream, write_stream, seek_stream,
                                   close_stream, stream_length, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    if (!file)
        return false;
    bool done = decode(file, d);
    TIFFClose(file);
    return done;
}
