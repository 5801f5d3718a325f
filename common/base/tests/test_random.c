// Random numbers repeat, and have the distributions that they claim.
#include "base/testing.h"

#include "base/random.h"

#include <math.h>

enum { DRAWS = 60000 };

TEST(the_stream_is_splitmix64) {
    gr_random random = {0};
    assert_int_equal(gr_random_next(&random), 0xE220A8397B1DCDAFU);
    assert_int_equal(gr_random_next(&random), 0x6E789E6AA1B965F4U);
    assert_int_equal(gr_random_next(&random), 0x06C45D188009454FU);
}

TEST(uniform_values_fill_their_range_evenly) {
    static float values[DRAWS];
    gr_random random = {1};
    gr_random_fill(&random, values, DRAWS, -2, 4);
    int counts[6] = {0};
    for (int i = 0; i < DRAWS; i++) {
        assert_true(values[i] >= -2 && values[i] < 4);
        counts[(int)floorf(values[i]) + 2]++;
    }
    for (int i = 0; i < 6; i++)
        assert_close(counts[i], DRAWS / 6.0, 0.04);
}

TEST(normal_values_have_the_moments_of_a_bell) {
    gr_random random = {2};
    double moments[4] = {0};
    for (int i = 0; i < DRAWS; i++) {
        double value = gr_random_normal(&random);
        for (int power = 1; power <= 4; power++)
            moments[power - 1] += pow(value, power) / DRAWS;
    }
    assert_close(moments[0], 0, 0.02);
    assert_close(moments[1], 1, 0.02);
    assert_close(moments[2], 0, 0.06);
    assert_close(moments[3], 3, 0.05);
}

TEST(every_order_of_a_shuffle_is_as_likely) {
    gr_random random = {3};
    gr_random_shuffle(&random, NULL, 0);
    int counts[3][3] = {{0}};
    for (int i = 0; i < DRAWS; i++) {
        int64_t items[] = {0, 1, 2};
        gr_random_shuffle(&random, items, 3);
        assert_int_equal((1 << items[0]) | (1 << items[1]) | (1 << items[2]), 7);
        counts[items[0]][items[1]]++;
    }
    for (int first = 0; first < 3; first++)
        for (int second = 0; second < 3; second++)
            assert_close(counts[first][second], first == second ? 0 : DRAWS / 6.0, 0.04);
}
