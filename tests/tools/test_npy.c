/* The .npy reader, on files that NumPy does not write today but that others do, and on damage. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sdk/base/copy.h"
#include "tests/support/support.h"
#include "tools/npy.h"

enum { FILE_BYTES = 512 };

typedef struct npy_file {
    _Alignas(int64_t) char bytes[FILE_BYTES];
    size_t length;
} npy_file;

/* With no padding after the header, so the data lie wherever it ends. */
static npy_file file_with(int version, const char *header, const void *data, size_t data_bytes) {
    npy_file file = {.bytes = "\x93NUMPY"};
    size_t header_at = version == 1 ? 10 : 12;
    size_t header_bytes = strlen(header) + 1;
    file.bytes[6] = (char)version;
    file.bytes[8] = (char)header_bytes;
    snprintf(file.bytes + header_at, FILE_BYTES - header_at, "%s\n", header);
    memcpy(file.bytes + header_at + header_bytes, data, data_bytes);
    file.length = header_at + header_bytes + data_bytes;
    return file;
}

static void expect_array(npy_file file, const char *wanted) {
    PLAIT_SCOPED_ARENA(arena);
    plait_tensor got;
    assert_int_equal(plait_npy_parse(&arena, file.bytes, file.length, &got), PLAIT_OK);
    assert_int_equal((uintptr_t)got.data % plait_dtype_bytes(got.dtype), 0);
    plait_tensor *row_major = tensor(plait_tensor_text(&got).text);
    plait_copy(row_major, &got);
    expect_close(row_major, tensor(wanted), 0);
}

static void expect_bad_header(const char *header, const char *part) {
    PLAIT_SCOPED_ARENA(arena);
    npy_file file = file_with(1, header, "\0\0\0\0", 4);
    assert_int_equal(plait_npy_parse(&arena, file.bytes, file.length, &(plait_tensor){0}),
                     PLAIT_FAILED);
    expect_error(part);
}

static void each_version_is_read_from_any_offset(void **state) {
    const double data[] = {1.5, -2};
    for (int version = 1; version <= 3; version++)
        for (int spaces = 0; spaces < 8; spaces++) {
            const char *header = formatted("{'shape': (2L,), 'descr': '=f8'%*s}", spaces, "");
            expect_array(file_with(version, header, data, sizeof data), "f64[2] {1.5, -2}");
        }
}

static void big_endian_columns_keep_their_meaning(void **state) {
    const char *header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }";
    expect_array(file_with(1, header, "\0\1\0\2\0\3\0\4\0\5\1\0", 12),
                 "i16[2,3] {1, 3, 5, 2, 4, 256}");
}

static void a_character_outside_unicode_is_refused(void **state) {
    PLAIT_SCOPED_ARENA(arena);
    npy_file file = file_with(1, "{'descr': '>U1', 'shape': ()}", "\x7f\0\0\0", 4);
    assert_int_equal(plait_npy_parse(&arena, file.bytes, file.length, &(plait_tensor){0}),
                     PLAIT_FAILED);
    expect_error("not valid Unicode");
}

static void any_byte_but_zero_becomes_a_proper_true(void **state) {
    PLAIT_SCOPED_ARENA(arena);
    npy_file file = file_with(1, "{'descr': '|b1', 'shape': (3,)}", "\0\1\xff", 3);
    plait_tensor got;
    assert_int_equal(plait_npy_parse(&arena, file.bytes, file.length, &got), PLAIT_OK);
    assert_memory_equal(got.data, "\0\1\1", 3);
}

static void faulty_headers_are_refused(void **state) {
    expect_bad_header("{'shape': (1,)}", "plain numbers");
    expect_bad_header("{'descr': '<f4'}", "no shape");
    expect_bad_header("{'descr': '<f4', 'shape': (1, x)}", "faulty shape");
    expect_bad_header("{'descr': '<f4', 'shape': (1", "faulty shape");
    expect_bad_header("{'descr': '<f4', 'shape': (-1, -1)}", "negative");
    expect_bad_header("{'descr': '<f4', 'shape': (4294967296, 4294967296)}", "limit");
    expect_bad_header("{'descr': '<f4', 'shape': (1,1,1,1,1,1,1,1,1,1,1)}", "more than 10 axes");
    expect_bad_header("{'descr': '<U2', 'shape': (1,)}", "cut short");
    expect_bad_header("{'descr': '<U4611686018427387904', 'shape': (4,)}", "cut short");
    expect_bad_header("{'descr': '<M8', 'shape': (1,)}", "'<M8' is not supported");
}

static void a_written_file_reads_back_and_no_part_of_it_does(void **state) {
    PLAIT_SCOPED_ARENA(arena);
    const plait_tensor *array = tensor("f32[2,3]");
    plait_npy_parts npy;
    assert_int_equal(plait_npy_encode(&arena, array, &npy), PLAIT_OK);
    npy_file whole = {.length = npy.header_bytes + npy.data_bytes};
    memcpy(mempcpy(whole.bytes, npy.header, npy.header_bytes), npy.data, npy.data_bytes);

    /* Each part has a block of its own, so that ASan sees a read past its end. */
    for (size_t length = 1; length <= whole.length; length++) {
        char *part = malloc(length);
        assert_non_null(part);
        memcpy(part, whole.bytes, length);
        plait_tensor got;
        plait_status status = plait_npy_parse(&arena, part, length, &got);
        assert_int_equal(status, length == whole.length ? PLAIT_OK : PLAIT_FAILED);
        if (status == PLAIT_OK)
            expect_close(&got, array, 0);
        free(part);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_version_is_read_from_any_offset),
        TEST(big_endian_columns_keep_their_meaning),
        TEST(a_character_outside_unicode_is_refused),
        TEST(any_byte_but_zero_becomes_a_proper_true),
        TEST(faulty_headers_are_refused),
        TEST(a_written_file_reads_back_and_no_part_of_it_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
