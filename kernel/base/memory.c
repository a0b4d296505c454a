#include "kernel/base/memory.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

struct budget {
    _Atomic int64_t references;
    _Atomic size_t used;
    int64_t megabytes;
};

/* Stands before each block. */
typedef struct {
    _Alignas(MEMORY_ALIGNMENT) budget *payer;
    size_t bytes;
} receipt;

static _Thread_local budget *in_use;

budget *budget_create(int64_t megabytes) {
    budget *b = malloc(sizeof *b);
    if (b)
        *b = (budget){.references = 1, .megabytes = megabytes};
    else
        error_set("out of memory");
    return b;
}

void budget_release(budget *b) {
    if (b && --b->references == 0)
        free(b);
}

budget *budget_in_use(void) {
    return in_use;
}

void budget_use(budget *b) {
    in_use = b;
}

static plait_status charge(budget *b, size_t bytes) {
    if (!b)
        return PLAIT_OK;
    size_t used = b->used;
    do
        if (bytes > ((size_t)b->megabytes << 20) - used)
            return PLAIT_FAIL(
                "out of memory: %zu bytes on top of %zu are past the limit of %" PRId64
                " that memory_megabytes sets",
                bytes, used, b->megabytes);
    while (!atomic_compare_exchange_weak(&b->used, &used, used + bytes));
    b->references++;
    return PLAIT_OK;
}

static void refund(receipt *r) {
    if (r->payer)
        r->payer->used -= r->bytes;
    budget_release(r->payer);
    r->payer = NULL;
}

/* Huge pages make a large block cheaper both to touch for the first time and to stream through. */
void *memory_allocate(size_t bytes) {
    receipt paid = {in_use, bytes};
    if (charge(paid.payer, bytes) != PLAIT_OK)
        return NULL;
    bool huge = bytes >= HUGE_PAGE;
    void *start;
    if (bytes > PTRDIFF_MAX ||
        posix_memalign(&start, huge ? HUGE_PAGE : MEMORY_ALIGNMENT, sizeof paid + bytes) != 0) {
        refund(&paid);
        plait_set_error("out of memory: %zu bytes were asked for", bytes);
        return NULL;
    }
    if (huge)
        madvise(start, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    *(receipt *)start = paid;
    return (receipt *)start + 1;
}

void memory_disown(void *memory) {
    refund((receipt *)memory - 1);
}

void plait_free(void *memory) {
    if (!memory)
        return;
    memory_disown(memory);
    free((receipt *)memory - 1);
}
