/* The stand-in runs kernels as a GPU would, and refuses those that would fail on one. */
#include "tests/standin/kernels/image.h"
#include "tests/standin/standin.h"
#include "tests/support/support.h"

enum { COUNT = 128 };
enum { SUMS, COPIES_WIDE, STORES, WAITS_BY_HALVES, SHUFFLES_BY_HALVES, OVERRUNS_SHARED };

static const char image[] =
    IMAGE_MARK " --gpu-architecture=sm_90\n"
               "struct argument { int *data; int what, at; };\n"
               "extern \"C\" __global__ void __launch_bounds__(64) probe(argument a) {\n"
               "    __shared__ int totals[2];\n"
               "    int x = blockIdx.x * 64 + threadIdx.x;\n"
               "    if (a.what == 0) {\n"
               "        for (int lanes = 1; lanes < 32; lanes *= 2)\n"
               "            x += __shfl_xor_sync(~0u, x, lanes);\n"
               "        totals[threadIdx.x / 32] = x;\n"
               "        __syncthreads();\n"
               "        a.data[blockIdx.x * 64 + threadIdx.x] = totals[0] + totals[1];\n"
               "    }\n"
               "    if (a.what == 1) *(uint4 *)a.data = *(uint4 *)(a.data + a.at);\n"
               "    if (a.what == 2) a.data[a.at] = 0;\n"
               "    if (a.what == 3 && x < 32) __syncthreads();\n"
               "    if (a.what == 4 && x < 16) __shfl_xor_sync(~0u, x, 1);\n"
               "    if (a.what == 5) totals[a.at] = 0;\n"
               "}\n";

typedef struct {
    CUdeviceptr data;
    int what, at;
} argument;

static CUfunction probe;
static CUdeviceptr data;

static int open_device(void **state) {
    CUcontext context;
    CUmodule module;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent(context) ||
           cuMemAlloc(&data, COUNT * sizeof(int)) || cuModuleLoadData(&module, image) ||
           cuModuleGetFunction(&probe, module, "probe");
}

static CUresult launch_on(unsigned blocks, unsigned threads, argument a) {
    CUresult result = cuLaunchKernel(probe, blocks, 1, 1, threads, 1, 1, 0, NULL, (void *[]){&a}, 0)
                          ?: cuStreamSynchronize(NULL);
    standin_recover();
    return result;
}

static CUresult launch(int what, int at) {
    return launch_on(2, 64, (argument){data, what, at});
}

static void threads_meet_at_shuffles_and_barriers(void **state) {
    for (int time = 0; time < 2; time++) {
        assert_int_equal(launch(SUMS, 0), 0);
        const int *sums = standin_memory(data, COUNT * sizeof(int));
        for (int i = 0; i < COUNT; i++)
            assert_int_equal(sums[i], i < 64 ? 63 * 32 : 191 * 32);
    }
}

static void a_wide_load_must_be_aligned(void **state) {
    assert_int_equal(launch(COPIES_WIDE, 4), 0);
    assert_int_equal(launch(COPIES_WIDE, 2), CUDA_ERROR_MISALIGNED_ADDRESS);
}

static void an_access_must_lie_in_an_allocation_on_the_device(void **state) {
    int on_cpu = 0;
    assert_int_equal(launch(STORES, COUNT - 1), 0);
    assert_int_equal(launch(STORES, COUNT), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(launch(STORES, -1), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(launch_on(1, 1, (argument){(uintptr_t)&on_cpu, STORES}),
                     CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(launch(OVERRUNS_SHARED, 1), 0);
    assert_int_equal(launch(OVERRUNS_SHARED, 2), CUDA_ERROR_LAUNCH_FAILED);
}

static void all_threads_must_come_to_a_barrier_or_a_shuffle(void **state) {
    assert_int_equal(launch(WAITS_BY_HALVES, 0), CUDA_ERROR_LAUNCH_FAILED);
    assert_int_equal(launch(SHUFFLES_BY_HALVES, 0), CUDA_ERROR_LAUNCH_FAILED);
    assert_int_equal(launch(SUMS, 0), 0);
}

static void a_launch_must_keep_to_the_limits(void **state) {
    const argument a = {data, STORES};
    assert_int_equal(launch_on(1, 65, a), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(launch_on(1, 0, a), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(launch_on(0, 1, a), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(launch_on(1U << 31, 1, a), CUDA_ERROR_INVALID_VALUE);
}

static void a_module_must_be_for_the_device_and_hold_the_kernel(void **state) {
    CUmodule module;
    CUfunction function;
    assert_int_equal(cuModuleLoadData(&module, IMAGE_MARK " --gpu-architecture=sm_80\n"),
                     CUDA_ERROR_NO_BINARY_FOR_GPU);
    assert_int_equal(cuModuleLoadData(&module, "garbage"), CUDA_ERROR_INVALID_IMAGE);
    assert_int_equal(cuModuleLoadData(&module, image), 0);
    assert_int_equal(cuModuleGetFunction(&function, module, "robe"), CUDA_ERROR_NOT_FOUND);
    assert_int_equal(cuModuleUnload(module), 0);
    assert_int_equal(cuModuleUnload(module), CUDA_ERROR_INVALID_HANDLE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(threads_meet_at_shuffles_and_barriers),
        TEST(a_wide_load_must_be_aligned),
        TEST(an_access_must_lie_in_an_allocation_on_the_device),
        TEST(all_threads_must_come_to_a_barrier_or_a_shuffle),
        TEST(a_launch_must_keep_to_the_limits),
        TEST(a_module_must_be_for_the_device_and_hold_the_kernel),
    };
    return cmocka_run_group_tests(tests, open_device, NULL);
}
