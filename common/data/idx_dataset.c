// Makes a data set of four IDX files, and checks that they belong together.
#include "data/dataset.h"

#include "base/alloc.h"
#include "data/idx.h"
#include "data/idx_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LABEL_VALUES = 256, SHAPE_TEXT = 64 };

// The training half or the test half, as it lies in its files.
typedef struct split {
    gr_idx_paths paths;
    gr_idx images, labels;
} split;

static bool read_split(split *self, gr_error *error) {
    if (!gr_idx_read(&self->images, self->paths.images, error) ||
        !gr_idx_read(&self->labels, self->paths.labels, error))
        return false;
    if (self->images.rank < 2) {
        gr_fail(error, GR_FORMAT, "it has one dimension, so it holds labels, not images");
        return gr_error_prefix(error, "%s", self->paths.images);
    }
    if (self->labels.count != self->labels.shape[0])
        gr_fail(error, GR_FORMAT, "it holds %" PRId64 " values per sample, not one label",
                self->labels.count / self->labels.shape[0]);
    else if (self->labels.count != self->images.shape[0])
        gr_fail(error, GR_FORMAT, "it holds %" PRId64 " labels for the %" PRId64 " images of %s",
                self->labels.count, self->images.shape[0], strrchr(self->paths.images, '/') + 1);
    else
        return true;
    return gr_error_prefix(error, "%s", self->paths.labels);
}

static void describe_image(const gr_idx *images, char *text) {
    int used = 0;
    for (int axis = 1; axis < images->rank; axis++)
        used += snprintf(text + used, (size_t)(SHAPE_TEXT - used), "%s%" PRId64,
                         axis > 1 ? " x " : "", images->shape[axis]);
}

static bool check_image_sizes(const split *train, const split *test, gr_error *error) {
    char train_size[SHAPE_TEXT];
    char test_size[SHAPE_TEXT];
    describe_image(&train->images, train_size);
    describe_image(&test->images, test_size);
    if (strcmp(train_size, test_size) == 0)
        return true;
    gr_fail(error, GR_FORMAT, "its images are %s, but the training images are %s", test_size,
            train_size);
    return gr_error_prefix(error, "%s", test->paths.images);
}

static int largest_label(const split *self) {
    int largest = 0;
    for (int64_t i = 0; i < self->labels.count; i++)
        if (self->labels.values[i] > largest)
            largest = self->labels.values[i];
    return largest;
}

static int distinct_labels(const split *self) {
    bool seen[LABEL_VALUES] = {false};
    int distinct = 0;
    for (int64_t i = 0; i < self->labels.count; i++) {
        distinct += !seen[self->labels.values[i]];
        seen[self->labels.values[i]] = true;
    }
    return distinct;
}

static bool fail_label(const split *self, int label, const char *others, int largest,
                       gr_error *error) {
    const uint8_t *at = memchr(self->labels.values, label, (size_t)self->labels.count);
    gr_fail(error, GR_FORMAT, "label %d of sample %td is out of range: the %s labels end at %d",
            label, at - self->labels.values, others, largest);
    return gr_error_prefix(error, "%s", self->paths.labels);
}

// IDX does not say how many classes there are, so each half is held against the other.
static bool count_classes(const split *train, const split *test, int64_t *classes,
                          gr_error *error) {
    int in_train = largest_label(train);
    int in_test = largest_label(test);
    int distinct = distinct_labels(train);
    if (distinct < 2) {
        gr_fail(error, GR_FORMAT, "every label is %d, and training needs two classes", in_train);
        return gr_error_prefix(error, "%s", train->paths.labels);
    }
    if (in_test > in_train)
        return fail_label(test, in_test, "training", in_train, error);
    // A small test set may miss a class. A label that leaves most classes empty is a stray.
    if (in_train > in_test && in_train >= 2 * distinct)
        return fail_label(train, in_train, "test", in_test, error);
    *classes = in_train + 1;
    return true;
}

static bool convert(const split *self, int64_t features, gr_samples *samples, gr_error *error) {
    if (!gr_samples_alloc(samples, self->labels.count, features, error))
        return gr_error_prefix(error, "%s", self->paths.images);
    for (int64_t i = 0; i < self->images.count; i++)
        samples->inputs[i] = (float)self->images.values[i] / 255;
    for (int64_t i = 0; i < self->labels.count; i++)
        samples->labels[i] = self->labels.values[i];
    return true;
}

bool gr_dataset_read_idx(gr_dataset *data, const char *folder, gr_error *error) {
    *data = (gr_dataset){0};
    split train = {0};
    split test = {0};
    bool ok = gr_idx_find(folder, &train.paths, &test.paths, error) && read_split(&train, error) &&
              read_split(&test, error) && check_image_sizes(&train, &test, error) &&
              count_classes(&train, &test, &data->classes, error);
    if (ok) {
        data->features = train.images.count / train.images.shape[0];
        ok = convert(&train, data->features, &data->train, error) &&
             convert(&test, data->features, &data->test, error);
    }
    gr_free(train.images.values);
    gr_free(train.labels.values);
    gr_free(test.images.values);
    gr_free(test.labels.values);
    if (!ok)
        gr_dataset_free(data);
    return ok;
}
