/* A thread runs until it ends or must wait for others, on a fiber whose stack it keeps meanwhile.
 * When none can go on, the warps that have all come to one shuffle exchange their values; failing
 * that, the block passes its barrier. Whatever else they wait for would never come.
 *
 * Every other grid runs backwards, blocks and threads alike, so that a race changes the answer. */
#include "tests/standin/kernels/grid.h"

#include <sys/mman.h>
#include <ucontext.h>

/* The stacks' odd size spreads their tops over the cache. */
enum { WARP = 32, STACK_BYTES = (64 << 10) + 320 };

typedef void *resume_point[5]; /* for __builtin_setjmp, which makes no system call */

typedef struct {
    enum { ENDED, READY, AT_BARRIER, AT_SHUFFLE } state;
    int site;
    unsigned from_lane;
    unsigned long given, taken;
    resume_point resume;
} thread;

static struct {
    const grid_launch *launch;
    standin_machine *machine;
    bool backwards;
    int n_threads, n_started, n_waiting;
    int current;
    CUresult result;
    resume_point scheduler;

    thread threads[STANDIN_THREADS_PER_BLOCK];
    char *stacks;
    resume_point fibers[STANDIN_THREADS_PER_BLOCK]; /* where each starts on its next threads */
    int n_made;
} s;

/* ASan's own checks, in a program that has it. */
void __asan_loadN(const void *address, long bytes) __attribute__((weak));

__attribute__((noinline, noreturn)) static void jump(resume_point to) {
    __builtin_longjmp(to, 1);
}

__attribute__((noinline)) static void switch_to(resume_point to, resume_point from) {
    if (!__builtin_setjmp(from))
        jump(to);
}

static standin_index index_in(standin_index size, uint64_t number) {
    if (size.y == 1 && size.z == 1)
        return (standin_index){number};
    return (standin_index){number % size.x, number / size.x % size.y, number / size.x / size.y};
}

static void become(int number) {
    s.current = number;
    s.machine->thread = index_in(s.launch->block, number);
}

/* ---- What a kernel calls, on its fiber */

__attribute__((noreturn)) static void stop(CUresult code, const char *reason) {
    s.result =
        standin_refuse(code, "thread %d of block %u: %s", s.current, s.machine->block.x, reason);
    jump(s.scheduler);
}

static void fault(const char *reason) {
    stop(CUDA_ERROR_LAUNCH_FAILED, reason);
}

static void check(const char *address, unsigned long bytes) {
    const standin_region *region = s.launch->memory;
    const standin_region *end = region + s.launch->n_regions;
    while (region < end && (address < region->begin || address > region->end - bytes))
        region++;
    if (region == end)
        stop(CUDA_ERROR_ILLEGAL_ADDRESS, "an access lies outside the device's allocations");
    if ((uintptr_t)address & (bytes - 1))
        stop(CUDA_ERROR_MISALIGNED_ADDRESS, "an access is misaligned");
    if (__asan_loadN)
        __asan_loadN(address, (long)bytes);
}

static void barrier(int site) {
    thread *t = &s.threads[s.current];
    t->state = AT_BARRIER;
    t->site = site;
    s.n_waiting++;
    switch_to(s.scheduler, t->resume);
}

static unsigned long shuffle(int site, unsigned mask, unsigned long bits, unsigned from_lane) {
    if (mask != UINT32_MAX || s.n_threads % WARP != 0)
        fault("the stand-in shuffles only whole warps");
    thread *t = &s.threads[s.current];
    t->state = AT_SHUFFLE;
    t->site = site;
    t->from_lane = from_lane;
    t->given = bits;
    s.n_waiting++;
    switch_to(s.scheduler, t->resume);
    return t->taken;
}

/* ---- Fibers */

static void fiber_main(void) {
    void **idle = s.fibers[s.n_made++];
    for (;;) {
        while (s.n_started < s.n_threads) {
            int number = s.n_started++;
            become(s.backwards ? s.n_threads - 1 - number : number);
            s.launch->kernel->run(s.launch->argument);
            s.threads[s.current].state = ENDED;
        }
        switch_to(s.scheduler, idle);
    }
}

__attribute__((noinline)) static void make_fiber(void) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){s.stacks + (size_t)s.n_made * STACK_BYTES, 0, STACK_BYTES};
    makecontext(&context, fiber_main, 0);
    if (!__builtin_setjmp(s.scheduler))
        setcontext(&context);
}

/* ---- Scheduling */

static bool all_wait_alike(const thread *threads, int count, int state) {
    for (int i = 0; i < count; i++)
        if ((int)threads[i].state != state || threads[i].site != threads[0].site)
            return false;
    return true;
}

static void release(thread *threads, int count) {
    for (int i = 0; i < count; i++)
        threads[i].state = READY;
    s.n_waiting -= count;
}

static bool finish_shuffles(void) {
    bool any = false;
    for (thread *warp = s.threads; warp + WARP <= s.threads + s.n_threads; warp += WARP) {
        if (!all_wait_alike(warp, WARP, AT_SHUFFLE))
            continue;
        for (int lane = 0; lane < WARP; lane++)
            warp[lane].taken = warp[warp[lane].from_lane].given;
        release(warp, WARP);
        any = true;
    }
    return any;
}

static CUresult wake_threads(void) {
    if (finish_shuffles())
        return CUDA_SUCCESS;
    if (!all_wait_alike(s.threads, s.n_threads, AT_BARRIER))
        return standin_refuse(CUDA_ERROR_LAUNCH_FAILED,
                              "block %u: only some threads come to a barrier or a shuffle",
                              s.machine->block.x);
    release(s.threads, s.n_threads);
    return CUDA_SUCCESS;
}

static void run_block(void) {
    s.n_started = s.n_waiting = 0;
    for (int fiber = 0; !s.result && s.n_started < s.n_threads; fiber++)
        if (fiber < s.n_made)
            switch_to(s.fibers[fiber], s.scheduler);
        else
            make_fiber();
    while (!s.result && s.n_waiting > 0 && !(s.result = wake_threads()))
        for (int i = 0; !s.result && i < s.n_threads; i++) {
            become(s.backwards ? s.n_threads - 1 - i : i);
            if (s.threads[s.current].state == READY)
                switch_to(s.threads[s.current].resume, s.scheduler);
        }
    if (s.result)
        s.n_made = 0;
}

CUresult grid_run(const grid_launch *launch) {
    const size_t all_stacks = (size_t)STANDIN_THREADS_PER_BLOCK * STACK_BYTES;
    if (!s.stacks || s.stacks == MAP_FAILED)
        s.stacks = mmap(NULL, all_stacks, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (s.stacks == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    s.launch = launch;
    s.machine = launch->kernel->machine;
    *s.machine = (standin_machine){.block_size = launch->block,
                                   .grid_size = launch->grid,
                                   .stacks = {s.stacks, s.stacks + all_stacks},
                                   .check = check,
                                   .fault = fault,
                                   .barrier = barrier,
                                   .shuffle = shuffle};
    s.backwards = !s.backwards;
    s.n_threads = (int)(launch->block.x * launch->block.y * launch->block.z);
    s.result = CUDA_SUCCESS;
    uint64_t n_blocks = (uint64_t)launch->grid.x * launch->grid.y * launch->grid.z;
    for (uint64_t i = 0; !s.result && i < n_blocks; i++) {
        s.machine->block = index_in(launch->grid, s.backwards ? n_blocks - 1 - i : i);
        run_block();
    }
    return s.result;
}
