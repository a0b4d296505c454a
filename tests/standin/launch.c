/* The stand-in's modules and launches. It runs the images of the stand-in for NVRTC. A real cubin
 * loads, but can be launched only while the stand-in is idle. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/internal.h"
#include "tests/standin/kernels/grid.h"
#include "tests/standin/kernels/image.h"

enum { ARGUMENT_BYTES = 4096, ARGUMENT_WORDS = ARGUMENT_BYTES / sizeof(uint64_t) };

struct CUfunc_st {
    CUfunction next;
    CUmodule module;
    int most_threads;
    const standin_kernel *kernel; /* NULL until it is launched */
    char name[];
};

/* An unloaded module stays in the list, so that what still uses it can be told. */
struct CUmod_st {
    CUmodule next;
    bool is_loaded;
    char *image; /* NULL for a real cubin */
    CUfunction functions;
};

static CUmodule modules;

/* ---- Modules */

static bool is_real_cubin(const void *image) {
    return strncmp(image, ELFMAG, SELFMAG) == 0 &&
           ((const Elf64_Ehdr *)image)->e_machine == EM_CUDA;
}

static bool is_for_this_device(const char *image) {
    const char *architecture = strstr(image, "=sm_");
    return architecture && strtol(architecture + strlen("=sm_"), NULL, 10) == STANDIN_ARCHITECTURE;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    STANDIN_CALL;
    STANDIN_TRY(standin_forbid_in_capture(__func__));
    bool is_source = strncmp(image, IMAGE_MARK, strlen(IMAGE_MARK)) == 0;
    if (!is_source && !is_real_cubin(image))
        return standin_refuse(CUDA_ERROR_INVALID_IMAGE, "a module's image is no cubin");
    if (is_source && !is_for_this_device(image))
        return standin_refuse(CUDA_ERROR_NO_BINARY_FOR_GPU, "a cubin is for another architecture");
    char *copy = is_source ? strdup(image) : NULL;
    *module = copy || !is_source ? malloc(sizeof **module) : NULL;
    if (!*module) {
        free(copy);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    **module = (struct CUmod_st){modules, true, copy};
    modules = *module;
    if (is_source)
        image_publish(image);
    return CUDA_SUCCESS;
}

static CUresult check_loaded(CUmodule module) {
    return module && module->is_loaded
               ? CUDA_SUCCESS
               : standin_refuse(CUDA_ERROR_INVALID_HANDLE, "a module is not loaded");
}

CUresult cuModuleUnload(CUmodule module) {
    STANDIN_CALL;
    STANDIN_TRY(standin_forbid_in_capture(__func__));
    STANDIN_TRY(check_loaded(module));
    module->is_loaded = false;
    free(module->image);
    return CUDA_SUCCESS;
}

/* Finds `extern "C" __global__ ... name(`, and gives where it starts. */
static const char *declaration_of(const char *image, const char *name) {
    static const char start[] = "extern \"C\" __global__";
    size_t length = strlen(name);
    for (const char *at = image; (at = strstr(at, start)); at++) {
        const char *found = memmem(at, strcspn(at, "{"), name, length);
        if (found && found[length] == '(' && strchr(" \n", found[-1]))
            return at;
    }
    return NULL;
}

static int most_threads_of(const char *declaration) {
    static const char bounds[] = "__launch_bounds__(";
    const char *at = memmem(declaration, strcspn(declaration, "{"), bounds, strlen(bounds));
    return (at ? (int)strtol(at + strlen(bounds), NULL, 10) : 0) ?: STANDIN_THREADS_PER_BLOCK;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    STANDIN_CALL;
    STANDIN_TRY(check_loaded(module));
    for (*function = module->functions; *function; *function = (*function)->next)
        if (strcmp((*function)->name, name) == 0)
            return CUDA_SUCCESS;
    const char *declaration = module->image ? declaration_of(module->image, name) : "";
    if (!declaration)
        return standin_refuse(CUDA_ERROR_NOT_FOUND, "a module has no kernel %s", name);
    if (!(*function = malloc(sizeof **function + strlen(name) + 1)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    **function = (struct CUfunc_st){module->functions, module, most_threads_of(declaration)};
    memcpy((*function)->name, name, strlen(name) + 1);
    module->functions = *function;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute name, CUfunction function) {
    STANDIN_CALL;
    STANDIN_TRY(check_loaded(function->module));
    if (name != CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        return standin_refuse(CUDA_ERROR_NOT_SUPPORTED, "attribute %d is not imitated", name);
    *value = function->most_threads;
    return CUDA_SUCCESS;
}

/* ---- Launches */

typedef struct {
    CUfunction function;
    standin_index grid, block;
    uint64_t argument[ARGUMENT_WORDS];
} launch;

/* The kernel is given the CPU's address for each of the device's in its argument, and may touch
 * only the allocations that those lie in. This runs under the lock. */
static CUresult run_launch(const void *arguments) {
    static _Alignas(16) uint64_t argument[ARGUMENT_WORDS];
    static standin_region memory[ARGUMENT_WORDS];
    const launch *l = arguments;
    STANDIN_TRY(check_loaded(l->function->module));
    grid_launch grid = {l->function->kernel, l->grid, l->block, argument, memory};
    memcpy(argument, l->argument, grid.kernel->argument_bytes);
    for (size_t i = 0; i < grid.kernel->argument_bytes / sizeof *argument; i++) {
        standin_region *region = &memory[grid.n_regions];
        if (!standin_allocation(argument[i], &region->begin, &region->end))
            continue;
        argument[i] = (uintptr_t)standin_memory(argument[i], 0);
        grid.n_regions++;
    }
    return grid_run(&grid);
}

static CUresult check_limits(const launch *l) {
    uint64_t threads = (uint64_t)l->block.x * l->block.y;
    if (threads == 0 || threads > STANDIN_THREADS_PER_BLOCK || l->block.z - 1 >= STANDIN_BLOCK_Z ||
        threads * l->block.z > (uint64_t)l->function->most_threads)
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "a block of %u x %u x %u threads",
                              l->block.x, l->block.y, l->block.z);
    if (l->grid.x - 1 >= STANDIN_GRID_X || l->grid.y - 1 >= STANDIN_GRID_YZ ||
        l->grid.z - 1 >= STANDIN_GRID_YZ)
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "a grid of %u x %u x %u blocks", l->grid.x,
                              l->grid.y, l->grid.z);
    return CUDA_SUCCESS;
}

static CUresult build(CUfunction function) {
    if (!function->module->image)
        return standin_refuse(CUDA_ERROR_NOT_SUPPORTED, "a real cubin needs a real GPU");
    if (!function->kernel)
        function->kernel = image_build(function->module->image, function->name);
    if (!function->kernel || function->kernel->argument_bytes > ARGUMENT_BYTES)
        return standin_refuse(CUDA_ERROR_INVALID_IMAGE,
                              "%s does not compile, or its argument is too large", function->name);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
    STANDIN_CALL;
    if (!function)
        return standin_refuse(CUDA_ERROR_INVALID_HANDLE, "a launch of no function");
    STANDIN_TRY(check_loaded(function->module));
    if (shared_bytes || extra || !parameters)
        return standin_refuse(CUDA_ERROR_NOT_SUPPORTED,
                              "neither `extra` nor dynamic shared memory is imitated");
    launch l = {function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}};
    STANDIN_TRY(check_limits(&l));
    if (standin_is_idle())
        return CUDA_SUCCESS;
    STANDIN_TRY(build(function));
    size_t bytes = function->kernel->argument_bytes;
    memcpy(l.argument, parameters[0], bytes);
    return standin_enqueue(stream, run_launch, &l, offsetof(launch, argument) + bytes);
}
