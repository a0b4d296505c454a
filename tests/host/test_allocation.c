/* Running out of memory. Each place that allocates is failed in turn, a place being a call stack.
 * The sanitized build has many more of them, as its arenas share no blocks, and it finds the leaks.
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <malloc.h>
#include <stdlib.h>

#include "sdk/base/map.h"
#include "tests/host/sampler.h"

enum { FRAMES = 8, MOST_PLACES = 1 << 13 };

static struct {
    int64_t count;  /* of allocations since it was reset */
    int64_t doomed; /* the one that fails, counted from 1 */
    bool is_surveying;
    int32_t n_places;
    uint64_t stacks[MOST_PLACES];
    int64_t first_visits[MOST_PLACES];
} heap;

static void note_place(void) {
    void *frames[FRAMES] = {0};
    backtrace(frames, FRAMES);
    uint64_t stack = plait_hash(frames, sizeof frames, 0);
    for (int32_t i = 0; i < heap.n_places; i++)
        if (heap.stacks[i] == stack)
            return;
    assert_true(heap.n_places < MOST_PLACES);
    heap.stacks[heap.n_places] = stack;
    heap.first_visits[heap.n_places++] = heap.count;
}

static bool is_host(const void *code) {
    struct dl_find_object theirs, hosts;
    return _dl_find_object((void *)code, &theirs) == 0 &&
           _dl_find_object((void *)plait_version(), &hosts) == 0 &&
           theirs.dlfo_link_map == hosts.dlfo_link_map;
}

/* The host's allocator calls this in place of libc's. */
__attribute__((visibility("default"))) int posix_memalign(void **memory, size_t alignment,
                                                          size_t bytes) {
    if ((heap.is_surveying || heap.doomed) && is_host(__builtin_return_address(0))) {
        if (++heap.count == heap.doomed)
            return ENOMEM;
        if (heap.is_surveying)
            note_place();
    }
    return (*memory = memalign(alignment, bytes)) ? 0 : ENOMEM;
}

typedef struct {
    const plait_config *config;
    const char *graph;
    tensors inputs[2];
    const plait_tensor *wanted[2];
} trial;

static void expect_out_of_memory(void) {
    if (!strstr(plait_last_error(), "out of memory"))
        fail_msg("failing allocation %ld gave: %s", heap.doomed, plait_last_error());
}

/* A failure may also be got round, as when a group's nodes run one by one instead. */
static void load_and_run(const trial *t) {
    heap.count = 0;
    plait_set_error("no cause was given");
    plait_model *model = plait_model_parse(t->graph, t->config);
    if (!model)
        expect_out_of_memory();
    for (int32_t i = 0; model && i < 2; i++) {
        plait_tensor output;
        if (run_once(model, t->inputs[i], &output) != PLAIT_OK) {
            expect_out_of_memory();
            assert_int_equal(run_once(model, t->inputs[i], &output), PLAIT_OK);
        }
        expect_close(&output, t->wanted[i], 1e-3);
        plait_free(output.data);
    }
    plait_model_free(model);
}

static void each_failure_is_an_error_after_which_the_model_works(void **state) {
    EACH_SAMPLE (s) {
        trial t = {config_with(formatted("%s; fuser_cpu.compiler=tcc", s->settings)),
                   s->graph,
                   {INPUTS(s->shape), INPUTS(s->other_shape)}};
        ((plait_config *)t.config)->threads = 1;
        for (int32_t i = 0; i < 2; i++)
            t.wanted[i] = run(parsed("", s->graph), t.inputs[i])[0];
        load_and_run(&t); /* so that what a process makes only once is not counted */

        int32_t known = heap.n_places;
        heap.is_surveying = true;
        load_and_run(&t);
        heap.is_surveying = false;
        assert_true(heap.n_places > known);
        for (int32_t place = known; place < heap.n_places; place++) {
            heap.doomed = heap.first_visits[place];
            load_and_run(&t);
            assert_true(heap.count >= heap.doomed);
        }
        heap.doomed = 0;
    }
    print_message("%d places\n", heap.n_places);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(each_failure_is_an_error_after_which_the_model_works)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
