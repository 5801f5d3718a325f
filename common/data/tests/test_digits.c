// The embedded digits are scikit-learn's, split as promised.
#include "base/testing.h"

#include "data/dataset.h"

TEST(totals_match_the_source) {
    gr_dataset data;
    gr_error error = {0};
    assert_true(gr_dataset_digits(&data, &error));
    assert_int_equal(data.features, 64);
    assert_int_equal(data.classes, 10);
    assert_int_equal(data.train.count, 1442);
    assert_int_equal(data.test.count, 355);

    double ink = 0;
    int counts[2][10] = {{0}};
    for (int half = 0; half < 2; half++) {
        const gr_samples *samples = half ? &data.test : &data.train;
        for (int64_t i = 0; i < samples->count * 64; i++)
            ink += 16 * samples->inputs[i];
        for (int64_t i = 0; i < samples->count; i++)
            counts[half][samples->labels[i]]++;
    }
    assert_close(ink, 561718, 0);
    const int totals[] = {178, 182, 177, 183, 181, 182, 181, 179, 174, 180};
    for (int digit = 0; digit < 10; digit++) {
        assert_int_equal(counts[0][digit] + counts[1][digit], totals[digit]);
        assert_int_equal(counts[1][digit], totals[digit] / 5);
    }
    gr_dataset_free(&data);
}

TEST(a_batch_follows_its_order) {
    gr_dataset data;
    gr_error error = {0};
    assert_true(gr_dataset_digits(&data, &error));
    float inputs[2][64];
    int32_t labels[2];
    gr_samples_gather(&data.train, 64, (const int64_t[]){7, 0}, 2, (float *)inputs, labels);
    assert_int_equal(labels[0], 7);
    assert_int_equal(labels[1], 0);
    const float top_of_first_zero[] = {0, 0, 5, 13, 9, 1, 0, 0};
    for (int i = 0; i < 8; i++)
        assert_close(16 * inputs[1][i], top_of_first_zero[i], 0);
    gr_dataset_free(&data);
}
