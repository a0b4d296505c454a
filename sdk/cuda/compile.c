#include "sdk/cuda/compile.h"

#include <nvrtc.h>
#include <string.h>

#include "sdk/base/map.h"
#include "sdk/cache/disk.h"

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcCompileProgram)                                                                         \
    X(nvrtcCreateProgram)                                                                          \
    X(nvrtcDestroyProgram)                                                                         \
    X(nvrtcGetCUBIN)                                                                               \
    X(nvrtcGetCUBINSize)                                                                           \
    X(nvrtcGetErrorString)                                                                         \
    X(nvrtcGetProgramLog)                                                                          \
    X(nvrtcGetProgramLogSize)                                                                      \
    X(nvrtcVersion)

static struct { NVRTC_FUNCTIONS(PLAIT_FUNCTION_FIELD) } nvrtc;

#if CUDA_VERSION < 13000
PLAIT_LIBRARY(library, "libnvrtc.so.12", nvrtc, NVRTC_FUNCTIONS);
#else
PLAIT_LIBRARY(library, "libnvrtc.so.13", nvrtc, NVRTC_FUNCTIONS);
#endif

/* NVRTC recurses deeply, and the caller's thread may have a small stack. */
enum { COMPILER_STACK_BYTES = 32 << 20, MOST_OPTIONS = 12 };

struct plait_gpu_code {
    plait_arena arena;
    plait_gpu gpu;
    pthread_mutex_t lock;
    plait_map by_source;
    PLAIT_ARRAY(CUmodule) modules;
};

/* ---- NVRTC */

typedef struct {
    int version; /* as CUDA_VERSION counts */
    plait_text architecture;
    const char *options[MOST_OPTIONS];
    int n_options;
    nvrtcProgram program;
    nvrtcResult result;
} compilation;

static plait_status nvrtc_status(nvrtcResult result) {
    return result ? PLAIT_FAIL("NVRTC failed: %s", nvrtc.nvrtcGetErrorString(result)) : PLAIT_OK;
}

static plait_status choose_options(compilation *c, int32_t architecture) {
    static const struct {
        int since;
        const char *text;
    } options[] = {
        {12000, "--fmad=false"},
        {12000, "--ftz=false"},
        {12000, "--prec-div=true"},
        {12000, "--prec-sqrt=true"},
        {12000, "--modify-stack-limit=false"}, /* which is the whole process's */
        {12040, "--minimal"},
        {12090, "--no-cache"}, /* NVRTC's own, beside ours */
    };
    int major, minor;
    PLAIT_TRY(nvrtc_status(nvrtc.nvrtcVersion(&major, &minor)));
    c->version = 1000 * major + 10 * minor;
    plait_text_add(&c->architecture, "--gpu-architecture=sm_%d", architecture);
    c->options[c->n_options++] = c->architecture.text;
    for (int32_t i = 0; i < PLAIT_COUNT(options) && options[i].since <= c->version; i++)
        c->options[c->n_options++] = options[i].text;
    return PLAIT_OK;
}

static void *run_compiler(void *argument) {
    compilation *c = argument;
    c->result = nvrtc.nvrtcCompileProgram(c->program, c->n_options, c->options);
    return NULL;
}

static plait_status compile_on_large_stack(compilation *c) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, COMPILER_STACK_BYTES);
    int error = pthread_create(&thread, &attributes, run_compiler, c);
    pthread_attr_destroy(&attributes);
    if (error)
        return PLAIT_FAIL("cannot start a thread for NVRTC: %s", strerror(error));
    pthread_join(thread, NULL);
    return PLAIT_OK;
}

static plait_status fail_with_log(plait_arena *arena, const compilation *c) {
    size_t length;
    PLAIT_TRY(nvrtc_status(nvrtc.nvrtcGetProgramLogSize(c->program, &length)));
    char *log = PLAIT_NEW(arena, char, length + 1);
    if (!log)
        return PLAIT_FAILED;
    PLAIT_TRY(nvrtc_status(nvrtc.nvrtcGetProgramLog(c->program, log)));
    return PLAIT_FAIL("NVRTC cannot compile a kernel (%s): %.*s",
                      nvrtc.nvrtcGetErrorString(c->result), (int)strcspn(log, "\n"), log);
}

