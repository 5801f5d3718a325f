// One IDX file, plain or gzipped, or the four of a data set.
#include "base/alloc.h"
#include "data/dataset.h"
#include "data/idx.h"
#include "fuzz/fuzz.h"

static void check_samples(const gr_dataset *data, const gr_samples *samples) {
    GR_HOLDS(samples->count > 0);
    for (int64_t i = 0; i < samples->count; i++)
        GR_HOLDS(samples->labels[i] >= 0 && samples->labels[i] < data->classes);
    float last = samples->inputs[samples->count * data->features - 1];
    GR_HOLDS(last >= 0 && last <= 1);
}

bool gr_fuzz_one(const char *input, size_t size) {
    static const char *const names[] = {"train-images", "train-labels", "test-images",
                                        "test-labels"};
    gr_error error = {0};
    if (gr_fuzz_write_parts(names, 4, input, size) == 4) {
        gr_dataset data;
        if (!gr_dataset_read_idx(&data, ".", &error))
            return gr_fuzz_refused(&error, "./t");
        check_samples(&data, &data.train);
        check_samples(&data, &data.test);
        gr_dataset_free(&data);
        return true;
    }
    gr_idx idx;
    if (!gr_idx_read(&idx, names[0], &error))
        return gr_fuzz_refused(&error, names[0]);
    int64_t count = 1;
    for (int axis = 0; axis < idx.rank; axis++)
        count *= idx.shape[axis];
    GR_HOLDS(count == idx.count && count > 0);
    gr_free(idx.values);
    return true;
}
