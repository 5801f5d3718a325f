// Two kinds of work that give a compiler little to go on, for payoff.c and for the tests.
#pragma once

#include <gradus/layers.h>
#include <gradus/optimizer.h>

typedef struct rnn {
    gr_context *context;
    gr_module *model;
    gr_linear *input, *recurrent;
    gr_optimizer *optimizer;
} rnn;

// The context owns it.
rnn make_rnn(gr_context *context);

// One training step on a sequence of that length, whose trace no other length has. Returns the
// loss.
double train_rnn(const rnn *self, int length);

// Applies that many ops, drawn at random, to a short vector. Returns the sum of the result.
double run_chain(gr_context *context, int ops, uint64_t seed);
