/* Intervals and verdicts, on made-up timings whose true ratio is known. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/support.h"
#include "tools/lab/interval.h"

enum { TRIALS = 400, MOST_ROUNDS = 30 };

typedef struct {
    double truth;
    int32_t heats, rounds;
    double bias, noise; /* of a heat and of a round, as shares */
    double stalls;      /* the share of rounds in which one side takes ten times as long */
} machine;

static unsigned short seed[3] = {1, 2, 3};

static double normal(void) {
    return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

static plait_interval measure(machine m) {
    double ratios[PLAIT_MOST_HEATS * MOST_ROUNDS];
    int32_t ends[PLAIT_MOST_HEATS];
    for (int32_t h = 0, count = 0; h < m.heats; ends[h++] = count) {
        double bias = m.bias * normal();
        for (int32_t round = 0; round < m.rounds; round++) {
            double stall = erand48(seed) >= m.stalls ? 1 : erand48(seed) < 0.5 ? 10 : 0.1;
            ratios[count++] = m.truth * stall * exp(bias + m.noise * normal());
        }
    }
    return plait_median_ratio(ratios, ends, m.heats);
}

static void the_interval_holds_the_truth_19_times_in_20(void **state) {
    const machine machines[] = {
        {1.3, 1, 3, 0, 0.05},    {1, 1, 7, 0, 0.05},           {0.5, 1, 30, 0, 0.2, 0.3},
        {1, 4, 30, 0.03, 0.005}, {1, 10, 30, 0.03, 0.02, 0.1}, {2, PLAIT_MOST_HEATS, 3, 0.01, 0.1},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(machines); i++) {
        int held = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            plait_interval got = measure(machines[i]);
            assert_true(got.low <= got.ratio && got.ratio <= got.high);
            held += got.low <= machines[i].truth && machines[i].truth <= got.high;
        }
        assert_in_range(held, 0.92 * TRIALS, TRIALS); /* three deviations below 95% */
    }
}

static void five_percent_shows_through_noise_and_stalls(void **state) {
    int slower = 0;
    for (int trial = 0; trial < TRIALS; trial++)
        slower +=
            strcmp(plait_verdict(measure((machine){0.95, 10, 30, 0.01, 0.03, 0.1})), "a") == 0;
    assert_in_range(slower, 0.95 * TRIALS, TRIALS);
}

static void a_verdict_needs_the_whole_interval_past_two_percent(void **state) {
    assert_string_equal(plait_verdict((plait_interval){1.5, 1.019, 2}), "same");
    assert_string_equal(plait_verdict((plait_interval){1.03, 1.021, 1.04}), "b");
    assert_string_equal(plait_verdict((plait_interval){0.5, 0.4, 0.981}), "same");
    assert_string_equal(plait_verdict((plait_interval){0.97, 0.96, 0.979}), "a");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_interval_holds_the_truth_19_times_in_20),
        TEST(five_percent_shows_through_noise_and_stalls),
        TEST(a_verdict_needs_the_whole_interval_past_two_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
