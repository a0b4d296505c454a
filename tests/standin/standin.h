/* A stand-in for NVIDIA's driver, which runs a GPU's work on the CPU and refuses what the real one
 * would. These are what its parts, the stand-ins for the libraries, and tests may call.
 *
 * A device address is no address of the CPU's, so reading it there is a crash. Work waits in its
 * stream until something that the manual says waits for it is called; one lock covers it all. */
#ifndef PLAIT_TESTS_STANDIN_H
#define PLAIT_TESTS_STANDIN_H

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The limits are an H100's. Multiprocessors are few, so that small tests loop over their grids. */
enum {
    STANDIN_MULTIPROCESSORS = 2,
    STANDIN_THREADS_PER_BLOCK = 1024,
    STANDIN_BLOCK_Z = 64,
    STANDIN_GRID_X = INT32_MAX,
    STANDIN_GRID_YZ = 65535,
    STANDIN_SHARED_BYTES = 48 << 10,
    STANDIN_ARCHITECTURE = 90
};

#define STANDIN_TRY(call)                                                                          \
    do {                                                                                           \
        CUresult tried_ = (call);                                                                  \
        if (tried_ != CUDA_SUCCESS)                                                                \
            return tried_;                                                                         \
    } while (0)

/* Begins a function of the API: counts the call, holds the lock until the function returns, and
 * returns at once without a current context or after work has failed. */
#define STANDIN_CALL                                                                               \
    __attribute__((cleanup(standin_leave))) CUresult entered_ = standin_enter(__func__);           \
    STANDIN_TRY(entered_)
CUresult standin_enter(const char *function);
void standin_leave(const CUresult *entered);

/* Prints the reason, which the real driver would keep to itself, and returns the code. */
CUresult standin_refuse(CUresult code, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* For a call that is forbidden while this thread captures: if it does, spoils the capture. */
CUresult standin_forbid_in_capture(const char *function);

/* Where the CPU finds these bytes, or NULL unless they lie in one of the device's allocations. What
 * follows an allocation is poisoned, under ASan. */
void *standin_memory(CUdeviceptr address, size_t bytes);
/* The same for all of the allocation that the address lies in, or just past. */
bool standin_allocation(CUdeviceptr address, const char **begin, const char **end);
/* Whether it has the form of a device address, allocated or not. */
bool standin_is_device_address(CUdeviceptr address);

/* Queues work with a copy of `arguments`, or records it if the stream is capturing. It may run many
 * times, and must resolve device addresses each time. If it fails, so does every later call. */
typedef CUresult (*standin_work)(const void *arguments);
CUresult standin_enqueue(CUstream stream, standin_work work, const void *arguments, size_t bytes);
/* Whether the variable STANDIN_IDLE is set. Work is then checked and dropped, so that a large model
 * can be planned in no time. */
bool standin_is_idle(void);
/* Does all the work that any stream holds. */
CUresult standin_drain(void);

/* ---- For tests */

/* How often a function was called, by its name in the manual. */
int64_t standin_calls(const char *function);
/* The bytes that are allocated on the device. */
size_t standin_allocated(void);
/* Forgets that work has failed, as only a new process does with the real driver. */
void standin_recover(void);

#endif
