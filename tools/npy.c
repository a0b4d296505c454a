#include "tools/npy.h"

#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A file is this magic, two bytes of version, the header's length, a header such as
 *     {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
 * padded with spaces to a newline, and the data. */
#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, LENGTH_AT = 8, VERSION_1_HEADER_AT = 10, DATA_ALIGNMENT = 64 };

#define OWN_BYTE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')
#define FOREIGN_BYTE_ORDER (OWN_BYTE_ORDER == '<' ? '>' : '<')

/* As in "f4". */
static plait_text type_code(plait_dtype dtype) {
    const char *kind = dtype == PLAIT_BF16 || plait_is_narrow(dtype) ? "V"
                       : dtype == PLAIT_BOOL                         ? "b"
                       : plait_is_float(dtype)                       ? "f"
                       : plait_is_signed(dtype)                      ? "i"
                                                                     : "u";
    plait_text code = {""};
    plait_text_add(&code, "%s%zu", kind, plait_dtype_bytes(dtype));
    return code;
}

enum { CHARACTER_BYTES = 4 }; /* in UCS-4, and at most in UTF-8 */

static plait_status recode(iconv_t coding, const char *from, size_t length, char *to, size_t room) {
    if (iconv(coding, (char **)&from, &length, &to, &room) == (size_t)-1)
        return PLAIT_FAIL("a string is not valid Unicode");
    return PLAIT_OK;
}

static plait_status open_coding(const char *to, const char *from, iconv_t *coding) {
    *coding = iconv_open(to, from);
    return (intptr_t)*coding == -1 ? PLAIT_FAIL("cannot convert %s to %s: %m", from, to) : PLAIT_OK;
}

/* ---- Reading */

/* Where the key's value starts; an empty text if there is no such key. */
static const char *value_of(const char *header, const char *quoted_key) {
    const char *key = strstr(header, quoted_key);
    const char *after = key ? key + strlen(quoted_key) : "";
    return after + strspn(after, ": ");
}

static plait_status parse_dtype(const char *descr, plait_dtype *dtype, bool *swapped) {
    char order;
    char code[16];
    if (sscanf(descr, "'%c%15[^']", &order, code) != 2)
        return PLAIT_FAIL("the array does not hold plain numbers");
    *swapped = order == FOREIGN_BYTE_ORDER;
    *dtype = PLAIT_F8E5M2; /* the one narrow dtype that ml_dtypes gives a code of its own */
    if (strcmp(code, "f1") == 0)
        return PLAIT_OK;
    for (*dtype = 0; *dtype < PLAIT_DTYPE_LIMIT; ++*dtype)
        if (!plait_is_pointer(*dtype) && plait_dtype_bytes(*dtype) &&
            strcmp(code, type_code(*dtype).text) == 0)
            return PLAIT_OK;
    if (code[0] == 'O')
        return PLAIT_FAIL("the array holds Python objects; save strings with dtype=str");
    return PLAIT_FAIL("NumPy's dtype '%c%s' is not supported", order, code);
}

static plait_status parse_shape(const char *text, int32_t *rank, int64_t *dims) {
    if (*text++ != '(')
        return PLAIT_FAIL("the .npy header has no shape");
    for (*rank = 0; *text != ')';) {
        if (*rank == PLAIT_MAX_RANK)
            return PLAIT_FAIL("the array has more than %d axes", PLAIT_MAX_RANK);
        char *end;
        dims[(*rank)++] = strtoll(text, &end, 10);
        if (end == text)
            return PLAIT_FAIL("the .npy header has a faulty shape");
        text = end + strspn(end, "L, ");
    }
    return PLAIT_OK;
}

/* Ends the header with a NUL in place of its newline. */
static plait_status find_header(char *bytes, size_t length, const char **header, size_t *data_at) {
    if (length < LENGTH_AT + 4 || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0)
        return PLAIT_FAIL("this is not a .npy array");
    size_t length_bytes = bytes[MAGIC_BYTES] == 1 ? 2 : 4;
    size_t header_bytes = 0;
    for (size_t i = 0; i < length_bytes; i++)
        header_bytes |= (size_t)(uint8_t)bytes[LENGTH_AT + i] << 8 * i;
    *header = bytes + LENGTH_AT + length_bytes;
    *data_at = LENGTH_AT + length_bytes + header_bytes;
    if (header_bytes == 0 || *data_at > length)
        return PLAIT_FAIL("the .npy header is cut short");
    bytes[*data_at - 1] = '\0';
    return PLAIT_OK;
}

static void swap_byte_order(const plait_tensor *tensor) {
    size_t width = plait_dtype_bytes(tensor->dtype);
    char *end = (char *)tensor->data + plait_tensor_bytes(tensor);
    for (char *item = tensor->data; item < end; item += width)
        for (size_t i = 0; i < width / 2; i++) {
            char low = item[i];
            item[i] = item[width - 1 - i];
            item[width - 1 - i] = low;
        }
}

static void set_column_major(plait_tensor *tensor) {
    int32_t axes[PLAIT_MAX_RANK];
    for (int32_t position = 0; position < tensor->rank; position++)
        axes[position] = tensor->rank - 1 - position;
    plait_set_order(tensor, plait_order_make(tensor->rank, axes));
}

/* Each string has `width` bytes of `data`, and is padded with zeros. */
static plait_status decode_strings(plait_arena *arena, const char *coding_name, const char *data,
                                   size_t width, plait_tensor *tensor) {
    int64_t count = plait_tensor_count(tensor);
    char **strings = tensor->data = PLAIT_NEW(arena, char *, count);
    char *texts = strings ? plait_arena_allocate(arena, count, width + 1) : NULL;
    iconv_t coding;
    PLAIT_TRY(texts ? open_coding("UTF-8", coding_name, &coding) : PLAIT_FAILED);
    plait_status status = PLAIT_OK;
    for (int64_t i = 0; status == PLAIT_OK && i < count; i++) {
        strings[i] = texts + i * (width + 1);
        status = recode(coding, data + i * width, width, strings[i], width);
        size_t length = strlen(strings[i]);
        if (memcmp(strings[i] + length, strings[i] + length + 1, width - length) != 0)
            status = PLAIT_FAIL("a string holds a NUL character");
    }
    iconv_close(coding);
    return status;
}

/* `descr` is as in '<U5', for characters, or '|S5', for bytes. */
static plait_status parse_strings(plait_arena *arena, const char *descr, size_t length,
                                  plait_tensor *tensor) {
    bool is_bytes = descr[2] == 'S';
    size_t unit = is_bytes ? 1 : CHARACTER_BYTES, width = strtoull(descr + 3, NULL, 10);
    int64_t count = plait_tensor_count(tensor);
    if (count > 0 && (width == 0 || width > length / unit / count))
        return PLAIT_FAIL("the array of strings is cut short");
    const char *coding = is_bytes ? "UTF-8" : descr[1] == '>' ? "UCS-4BE" : "UCS-4LE";
    return decode_strings(arena, coding, tensor->data, count ? width * unit : 0, tensor);
}

plait_status plait_npy_parse(plait_arena *arena, char *bytes, size_t length, plait_tensor *tensor) {
    const char *header;
    size_t data_at;
    plait_dtype dtype = PLAIT_STRING;
    bool swapped = false;
    int32_t rank;
    int64_t dims[PLAIT_MAX_RANK];
    PLAIT_TRY(find_header(bytes, length, &header, &data_at));
    PLAIT_TRY(parse_shape(value_of(header, "'shape'"), &rank, dims));
    const char *descr = value_of(header, "'descr'");
    if (sscanf(descr, "'%*c%1[SU]", (char[2]){0}) != 1)
        PLAIT_TRY(parse_dtype(descr, &dtype, &swapped));
    PLAIT_TRY(plait_check_sizes(dtype, rank, dims));

    *tensor = plait_tensor_make(dtype, rank, dims, bytes + data_at);
    if (*value_of(header, "'fortran_order'") == 'T')
        set_column_major(tensor);
    if (dtype == PLAIT_STRING)
        return parse_strings(arena, descr, length - data_at, tensor);
    size_t data_bytes = plait_tensor_bytes(tensor);
    if (length - data_at < data_bytes)
        return PLAIT_FAIL("the array is cut short: %s takes %zu bytes, and there are %zu",
                          plait_tensor_text(tensor).text, data_bytes, length - data_at);
    if (data_at % sizeof(int64_t) != 0)
        tensor->data = memmove(bytes, tensor->data, data_bytes);
    if (swapped)
        swap_byte_order(tensor);
    for (size_t i = 0; dtype == PLAIT_BOOL && i < data_bytes; i++)
        ((uint8_t *)tensor->data)[i] = ((uint8_t *)tensor->data)[i] != 0;
    return PLAIT_OK;
}

/* ---- Writing */

static void write_header(const plait_tensor *tensor, const char *code, plait_npy_parts *npy) {
    plait_text shape = {""};
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        plait_text_add(&shape, "%" PRId64 ",", tensor->dims[axis]);

    char *text = npy->header + VERSION_1_HEADER_AT;
    int used = snprintf(text, sizeof npy->header - VERSION_1_HEADER_AT,
                        "{'descr': '%c%.20s', 'fortran_order': False, 'shape': (%s)}",
                        OWN_BYTE_ORDER, code, shape.text);
    npy->header_bytes = plait_round_up(VERSION_1_HEADER_AT + used + 1, DATA_ALIGNMENT);
    size_t padded = npy->header_bytes - VERSION_1_HEADER_AT;
    memset(text + used, ' ', padded - used);
    text[padded - 1] = '\n';
    npy->header[LENGTH_AT] = (char)(padded & 255);
    npy->header[LENGTH_AT + 1] = (char)(padded >> 8);
}

/* In UTF-8, all bytes of a character but the first begin with the bits 10. */
static size_t count_characters(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static plait_status encode_strings(plait_arena *arena, const plait_tensor *tensor,
                                   plait_npy_parts *npy) {
    const char *const *strings = tensor->data;
    size_t count = plait_tensor_count(tensor), width = 1;
    for (size_t i = 0; i < count; i++)
        width = PLAIT_MAX(width, count_characters(strings[i]));
    plait_text code = {""};
    plait_text_add(&code, "U%zu", width);
    write_header(tensor, code.text, npy);

    char *data = npy->data = plait_arena_allocate(arena, count, width * CHARACTER_BYTES);
    npy->data_bytes = count * width * CHARACTER_BYTES;
    iconv_t coding;
    PLAIT_TRY(data ? open_coding("WCHAR_T", "UTF-8", &coding) : PLAIT_FAILED);
    plait_status status = PLAIT_OK;
    for (size_t i = 0; status == PLAIT_OK && i < count; i++, data += width * CHARACTER_BYTES)
        status = recode(coding, strings[i], strlen(strings[i]), data, width * CHARACTER_BYTES);
    iconv_close(coding);
    return status;
}

plait_status plait_npy_encode(plait_arena *arena, const plait_tensor *tensor,
                              plait_npy_parts *npy) {
    *npy = (plait_npy_parts){
        .header = MAGIC "\1", .data = tensor->data, .data_bytes = plait_tensor_bytes(tensor)};
    if (tensor->dtype == PLAIT_LIST)
        return PLAIT_FAIL("a sequence or an optional is not an array");
    if (tensor->dtype == PLAIT_STRING)
        return encode_strings(arena, tensor, npy);
    write_header(tensor, type_code(tensor->dtype).text, npy);
    return PLAIT_OK;
}
