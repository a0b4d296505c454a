/* The stand-in's memory. A device address is that of a block of the CPU's heap with a high bit set,
 * which no processor accepts. New memory is full of NaNs. */
#include <stdlib.h>
#include <string.h>

#include "tests/standin/internal.h"

#define DEVICE_BIT (1ULL << 54)
#define CAPACITY ((size_t)8 << 30)
enum { ALIGNMENT = 256 };

typedef struct allocation {
    struct allocation *next;
    char *data;
    size_t bytes;
    bool is_pinned; /* the CPU's memory, which the device may use too */
} allocation;

static allocation *allocations;
static size_t allocated;

bool standin_is_device_address(CUdeviceptr address) {
    return address >> 48 == DEVICE_BIT >> 48;
}

static const allocation *holder_of(uintptr_t start, size_t bytes) {
    const allocation *a = allocations;
    while (a && (bytes > a->bytes || start - (uintptr_t)a->data > a->bytes - bytes))
        a = a->next;
    return a;
}

void *standin_memory(CUdeviceptr address, size_t bytes) {
    STANDIN_LOCKED;
    uintptr_t start = address ^ DEVICE_BIT;
    const allocation *a = holder_of(start, bytes);
    return a ? a->data + (start - (uintptr_t)a->data) : NULL;
}

bool standin_allocation(CUdeviceptr address, const char **begin, const char **end) {
    STANDIN_LOCKED;
    const allocation *a =
        standin_is_device_address(address) ? holder_of(address ^ DEVICE_BIT, 0) : NULL;
    *begin = a ? a->data : NULL;
    *end = a ? a->data + a->bytes : NULL;
    return a;
}

size_t standin_allocated(void) {
    STANDIN_LOCKED;
    return allocated;
}

/* ---- Allocating */

static CUresult allocate(size_t bytes, bool is_pinned, void **data) {
    if (bytes == 0)
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
    allocation *a = bytes <= CAPACITY - allocated ? malloc(sizeof *a) : NULL;
    if (!a || posix_memalign(data, ALIGNMENT, bytes) != 0) {
        free(a);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *a = (allocation){allocations, memset(*data, 0xff, bytes), bytes, is_pinned};
    allocations = a;
    allocated += is_pinned ? 0 : bytes;
    return CUDA_SUCCESS;
}

/* The manual does not promise that freeing waits, so work that still needs the memory will fail. */
static CUresult release(uintptr_t start, bool is_pinned) {
    allocation **link = &allocations;
    while (*link && ((uintptr_t)(*link)->data != start || (*link)->is_pinned != is_pinned))
        link = &(*link)->next;
    allocation *a = *link;
    if (!a)
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "what is freed was not allocated so");
    *link = a->next;
    allocated -= is_pinned ? 0 : a->bytes;
    free(a->data);
    free(a);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    STANDIN_CALL;
    STANDIN_TRY(standin_forbid_in_capture(__func__));
    void *data = NULL;
    STANDIN_TRY(allocate(bytes, false, &data));
    *address = (uintptr_t)data | DEVICE_BIT;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    STANDIN_CALL;
    STANDIN_TRY(standin_forbid_in_capture(__func__));
    return release(address ^ DEVICE_BIT, false);
}

CUresult cuMemHostAlloc(void **data, size_t bytes, unsigned int flags) {
    STANDIN_CALL;
    STANDIN_TRY(standin_forbid_in_capture(__func__));
    return allocate(bytes, true, data);
}

CUresult cuMemFreeHost(void *data) {
    STANDIN_CALL;
    STANDIN_TRY(standin_forbid_in_capture(__func__));
    return release((uintptr_t)data, true);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *data, unsigned int flags) {
    STANDIN_CALL;
    const allocation *a = holder_of((uintptr_t)data, 1);
    if (!a || !a->is_pinned || flags)
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "%p is not pinned", data);
    *address = (uintptr_t)data | DEVICE_BIT;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *left, size_t *total) {
    STANDIN_CALL;
    *left = CAPACITY - allocated;
    *total = CAPACITY;
    return CUDA_SUCCESS;
}

/* ---- Copying. Even pageable memory is read and written late, which the manual allows. */

typedef struct {
    CUdeviceptr to, from; /* 0 for the side that is the CPU's, or for a fill */
    void *cpu;
    size_t bytes;
    unsigned char fill;
} transfer;

static CUresult check_device(CUdeviceptr address, size_t bytes, CUresult otherwise) {
    if (standin_memory(address, bytes))
        return CUDA_SUCCESS;
    return standin_refuse(otherwise, "%zu bytes at %#llx are not the device's", bytes, address);
}

static CUresult check_cpu(const void *data) {
    if (!data || standin_is_device_address((uintptr_t)data))
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "%p is not the CPU's", data);
    return standin_forbid_in_capture("a copy with the CPU's memory");
}

static CUresult do_transfer(const void *arguments) {
    const transfer *t = arguments;
    if (t->to)
        STANDIN_TRY(check_device(t->to, t->bytes, CUDA_ERROR_ILLEGAL_ADDRESS));
    if (t->from)
        STANDIN_TRY(check_device(t->from, t->bytes, CUDA_ERROR_ILLEGAL_ADDRESS));
    void *to = t->to ? standin_memory(t->to, t->bytes) : t->cpu;
    const void *from = t->from ? standin_memory(t->from, t->bytes) : t->cpu;
    if (!to)
        return CUDA_ERROR_INVALID_VALUE;
    if (from)
        memcpy(to, from, t->bytes);
    else
        memset(to, t->fill, t->bytes);
    return CUDA_SUCCESS;
}

static CUresult enqueue(CUstream stream, transfer t) {
    return standin_enqueue(stream, do_transfer, &t, sizeof t);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    STANDIN_CALL;
    STANDIN_TRY(check_device(to, bytes, CUDA_ERROR_INVALID_VALUE));
    STANDIN_TRY(check_cpu(from));
    return enqueue(stream, (transfer){.to = to, .cpu = (void *)from, .bytes = bytes});
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    STANDIN_CALL;
    STANDIN_TRY(check_device(from, bytes, CUDA_ERROR_INVALID_VALUE));
    STANDIN_TRY(check_cpu(to));
    return enqueue(stream, (transfer){.from = from, .cpu = to, .bytes = bytes});
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    STANDIN_CALL;
    STANDIN_TRY(check_device(to, bytes, CUDA_ERROR_INVALID_VALUE));
    STANDIN_TRY(check_device(from, bytes, CUDA_ERROR_INVALID_VALUE));
    if (to < from + bytes && from < to + bytes)
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "the two sides of a copy overlap");
    return enqueue(stream, (transfer){.to = to, .from = from, .bytes = bytes});
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    STANDIN_CALL;
    STANDIN_TRY(check_device(to, bytes, CUDA_ERROR_INVALID_VALUE));
    return enqueue(stream, (transfer){.to = to, .bytes = bytes, .fill = value});
}
