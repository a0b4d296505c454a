/* The things that people most often take for a model, or for its data. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "plugins/onnx/reader.h"

#define WEB_PAGE "an HTML page: check the download's address"

typedef struct {
    size_t offset;
    const char *mark, *meaning;
} signature;

static const signature placeholders[] = {
    {0, "version https://git-lfs", "a Git LFS pointer: fetch the real file with 'git lfs pull'"},
    {0, "<!doctype html", WEB_PAGE},
    {0, "<html", WEB_PAGE},
    {0, "<head", WEB_PAGE},
    {0, "<body", WEB_PAGE},
    {0, "<!-- ", WEB_PAGE},
    {0, "<?xml", "an XML page, not ONNX: check the download's address"},
};

static const signature formats[] = {
    {4, "ORTM", "in ONNX Runtime's own format: use the .onnx file that it was converted from"},
    {4, "TFL3", "a TensorFlow Lite model: convert it to ONNX first"},
    {8, "{\"", "a safetensors file, which holds weights and no graph: export the model to ONNX"},
    {0, "PK\3\4", "a zip archive, such as a PyTorch checkpoint: export the model to ONNX"},
    {0, "\x80\2\x8a\n", "a PyTorch checkpoint: export the model to ONNX"},
    {0, "GGUF", "a GGUF file, not ONNX"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model: convert it to ONNX first"},
    {0, "\x93NUMPY", "a NumPy array, not ONNX"},
    {0, "\x1f\x8b", "compressed with gzip: unpack it first"},
    {257, "ustar", "a tar archive: unpack it first"},
    {0, "ir_version:", "ONNX as text: save it in the binary format"},
    {0, "\xff\xfe", "text in UTF-16, not ONNX"},
    {0, "{", "JSON, not ONNX"},
};

static const char *first_match(span file, const signature *table, int32_t count) {
    for (const signature *s = table; s < table + count; s++)
        if (file.length >= s->offset + strlen(s->mark) &&
            strncasecmp((const char *)file.at + s->offset, s->mark, strlen(s->mark)) == 0)
            return s->meaning;
    return NULL;
}

plait_status refuse_placeholder(span file) {
    static const uint8_t byte_order_mark[] = {0xef, 0xbb, 0xbf};
    const uint8_t *end = file.at + PLAIT_MIN(file.length, 4096), *at = file.at;
    while (at < end && (isspace(*at) || memchr(byte_order_mark, *at, sizeof byte_order_mark)))
        at++;
    file = (span){at, file.length - (at - file.at)};
    const char *meaning = first_match(file, placeholders, PLAIT_COUNT(placeholders));
    return meaning ? PLAIT_FAIL("it is %s", meaning) : PLAIT_OK;
}

const char *other_format(span file) {
    return first_match(file, formats, PLAIT_COUNT(formats));
}
