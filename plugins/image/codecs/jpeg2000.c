/* JPEG 2000, in its container or bare, by OpenJPEG. */
#include <openjpeg.h>

#include "plugins/image/codec.h"

static OPJ_SIZE_T read_stream(void *to, OPJ_SIZE_T count, void *stream) {
    int64_t got = read_bytes(stream, to, count);
    return got > 0 ? (OPJ_SIZE_T)got : (OPJ_SIZE_T)-1;
}

static OPJ_BOOL seek_stream(OPJ_OFF_T position, void *stream) {
    decoding *d = stream;
    d->position = position;
    return position <= d->length;
}

static OPJ_OFF_T skip_stream(OPJ_OFF_T count, void *stream) {
    return seek_stream(((decoding *)stream)->position + count, stream) ? count : -1;
}

/* One or two components are gray, with or without alpha. */
static bool paint(uint8_t *pixels, const opj_image_t *image, decoding *d) {
    uint32_t width = image->x1 - image->x0, height = image->y1 - image->y0;
    for (int channel = 0; channel < 3; channel++) {
        const opj_image_comp_t *part = &image->comps[image->numcomps < 3 ? 0 : channel];
        if (image->color_space > OPJ_CLRSPC_GRAY || part->w != width || part->h != height) {
            d->lacks = "colours other than whole RGB or gray";
            return false;
        }
        if (!part->data || part->prec < 1 || part->prec > 31)
            return false;
        int64_t bias = part->sgnd ? INT64_C(1) << (part->prec - 1) : 0;
        for (int64_t i = 0; i < (int64_t)width * height; i++)
            pixels[i * PIXEL_BYTES + channel] = (part->data[i] + bias) * 256 >> part->prec;
    }
    return true;
}

static bool decode(opj_codec_t *decoder, opj_stream_t *stream, opj_image_t **image, decoding *d) {
    opj_dparameters_t settings;
    opj_set_default_decoder_parameters(&settings);
    opj_stream_set_user_data(stream, d, NULL);
    opj_stream_set_user_data_length(stream, d->length);
    opj_stream_set_read_function(stream, read_stream);
    opj_stream_set_seek_function(stream, seek_stream);
    opj_stream_set_skip_function(stream, skip_stream);
    if (!opj_setup_decoder(decoder, &settings) || !opj_read_header(stream, decoder, image))
        return false;
    uint8_t *pixels = d->canvas(d, (*image)->x1 - (*image)->x0, (*image)->y1 - (*image)->y0);
    return pixels && opj_decode(decoder, stream, *image) && paint(pixels, *image, d);
}

bool plait_decode_image(decoding *d) {
    opj_codec_t *decoder = opj_create_decompress(d->bytes[0] ? OPJ_CODEC_J2K : OPJ_CODEC_JP2);
    opj_stream_t *stream = opj_stream_default_create(OPJ_TRUE);
    opj_image_t *image = NULL;
    bool done = decoder && stream && decode(decoder, stream, &image, d);
    opj_image_destroy(image);
    opj_stream_destroy(stream);
    opj_destroy_codec(decoder);
    return done;
}
