/* Grouping, on random graphs, against a search that tries every path. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sdk/group/group.h"
#include "tests/support/support.h"

enum { NODES = 40, GRAPHS = 150 };

/* Node i reads two earlier values. Nodes with the same label count as one. */
typedef struct dag {
    plait_graph *graph;
    plait_node *nodes[NODES];
    int32_t sources[NODES][2]; /* -1 for the graph's input */
    int32_t labels[NODES];
    unsigned seed;
    int32_t n_groups;
} dag;

static int32_t roll(dag *d, int32_t sides) {
    return rand_r(&d->seed) % sides;
}

static void make_dag(dag *d, unsigned seed) {
    *d = (dag){.seed = seed};
    const char *body = "", *results = "v0";
    for (int32_t i = 0; i < NODES; i++) {
        for (int32_t side = 0; side < 2; side++) {
            int32_t source = i - 1 - roll(d, 2 + (int32_t)seed % 12);
            d->sources[i][side] = PLAIT_MAX(source, -1);
        }
        d->labels[i] = i;
        body = formatted("%s v%d = Add(v%d, v%d)\n", body, i + 1, d->sources[i][0] + 1,
                         d->sources[i][1] + 1);
        results = formatted("%s, v%d", results, i + 1);
    }
    const char *text = formatted("graph (v0: f32[2]) { %s return %s }", body, results);
    d->graph = plait_model_graph(parsed("", text));
    for (int32_t i = 0; i < NODES; i++)
        d->nodes[i] = host->value_producer(host->graph_output(d->graph, i + 1), NULL);
}

static bool has_cycle(const dag *d) {
    uint64_t reaches[NODES] = {0};
    for (int32_t i = 0; i < NODES; i++)
        for (int32_t side = 0; side < 2; side++) {
            int32_t source = d->sources[i][side];
            if (source >= 0 && d->labels[source] != d->labels[i])
                reaches[d->labels[source]] |= UINT64_C(1) << d->labels[i];
        }
    for (int32_t via = 0; via < NODES; via++)
        for (int32_t i = 0; i < NODES; i++)
            if (reaches[i] >> via & 1)
                reaches[i] |= reaches[via];
    for (int32_t i = 0; i < NODES; i++)
        if (reaches[i] >> i & 1)
            return true;
    return false;
}

static int32_t number_of(const dag *d, const plait_node *node) {
    int32_t i = 0;
    while (d->nodes[i] != node)
        i++;
    return i;
}

static void merge(dag *d, plait_node *const *nodes, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        d->labels[number_of(d, nodes[i])] = number_of(d, nodes[0]);
}

static void try_random_sets(dag *d, int32_t *answers) {
    PLAIT_SCOPED_ARENA(arena);
    plait_cuts *cuts = plait_cuts_create(&arena, d->graph);
    assert_non_null(cuts);
    for (int32_t trial = 0; trial < 30; trial++) {
        plait_node *set[4];
        int32_t count = 0;
        for (int32_t i = roll(d, NODES); i >= 0 && count < 2 + trial % 3; i -= 1 + roll(d, 4))
            if (plait_cuts_is_free(cuts, d->nodes[i]))
                set[count++] = d->nodes[i];
        dag merged = *d;
        merge(&merged, set, count);
        bool taken = plait_cuts_take(cuts, set, count);
        assert_int_equal(taken, count > 0 && !has_cycle(&merged));
        answers[taken]++;
        if (taken)
            *d = merged;
    }
}

static void a_set_is_taken_exactly_when_it_makes_no_cycle(void **state) {
    int32_t answers[2] = {0};
    for (unsigned seed = 0; seed < GRAPHS; seed++) {
        dag d;
        make_dag(&d, seed);
        try_random_sets(&d, answers);
    }
    assert_true(answers[false] > GRAPHS && answers[true] > GRAPHS);
}

static bool starts_at_random(void *d, const plait_node *node) {
    return roll(d, 3) == 0;
}

static bool grows_at_random(const plait_selection *selection, const plait_node *member,
                            const plait_node *neighbour) {
    assert_true(selection->contains(selection, member));
    assert_false(selection->contains(selection, neighbour));
    return roll(selection->plugin, 3) > 0;
}

static void filter_at_random(const plait_selection *selection, bool *keep) {
    for (int32_t i = 0; i < selection->count; i++)
        keep[i] = roll(selection->plugin, 6) > 0;
}

