// Labelled samples in memory, split into those to train on and those to test on.
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct gr_samples {
    int64_t count;
    float *inputs;   // count × features, each in [0, 1]
    int32_t *labels; // each in [0, classes)
} gr_samples;

typedef struct gr_dataset {
    int64_t features, classes;
    gr_samples train, test;
} gr_dataset;

// Both fill in `data`, or leave it empty and say why.

// The embedded UCI optical digits: 8 × 8 pixels, 10 classes. Every fifth sample of each digit is
// held out, which leaves 1,442 to train on and 355 to test on.
bool gr_dataset_digits(gr_dataset *data, gr_error *error);

// A folder in the layout of MNIST: four IDX files, plain or gzipped. Pixels are divided by 255.
// The training labels decide the number of classes.
bool gr_dataset_read_idx(gr_dataset *data, const char *folder, gr_error *error);

void gr_dataset_free(gr_dataset *data);

// Makes room for `count` samples in an empty `samples`. Free it even if this fails.
bool gr_samples_alloc(gr_samples *samples, int64_t count, int64_t features, gr_error *error);
void gr_samples_free(gr_samples *samples);

// Copies samples order[0..count) to `inputs` and `labels`: a batch of a shuffled epoch.
void gr_samples_gather(const gr_samples *samples, int64_t features, const int64_t *order,
                       int64_t count, float *inputs, int32_t *labels);
