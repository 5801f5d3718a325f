// The gate's test, on made-up samples from a machine with two moods.
#include "base/random.h"
#include "base/testing.h"
#include "harness/report/statistics.h"

enum { SAMPLES = 30, TRIALS = 200 };
static gr_random chance = {7};

static double about_one(double spread) {
    float value;
    gr_random_fill(&chance, &value, 1, 1 - spread, 1 + spread);
    return value;
}

// When the core is shared, the work takes twice as long and the reference only half as long again.
static gr_record draw(gr_sample *samples, double seconds, uint64_t percent_shared, double clock) {
    for (int i = 0; i < SAMPLES; i++) {
        bool shared = gr_random_below(&chance, 100) < percent_shared;
        samples[i] = (gr_sample){seconds * clock * (shared ? 2 : 1) * about_one(0.08),
                                 clock * (shared ? 1.5 : 1) * about_one(0.03), 0};
    }
    return (gr_record){.samples = samples, .count = SAMPLES};
}

static int alarms(double slowdown, uint64_t shared_then, uint64_t shared_now, double clock) {
    int count = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        gr_sample old[SAMPLES], new[SAMPLES];
        gr_record then = draw(old, 1, shared_then, 1), now = draw(new, slowdown, shared_now, clock);
        gr_shift shift = gr_compare_samples(&then, &now, 0.1);
        count += shift.slower;
        assert_int_equal(gr_compare_samples(&now, &then, 0.1).faster, shift.slower);
    }
    return count;
}

TEST(noise_and_a_slower_clock_raise_no_alarm) {
    assert_int_equal(alarms(1, 30, 30, 1), 0);
    assert_int_equal(alarms(1, 20, 60, 1), 0);
    assert_int_equal(alarms(1, 0, 0, 1.3), 0);
}

TEST(a_fifth_more_is_caught_through_the_noise) {
    assert_int_equal(alarms(1.2, 30, 30, 1), TRIALS);
    assert_int_equal(alarms(1.2, 60, 20, 1), TRIALS);
    assert_int_equal(alarms(1.2, 0, 0, 0.8), TRIALS);
}

TEST(a_few_scattered_samples_prove_nothing) {
    gr_sample old[] = {{1, 0, 0}, {2, 0, 0}, {3, 0, 0}, {4, 0, 0}};
    gr_sample new[] = {{1.5, 0, 0}, {3, 0, 0}, {4.5, 0, 0}, {6, 0, 0}};
    gr_record then = {.samples = old, .count = 4}, now = {.samples = new, .count = 4};
    gr_shift shift = gr_compare_samples(&then, &now, 0.1);
    assert_close(shift.change, 0.5, 1e-12);
    assert_true(shift.known && !shift.slower);
    now.count = 3;
    assert_false(gr_compare_samples(&then, &now, 0.1).known);
}

// Three old samples share the new ones' reference, and happen to be the quickest of the ten.
TEST(three_lucky_samples_are_no_baseline) {
    gr_sample old[10], new[20];
    for (int i = 0; i < 10; i++)
        old[i] = i < 3 ? (gr_sample){0.77, 1, 0} : (gr_sample){1.1, 1.1, 0};
    for (int i = 0; i < 20; i++)
        new[i] = (gr_sample){1, 1, 0};
    gr_record then = {.samples = old, .count = 10}, now = {.samples = new, .count = 20};
    assert_false(gr_compare_samples(&then, &now, 0.1).slower);
}

// A long benchmark has few samples, and each meets moods that the reference misses. Among a hundred
// benchmarks, one comes out like this by chance.
TEST(one_chance_in_a_hundred_is_no_alarm) {
    gr_sample old[10], new[20];
    for (int i = 0; i < 10; i++)
        old[i] = (gr_sample){1 + 0.05 * i, 1, 0};
    for (int i = 0; i < 20; i++)
        new[i] = (gr_sample){1.25 * old[i % 10].seconds, 1, 0};
    gr_record then = {.samples = old, .count = 10}, now = {.samples = new, .count = 20};
    assert_false(gr_compare_samples(&then, &now, 0.1).slower);
}
