// What `train` makes: Linear layers with ReLU between them, and what its inputs and outputs mean.
#pragma once

#include "cli/session.h"
#include "data/dataset.h"

#include <gradus/layers.h>

enum { MOST_LAYERS = MOST_SIZES + 1 };

// Starts zeroed. The layers are the context's; the rest is freed by free_classifier.
typedef struct classifier {
    gr_module *module;
    gr_linear *layers[MOST_LAYERS];
    int64_t widths[MOST_LAYERS + 1]; // of the input, and of each layer's output
    int layer_count;

    json_t *classes; // their names

    // A file from another program has none of these.
    double *means, *spreads; // the network is given (x − mean) / spread
    json_t *columns;         // their names, if the data had any
    int64_t label_column;    // among all the columns, from 1; or 0
} classifier;

// ---- classifier.c

void build_classifier(session *s, classifier *c); // from its widths, with random weights
bool load_classifier(session *s, classifier *c, const char *path);
bool save_classifier(session *s, const classifier *c, const char *path);
void free_classifier(classifier *c);

bool make_scaling(session *s, classifier *c); // which changes nothing yet

gr_tensor *logits_of(const classifier *c, const float *inputs, int64_t rows);

// The likeliest class of each sample, to be given to gr_free. NULL after a failure.
int32_t *classify(session *s, const classifier *c, const gr_samples *samples);

const char *name_of_class(const classifier *c, int64_t number);

// Names the classes 0, 1, 2 and so on.
bool number_classes(session *s, classifier *c, int64_t count);

// ---- samples.c. Both read --data, and give inputs that are ready for the network.

// If the classifier has layers, the data must fit them. Whatever it lacks of the rest is set, and
// its first width too.
bool read_for_training(session *s, classifier *c, gr_dataset *data);

// Fills `test`, whose labels mean nothing.
bool read_for_prediction(session *s, const classifier *c, gr_dataset *data);

// ---- export_c.c and export_onnx.c. `parameters` are each layer's weight and bias.

void write_c(FILE *out, const classifier *c, float *const *parameters);
bool write_onnx(FILE *out, const classifier *c,
                float *const *parameters); // false if memory is short