static plait_status make_cubin(plait_arena *arena, compilation *c, char **cubin, size_t *length) {
    PLAIT_TRY(compile_on_large_stack(c));
    if (c->result != NVRTC_SUCCESS)
        return fail_with_log(arena, c);
    PLAIT_TRY(nvrtc_status(nvrtc.nvrtcGetCUBINSize(c->program, length)));
    *cubin = PLAIT_NEW(arena, char, *length);
    return *cubin ? nvrtc_status(nvrtc.nvrtcGetCUBIN(c->program, *cubin)) : PLAIT_FAILED;
}

/* ---- Modules */

static uint64_t cache_key(const compilation *c, const char *source) {
    uint64_t key = plait_hash(source, strlen(source), c->version);
    for (int i = 0; i < c->n_options; i++)
        key = plait_hash(c->options[i], strlen(c->options[i]), key);
    return key;
}

static plait_status load(const plait_gpu *gpu, const char *source, CUmodule *module) {
    PLAIT_SCOPED_ARENA(arena);
    compilation c = {0};
    PLAIT_TRY(choose_options(&c, gpu->architecture));
    uint64_t key = cache_key(&c, source);
    const char *folder = plait_disk_folder(&arena, "cubins");
    bool has_cache = folder && plait_disk_open(folder);
    const void *cached = has_cache ? plait_disk_read(&arena, folder, key) : NULL;
    if (cached && driver.cuModuleLoadData(module, cached) == CUDA_SUCCESS)
        return PLAIT_OK;

    char *cubin = NULL;
    size_t length = 0;
    PLAIT_TRY(
        nvrtc_status(nvrtc.nvrtcCreateProgram(&c.program, source, "plait.cu", 0, NULL, NULL)));
    plait_status status = make_cubin(&arena, &c, &cubin, &length);
    nvrtc.nvrtcDestroyProgram(&c.program);
    PLAIT_TRY(status);
    if (has_cache)
        plait_disk_write(folder, key, cubin, length);
    return CU(cuModuleLoadData, module, cubin);
}

/* Under the lock. */
static plait_status find_module(plait_gpu_code *code, const char *source, CUmodule *module) {
    void **known = plait_map_slot(&code->arena, &code->by_source, source, strlen(source));
    if (!known)
        return PLAIT_FAILED;
    if ((*module = *known))
        return PLAIT_OK;
    PLAIT_TRY(load(&code->gpu, source, module));
    if (PLAIT_PUSH(&code->arena, code->modules, *module) != PLAIT_OK) {
        driver.cuModuleUnload(*module);
        return PLAIT_FAILED;
    }
    *known = *module;
    return PLAIT_OK;
}

plait_status plait_gpu_compile(plait_gpu_code *code, const char *source, const char *entry,
                               CUfunction *function) {
    PLAIT_ON_GPU(&code->gpu);
    CUmodule module;
    pthread_mutex_lock(&code->lock);
    plait_status status = find_module(code, source, &module);
    pthread_mutex_unlock(&code->lock);
    PLAIT_TRY(status);
    return CU(cuModuleGetFunction, function, module, entry);
}

plait_gpu_code *plait_gpu_code_create(const plait_gpu *gpu) {
    if (plait_library_open(&library) != PLAIT_OK) {
        plait_prefix_error("NVRTC, the CUDA toolkit's compiler, cannot be opened");
        return NULL;
    }
    plait_arena arena = {0};
    plait_gpu_code *code = PLAIT_NEW(&arena, plait_gpu_code, 1);
    if (code)
        *code = (plait_gpu_code){arena, *gpu, PTHREAD_MUTEX_INITIALIZER};
    return code;
}

static void unload_all(const plait_gpu_code *code) {
    PLAIT_ON_GPU(&code->gpu);
    for (int32_t i = 0; i < code->modules.count; i++)
        driver.cuModuleUnload(code->modules.at[i]);
}

void plait_gpu_code_free(plait_gpu_code *code) {
    if (!code)
        return;
    unload_all(code);
    plait_arena arena = code->arena;
    plait_arena_free(&arena);
}
