/* ImageDecoder. A format's codec, and the library under it, are opened when a run first meets that
 * format, so other models pay nothing for them. */
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "plugins/image/codec.h"
#include "sdk/op/rules.h"

#define PIXEL_FORMATS "RGB BGR Grayscale"
enum { RGB, BGR, GRAY };

enum { MOST_PIXELS = 1 << 27 };

/* How each kind of file begins. A ? stands for any byte. */
static const struct {
    const char *codec, *signature;
} formats[] = {
    {"bmp", "BM"},
    {"jpeg", "\xff\xd8\xff"},
    {"jpeg2000", "????jP"},
    {"jpeg2000", "\xff\x4f\xff\x51"},
    {"png", "\x89PNG"},
    {"pnm", "P"},
    {"tiff", "II"},
    {"tiff", "MM"},
    {"webp", "RIFF????WEBP"},
};

static const char *codec_for(const decoding *d) {
    for (int32_t i = 0; i < PLAIT_COUNT(formats); i++) {
        const uint8_t *wanted = (const uint8_t *)formats[i].signature;
        int64_t at = 0;
        while (wanted[at] && at < d->length && (wanted[at] == '?' || wanted[at] == d->bytes[at]))
            at++;
        if (!wanted[at])
            return formats[i].codec;
    }
    return NULL;
}

typedef struct {
    decoding public;
    plait_status status;
    int64_t width, height;
    uint8_t *pixels;
} picture;

static uint8_t *make_canvas(decoding *d, int64_t width, int64_t height) {
    picture *p = (picture *)d;
    if (width < 1 || height < 1)
        return NULL;
    if (width > MOST_PIXELS / height) {
        p->status =
            PLAIT_FAIL("the image has %" PRId64 " by %" PRId64 " pixels, more than %d in all",
                       width, height, MOST_PIXELS);
        return NULL;
    }
    p->width = width;
    p->height = height;
    p->pixels = host->allocate(width * height * PIXEL_BYTES);
    p->status = p->pixels ? PLAIT_OK : PLAIT_FAILED;
    return p->pixels;
}

/* As ONNX asks, a file that is corrupt leaves the picture empty. */
static plait_status decode(const char *codec, picture *p) {
    Dl_info plugin;
    char path[PATH_MAX];
    if (!dladdr(formats, &plugin))
        return PLAIT_FAIL("the image plugin cannot find its own file");
    snprintf(path, sizeof path, "%s.%s.codec", plugin.dli_fname, codec);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    __typeof__(plait_decode_image) *decode_image =
        library ? dlsym(library, "plait_decode_image") : NULL;
    if (!decode_image)
        return PLAIT_FAIL("to decode %s, build Plait with that format's library: %s", codec,
                          dlerror());
    if (!decode_image(&p->public))
        p->width = p->height = 0;
    dlclose(library);
    return p->public.lacks ? PLAIT_FAIL("%s with %s is not supported", codec, p->public.lacks)
                           : p->status;
}

/* Gray has the weights of ITU-R 601, in 65536ths. */
static plait_status deliver(const plait_run *run, const picture *p) {
    int32_t format = choice_of(run->node, "pixel_format", PIXEL_FORMATS);
    int64_t dims[] = {p->height, p->width, format == GRAY ? 1 : 3};
    PLAIT_TRY(run->allocate_output(run, 0, 3, dims));
    uint8_t *to = run->outputs[0]->data;
    for (int64_t i = 0; i < p->width * p->height; i++) {
        const uint8_t *rgb = p->pixels + i * PIXEL_BYTES;
        if (format == GRAY)
            *to++ = (19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16;
        for (int32_t c = 0; format != GRAY && c < 3; c++)
            *to++ = rgb[format == BGR ? 2 - c : c];
    }
    return PLAIT_OK;
}

static plait_status decoder_run(const plait_run *run) {
    picture p = {{run->inputs[0]->data, run->inputs[0]->dims[0], .canvas = make_canvas}};
    if (p.public.length > INT32_MAX)
        return PLAIT_FAIL("the file is larger than 2 GB");
    const char *codec = codec_for(&p.public);
    plait_status status = codec ? decode(codec, &p) : PLAIT_OK;
    status = status == PLAIT_OK ? deliver(run, &p) : status;
    host->free(p.pixels);
    return status;
}

static plait_status decoder_shape(const plait_shape *call) {
    PLAIT_TRY(need_choice(call->node, "pixel_format", PIXEL_FORMATS));
    PLAIT_TRY(plait_need_rank(call, 0, 1, 1));
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_ONLY(PLAIT_U8)));
    PLAIT_TRY(plait_set_rank(call->outputs[0], 3));
    call->outputs[0]->dims[2] =
        choice_of(call->node, "pixel_format", PIXEL_FORMATS) == GRAY ? 1 : 3;
    return PLAIT_OK;
}

static const plait_op image_ops[] = {
    PLAIT_OP("ImageDecoder", 1, 1, .flags = PLAIT_OP_SIZES_ITSELF,
             .attrs = PLAIT_ATTRS(PLAIT_STRING("pixel_format", "RGB")), .shape = decoder_shape,
             .run = decoder_run),
    {0},
};
static const plait_op *const tables[] = {image_ops, NULL};

PLAIT_PLUGIN(.summary = "ImageDecoder, for BMP, JPEG, JPEG 2000, PNG, PNM, TIFF and WebP",
             .op_tables = tables)
