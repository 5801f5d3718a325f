// What `train` makes: Linear layers with ReLU between them, and what its inputs and outputs mean.
// A regression is the same with one output.
#pragma once

#include "app/session.h"
#include "app/table/schema.h"
#include "data/dataset.h"

#include <gradus/layers.h>

enum { MOST_LAYERS = GR_MOST_OPTION_ITEMS + 1 };

// Starts zeroed. The layers are the context's; the schema is the caller's to free.
typedef struct classifier {
    gr_module *module;
    gr_linear *layers[MOST_LAYERS];
    int64_t widths[MOST_LAYERS + 1]; // of the input, and of each layer's output
    int layer_count;
    gr_schema schema; // that of a file from another program has no scaling
} classifier;

// ---- classifier.c

void build_classifier(session *s, classifier *c);    // from its widths, with random weights
void silence_idle_inputs(session *s, classifier *c); // for other programs that read the weights
bool load_classifier(session *s, classifier *c, const char *path);
bool save_classifier(session *s, const classifier *c, const char *path);

gr_tensor *forward(const classifier *c, const float *inputs, int64_t rows);

// Both return what must be given to gr_free. The second is NULL after a failure.
float *read_parameter(session *s, const classifier *c, int number);
float *outputs_of(session *s, const classifier *c, const gr_samples *samples);

// What those outputs say of one sample: its likeliest class, or a regression's value.
int64_t class_of(const classifier *c, const float *outputs, int64_t sample);
double value_of(const classifier *c, const float *outputs, int64_t sample);

// ---- samples.c. Both read --data, and give inputs that are ready for the network.

typedef struct examples {
    gr_dataset sets;
    double *train_targets, *test_targets; // of a regression, in the data's own unit

    // For prediction from a table: where each sample stood, and how many empty rows just above it.
    int64_t *lines, *empty_before;
} examples;

// If the classifier has layers, the data must fit them. Whatever it lacks of its schema is set, and
// its first width too. `literally` keeps to the rules of format version 1.
bool read_for_training(session *s, classifier *c, bool literally, examples *data);

// Fills `test`, whose labels mean nothing.
bool read_for_prediction(session *s, classifier *c, examples *data);

void free_examples(examples *data);

// ---- export_c.c and export_onnx.c. `parameters` are each layer's weight and bias.

void write_c(FILE *out, const classifier *c, float *const *parameters);
bool write_onnx(FILE *out, const classifier *c,
                float *const *parameters); // false if memory is short
