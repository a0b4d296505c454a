/* ThreadSanitizer cannot see into libgomp. A program that includes this tells it what OpenMP
 * promises: that a region starts after what came before it, and ends before what follows. */
#ifndef TESTS_HOST_OPENMP_EDGES_H
#define TESTS_HOST_OPENMP_EDGES_H

#ifdef __SANITIZE_THREAD__
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

typedef struct {
    void (*work)(void *);
    void *arg;
    char start, end;
} watched_region;

static void work_watched(void *arg) {
    watched_region *region = arg;
    __tsan_acquire(&region->start);
    region->work(region->arg);
    __tsan_release(&region->end);
}

__attribute__((visibility("default"))) void GOMP_parallel(void (*work)(void *), void *arg,
                                                          unsigned threads, unsigned flags) {
    __typeof__(GOMP_parallel) *real = dlsym(RTLD_NEXT, "GOMP_parallel");
    watched_region region = {work, arg};
    __tsan_release(&region.start);
    real(work_watched, &region, threads, flags);
    __tsan_acquire(&region.end);
}
#endif

#endif
