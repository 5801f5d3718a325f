// The memory of a data set, and batches drawn from it.
#include "data/dataset.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <string.h>

bool gr_samples_alloc(gr_samples *samples, int64_t count, int64_t features, gr_error *error) {
    samples->count = count;
    samples->inputs = gr_alloc_aligned((size_t)count, (size_t)features * sizeof(float));
    samples->labels = gr_alloc((size_t)count, sizeof(int32_t));
    if (samples->inputs && samples->labels)
        return true;
    return gr_fail(error, GR_NO_MEMORY,
                   "out of memory for %" PRId64 " samples of %" PRId64 " values", count, features);
}

void gr_samples_gather(const gr_samples *samples, int64_t features, const int64_t *order,
                       int64_t count, float *inputs, int32_t *labels) {
    for (int64_t row = 0; row < count; row++) {
        // Shuffled rows lie far apart, and the processor cannot guess the next.
        for (int64_t i = 0; row + 1 < count && i < features; i += 16)
            __builtin_prefetch(samples->inputs + order[row + 1] * features + i);
        memcpy(inputs + row * features, samples->inputs + order[row] * features,
               (size_t)features * sizeof(float));
        labels[row] = samples->labels[order[row]];
    }
}

void gr_samples_free(gr_samples *samples) {
    gr_free(samples->inputs);
    gr_free(samples->labels);
    *samples = (gr_samples){0};
}

void gr_dataset_free(gr_dataset *data) {
    gr_samples_free(&data->train);
    gr_samples_free(&data->test);
    *data = (gr_dataset){0};
}
