/* The stand-in driver refuses what the real one would, or the tests that use it prove little. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/standin/standin.h"
#include "tests/support/support.h"

enum { BYTES = 64 };
static CUstream stream;
static CUdeviceptr a, b;

static int open_device(void **state) {
    CUcontext context;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent(context) ||
           cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) || cuMemAlloc(&a, BYTES) ||
           cuMemAlloc(&b, BYTES);
}

static void *as_pointer(CUdeviceptr address) {
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static int first_byte(CUdeviceptr address) {
    unsigned char byte = 0;
    assert_int_equal(cuMemcpyDtoHAsync(&byte, address, 1, stream), 0);
    assert_int_equal(cuStreamSynchronize(stream), 0);
    return byte;
}

static void a_copy_needs_each_pointer_on_its_own_side_and_in_range(void **state) {
    char cpu[BYTES + 1] = {0};
    const CUresult refused = CUDA_ERROR_INVALID_VALUE;
    assert_int_equal(cuMemcpyHtoDAsync((uintptr_t)cpu, cpu, BYTES, stream), refused);
    assert_int_equal(cuMemcpyHtoDAsync(a, as_pointer(b), BYTES, stream), refused);
    assert_int_equal(cuMemcpyDtoHAsync(as_pointer(a), b, BYTES, stream), refused);
    assert_int_equal(cuMemcpyDtoDAsync(a, (uintptr_t)cpu, BYTES, stream), refused);
    assert_int_equal(cuMemcpyDtoHAsync(cpu, a, BYTES + 1, stream), refused);
    assert_int_equal(cuMemcpyDtoDAsync(a + 1, b, BYTES, stream), refused);
}

static void the_cpu_cannot_read_device_memory(void **state) {
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL);
        close(STDERR_FILENO);
        _exit(*(volatile char *)as_pointer(a) & 0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_not_equal(status, 0);
}

static void a_call_needs_a_current_context(void **state) {
    CUcontext context;
    assert_int_equal(cuCtxPopCurrent(&context), 0);
    assert_int_equal(cuMemsetD8Async(a, 0, BYTES, stream), CUDA_ERROR_INVALID_CONTEXT);
    assert_int_equal(cuCtxPushCurrent(context), 0);
}

static void work_waits_for_its_own_stream(void **state) {
    assert_int_equal(cuMemsetD8Async(a, 1, BYTES, stream), 0);
    assert_int_equal(cuMemsetD8Async(a, 2, BYTES, NULL), 0);
    assert_int_equal(first_byte(a), 1);
    assert_int_equal(cuStreamSynchronize(NULL), 0);
    assert_int_equal(first_byte(a), 2);
}

static void captured_work_runs_only_on_replay(void **state) {
    CUgraph graph;
    CUgraphExec executable;
    assert_int_equal(cuMemsetD8Async(b, 3, BYTES, stream), 0);
    assert_int_equal(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), 0);
    assert_int_equal(cuMemcpyDtoDAsync(b, a, BYTES, stream), 0);
    assert_int_equal(cuStreamEndCapture(stream, &graph), 0);
    assert_int_equal(cuGraphInstantiateWithFlags(&executable, graph, 0), 0);
    assert_int_equal(first_byte(b), 3);
    assert_int_equal(cuMemsetD8Async(a, 4, BYTES, stream), 0);
    assert_int_equal(cuGraphLaunch(executable, stream), 0);
    assert_int_equal(first_byte(b), 4);
    assert_int_equal(cuGraphDestroy(graph) | cuGraphExecDestroy(executable), 0);
}

static void a_forbidden_call_spoils_the_capture(void **state) {
    for (int call = 0; call < 4; call++) {
        CUgraph graph;
        CUdeviceptr more;
        assert_int_equal(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), 0);
        assert_int_equal(call == 0   ? cuMemAlloc(&more, BYTES)
                         : call == 1 ? cuStreamSynchronize(stream)
                         : call == 2 ? cuMemcpyHtoDAsync(a, &call, sizeof call, stream)
                                     : cuMemsetD8Async(a, 0, BYTES, NULL),
                         CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        assert_int_equal(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    }
}

static void work_on_freed_memory_fails_every_later_call(void **state) {
    CUdeviceptr gone;
    assert_int_equal(cuMemAlloc(&gone, BYTES), 0);
    assert_int_equal(cuMemsetD8Async(gone, 0, BYTES, stream), 0);
    assert_int_equal(cuMemFree(gone), 0);
    assert_int_equal(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(cuMemsetD8Async(a, 0, BYTES, stream), CUDA_ERROR_ILLEGAL_ADDRESS);
    standin_recover();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_copy_needs_each_pointer_on_its_own_side_and_in_range),
        TEST(the_cpu_cannot_read_device_memory),
        TEST(a_call_needs_a_current_context),
        TEST(work_waits_for_its_own_stream),
        TEST(captured_work_runs_only_on_replay),
        TEST(a_forbidden_call_spoils_the_capture),
        TEST(work_on_freed_memory_fails_every_later_call),
    };
    return cmocka_run_group_tests(tests, open_device, NULL);
}