static plait_status merge_or_decline(const plait_selection *selection) {
    dag *d = selection->plugin;
    if (roll(d, 5) == 0)
        return PLAIT_DECLINED;
    for (int32_t i = 0; i < selection->count; i++) {
        int32_t number = number_of(d, selection->nodes[i]);
        assert_int_equal(d->labels[number], number);
    }
    merge(d, selection->nodes, selection->count);
    d->n_groups += selection->count > 2;
    return PLAIT_OK;
}

static void no_property_can_make_a_cycle(void **state) {
    const plait_property property = {.size = sizeof property,
                                     .starts = starts_at_random,
                                     .grows_to_input = grows_at_random,
                                     .grows_to_output = grows_at_random,
                                     .filter = filter_at_random,
                                     .replace = merge_or_decline};
    int32_t n_groups = 0;
    for (unsigned seed = 0; seed < GRAPHS; seed++) {
        dag d;
        make_dag(&d, seed);
        assert_int_not_equal(plait_group_by_property(d.graph, &property, &d, "test"), PLAIT_FAILED);
        assert_false(has_cycle(&d));
        n_groups += d.n_groups;
    }
    assert_true(n_groups > GRAPHS);
}

/* ---- A property that wants everything, and counts. */

typedef struct tally {
    int64_t questions, groups, largest;
} tally;

static bool always_starts(void *counts, const plait_node *node) {
    return true;
}

static bool always_grows(const plait_selection *selection, const plait_node *member,
                         const plait_node *neighbour) {
    ((tally *)selection->plugin)->questions++;
    return true;
}

static void keeps_nothing(const plait_selection *selection, bool *keep) {
    memset(keep, false, selection->count);
}

static plait_status count_group(const plait_selection *selection) {
    tally *counts = selection->plugin;
    counts->groups++;
    counts->largest = PLAIT_MAX(counts->largest, selection->count);
    return PLAIT_OK;
}

static const plait_property greedy = {.size = sizeof greedy,
                                      .starts = always_starts,
                                      .grows_to_input = always_grows,
                                      .grows_to_output = always_grows,
                                      .replace = count_group};

static tally tally_of(const plait_property *property, const char *text) {
    tally counts = {0};
    plait_graph *graph = plait_model_graph(parsed("", text));
    assert_int_not_equal(plait_group_by_property(graph, property, &counts, "test"), PLAIT_FAILED);
    return counts;
}

enum { STEPS = 2000 };

/* Every step hangs on one computed value, and on the step before. */
static const char *fan(void) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    assert_non_null(out);
    fprintf(out, "graph (x: f32[2]) { v0 = Neg(x)\n");
    for (int32_t i = 0; i < STEPS; i++)
        fprintf(out, "a%d = Tanh(v0)  v%d = Add(v%d, a%d)\n", i, i + 1, i, i);
    fprintf(out, "return v%d }", STEPS);
    fclose(out);
    const char *copy = formatted("%s", text);
    free(text);
    return copy;
}

static void the_bound_on_searches_does_not_split_a_large_group(void **state) {
    assert_int_equal(tally_of(&greedy, fan()).largest, 2 * STEPS + 1);
}

static void a_filter_that_keeps_nothing_is_asked_a_linear_number_of_questions(void **state) {
    plait_property wasteful = greedy;
    wasteful.filter = keeps_nothing;
    tally counts = tally_of(&wasteful, fan());
    assert_int_equal(counts.groups, 0);
    assert_in_range(counts.questions, STEPS, 100 * STEPS);
}

static const char two_phases[] = "graph (x: f32[2]) { a = Neg(x)  b = Neg(a)"
                                 "  c = Neg(b) backward 1  d = Neg(c) backward 0  return d }";

static void a_group_lies_in_one_phase(void **state) {
    tally counts = tally_of(&greedy, two_phases);
    assert_int_equal(counts.groups, 2);
    assert_int_equal(counts.largest, 2);
}

static void an_inference_only_property_leaves_a_training_graph_alone(void **state) {
    plait_property property = greedy;
    property.flags = PLAIT_PROPERTY_INFERENCE_ONLY;
    assert_int_equal(tally_of(&property, two_phases).groups, 0);
    assert_int_equal(tally_of(&property, "graph (x: f32[2]) { a = Neg(x)  return a }").groups, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_set_is_taken_exactly_when_it_makes_no_cycle),
        TEST(no_property_can_make_a_cycle),
        TEST(the_bound_on_searches_does_not_split_a_large_group),
        TEST(a_filter_that_keeps_nothing_is_asked_a_linear_number_of_questions),
        TEST(a_group_lies_in_one_phase),
        TEST(an_inference_only_property_leaves_a_training_graph_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
