#include "tools/npy.h"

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
    const char *kind = dtype == PLAIT_BF16      ? "V"
                       : dtype == PLAIT_BOOL    ? "b"
                       : plait_is_float(dtype)  ? "f"
                       : plait_is_signed(dtype) ? "i"
                                                : "u";
    plait_text code = {""};
    plait_text_add(&code, "%s%zu", kind, plait_dtype_bytes(dtype));
    return code;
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
    for (*dtype = 0; *dtype < PLAIT_DTYPE_LIMIT; ++*dtype)
        if (plait_is_computable(*dtype) && strcmp(code, type_code(*dtype).text) == 0)
            return PLAIT_OK;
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

plait_status plait_npy_parse(char *bytes, size_t length, plait_tensor *tensor) {
    const char *header;
    size_t data_at;
    plait_dtype dtype = PLAIT_U8;
    bool swapped = false;
    int32_t rank;
    int64_t dims[PLAIT_MAX_RANK];
    PLAIT_TRY(find_header(bytes, length, &header, &data_at));
    PLAIT_TRY(parse_shape(value_of(header, "'shape'"), &rank, dims));
    const char *descr = value_of(header, "'descr'");
    if (rank == 0 && strncmp(descr, "'|S", 3) == 0)
        dims[rank++] = strtoll(descr + 3, NULL, 10);
    else
        PLAIT_TRY(parse_dtype(descr, &dtype, &swapped));
    PLAIT_TRY(plait_check_sizes(dtype, rank, dims));

    *tensor = plait_tensor_make(dtype, rank, dims, bytes + data_at);
    size_t data_bytes = plait_tensor_bytes(tensor);
    if (length - data_at < data_bytes)
        return PLAIT_FAIL("the array is cut short: %s takes %zu bytes, and there are %zu",
                          plait_tensor_text(tensor).text, data_bytes, length - data_at);
    if (*value_of(header, "'fortran_order'") == 'T')
        set_column_major(tensor);
    if (data_at % sizeof(int64_t) != 0)
        tensor->data = memmove(bytes, tensor->data, data_bytes);
    if (swapped)
        swap_byte_order(tensor);
    for (size_t i = 0; dtype == PLAIT_BOOL && i < data_bytes; i++)
        ((uint8_t *)tensor->data)[i] = ((uint8_t *)tensor->data)[i] != 0;
    return PLAIT_OK;
}

/* ---- Writing */

plait_npy_header plait_npy_header_for(const plait_tensor *tensor) {
    plait_text shape = {""};
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        plait_text_add(&shape, "%" PRId64 ",", tensor->dims[axis]);

    plait_npy_header header = {.bytes = MAGIC "\1"};
    char *text = header.bytes + VERSION_1_HEADER_AT;
    int used = snprintf(text, sizeof header.bytes - VERSION_1_HEADER_AT,
                        "{'descr': '%c%.3s', 'fortran_order': False, 'shape': (%s)}",
                        OWN_BYTE_ORDER, type_code(tensor->dtype).text, shape.text);
    header.length = plait_round_up(VERSION_1_HEADER_AT + used + 1, DATA_ALIGNMENT);
    size_t padded = header.length - VERSION_1_HEADER_AT;
    memset(text + used, ' ', padded - used);
    text[padded - 1] = '\n';
    header.bytes[LENGTH_AT] = (char)(padded & 255);
    header.bytes[LENGTH_AT + 1] = (char)(padded >> 8);
    return header;
}
