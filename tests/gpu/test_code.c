/* What is compiled, and when; and the caches that spare NVRTC. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/gpu/fused.h"
#include "tests/standin/kernels/image.h"
#include "tests/standin/standin.h"

static const char difference[] = "graph (x: f32[N,M], z: f32[K]) { y = Sub(x, z)  return y }";
static char folder[] = "/tmp/plait-test-XXXXXX";

static int make_cache(void **state) {
    return !mkdtemp(folder) || setenv("XDG_CACHE_HOME", folder, 1);
}

/* The last one's path, if any. */
static const char *entries(size_t *count) {
    glob_t found = {0};
    glob(formatted("%s/plait/cubins/*", folder), 0, NULL, &found);
    *count = found.gl_pathc;
    const char *last = *count ? formatted("%s", found.gl_pathv[*count - 1]) : NULL;
    globfree(&found);
    return last;
}

static void empty_cache(void) {
    size_t count;
    for (const char *path; (path = entries(&count));)
        assert_int_equal(unlink(path), 0);
}

static long compilations_for(const char *graph, tensors inputs) {
    long before = standin_compilations();
    expect_like_reference(FUSED, graph, inputs, 1e-6);
    return standin_compilations() - before;
}

static void a_new_size_or_layout_compiles_nothing(void **state) {
    plait_model *model = parsed(FUSED, difference);
    expect_close(run(model, INPUTS("f32[1,2] {1, 2}", "f32[1] {10}"))[0],
                 tensor("f32[1,2] {-9, -8}"), 0);
    int64_t loads = standin_calls("cuModuleLoadData");
    expect_close(run(model, INPUTS("f32[2,1] {1, 2}", "f32[2] {10, 20}"))[0],
                 tensor("f32[2,2] {-9, -19, -8, -18}"), 0);
    expect_close(run(model, INPUTS("f32[99,1000] {1}", "f32[1000] {3}"))[0],
                 tensor("f32[99,1000] {-2}"), 0);
    assert_int_equal(standin_calls("cuModuleLoadData"), loads);
}

static void groups_that_differ_in_sizes_and_constants_share_a_module(void **state) {
    int64_t loads = standin_calls("cuModuleLoadData");
    plait_model *model = parsed(FUSED, "graph (x: f32[2], z: f32[3,1]) { a = Sub(x, f32[] {1})"
                                       "  b = Sub(z, f32[] {2})  return a, b }");
    tensors got = run(model, INPUTS("f32[2] {5}", "f32[3,1] {5}"));
    expect_close(got[0], tensor("f32[2] {4}"), 0);
    expect_close(got[1], tensor("f32[3,1] {3}"), 0);
    assert_int_equal(standin_calls("cuModuleLoadData") - loads, 1);
}

static void the_disk_serves_a_later_model_and_a_damaged_entry_is_rebuilt(void **state) {
    tensors inputs = INPUTS("f32[2,3]", "f32[3]");
    empty_cache();
    assert_int_equal(compilations_for(difference, inputs), 1);
    assert_int_equal(compilations_for(difference, inputs), 0);
    size_t count;
    FILE *entry = fopen(entries(&count), "r+");
    assert_non_null(entry);
    assert_int_equal(fseek(entry, -100, SEEK_END), 0);
    fputc('#', entry);
    fclose(entry);
    assert_int_equal(compilations_for(difference, inputs), 1);
    assert_int_equal(compilations_for(difference, inputs), 0);
}

static void a_cache_that_others_can_write_is_not_used(void **state) {
    tensors inputs = INPUTS("f32[2,3]", "f32[3]");
    compilations_for(difference, inputs);
    assert_int_equal(chmod(formatted("%s/plait/cubins", folder), 0777), 0);
    assert_int_equal(compilations_for(difference, inputs), 1);
    empty_cache();
    assert_int_equal(compilations_for(difference, inputs), 1);
    size_t count;
    assert_null(entries(&count));
    rmdir(formatted("%s/plait/cubins", folder));
    rmdir(formatted("%s/plait", folder));
    rmdir(folder);
}

static plait_tensor on_device(plait_model *model, const char *text, size_t bytes) {
    plait_tensor copy = *tensor(text);
    CUdeviceptr address;
    assert_int_equal(cuMemAlloc(&address, bytes), 0);
    memcpy(standin_memory(address, bytes), copy.data, plait_tensor_bytes(&copy));
    memcpy(&copy.data, &address, sizeof address);
    copy.device = plait_model_device(model, "cuda");
    return copy;
}

/* A small allocation and a large one lie far apart, and x has a row in each. */
static void offsets_past_32_bits_get_a_kernel_of_their_own(void **state) {
    plait_model *model = parsed(FUSED, "graph (x: f32[2,4], z: f32[4]) { d = Sub(x, z)"
                                       "  y = ReduceSum(d, i64[1] {0})  return d, y }");
    CUcontext context;
    assert_int_equal(cuDevicePrimaryCtxRetain(&context, 0) ?: cuCtxPushCurrent(context), 0);
    plait_tensor x = on_device(model, "f32[2,4] {1}", 32);
    plait_tensor z = on_device(model, "f32[4] {1, 2, 3, 4}", 40 << 20);
    x.strides[0] = (float *)z.data - (float *)x.data;
    assert_true(x.strides[0] > UINT32_MAX || -x.strides[0] > UINT32_MAX);
    tensors got = run(model, (const plait_tensor *[]){&x, &z});
    expect_close(got[0], tensor("f32[2,4] {0, -1, -2, -3, 0, 0, 0, 0}"), 0);
    expect_close(got[1], tensor("f32[1,4] {0, -1, -2, -3}"), 0);
    assert_int_equal(cuMemFree((uintptr_t)x.data) ?: cuMemFree((uintptr_t)z.data), 0);
    assert_int_equal(cuCtxPopCurrent(&context), 0);
}

static void a_step_shows_its_source_which_holds_nothing_of_the_model(void **state) {
    plait_model *model = parsed(FUSED, "graph (secret: f32[777]) { y = Sub(secret, f32[] {555})"
                                       "  return y }");
    const char *source = report(model, NULL)->steps[1]->source;
    assert_non_null(strstr(source, "prim::sub"));
    assert_null(strstr(source, "secret") ?: strstr(source, "777") ?: strstr(source, "555"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_new_size_or_layout_compiles_nothing),
        TEST(groups_that_differ_in_sizes_and_constants_share_a_module),
        TEST(offsets_past_32_bits_get_a_kernel_of_their_own),
        TEST(a_step_shows_its_source_which_holds_nothing_of_the_model),
        TEST(the_disk_serves_a_later_model_and_a_damaged_entry_is_rebuilt),
        TEST(a_cache_that_others_can_write_is_not_used),
    };
    return cmocka_run_group_tests(tests, make_cache, NULL);
}
