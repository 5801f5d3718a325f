// What the tests of the transformer's layers share: a small GPT, and text for it.
#pragma once

#include "support.h"

#include <gradus/gpt.h>

enum { VOCABULARY = 11, CONTEXT = 6, WIDTH = 8, HEADS = 2, LAYERS = 2, BATCH = 2 };

// A test that runs in a new context on the device named on the command line.
#define TEST_ON_DEVICE(test) TEST_WITH(test, open_device, close_ref)
int open_device(void **state);

typedef struct model {
    gr_module *module;
    gr_gpt *gpt;
} model;

// Its weights are far larger than GPT-2's starting ones, so that every part shows in the result.
model create_model(void); // GPT-2
model create_decoder(const gr_gpt_config *config);
void randomize(gr_tensor *parameter);
void overwrite(gr_tensor *parameter, gr_tensor *values);

gr_tensor *random_tokens(int64_t batch, int64_t time);
gr_tensor *span(gr_tensor *x, int64_t start, int64_t stop); // of axis 1, which is time

// The loss of predicting each token of [batch, time + 1] from those before it.
gr_tensor *loss_of(const model *m, gr_tensor *text);
double train_step(const model *m, gr_optimizer *optimizer, gr_tensor *text);

void assert_same(gr_tensor *got, gr_tensor *expected, double tolerance);
double largest_difference(gr_tensor *a, gr_tensor *b);
