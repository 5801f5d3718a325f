// The command line of `gradus`.
#pragma once

#include "base/options.h"

enum { NOT_GIVEN = -1 };

// A text that was not given is NULL, and a number NOT_GIVEN. A choice is its place in the list,
// from 0.
typedef struct options {
    const char *operand, *device, *data, *label, *init, *out, *model, *adapter, *prompt, *text;
    const char *encoding, *validation, *ignore, *card, *system;
    int64_t task, dates;
    bool probabilities;
    int64_t seed, epochs, steps, batch, tokens, top_k, lora_rank, context;
    int64_t precision, header, decimal, target, format, preset, type;
    double learning_rate, temperature, top_p, min_p, repetition_penalty;
    gr_text_list stops;
    gr_size_list hidden, shape;
    bool chat, no_fuse, json, no_shuffle, resume, overwrite, merge, values, grad, help;
} options;

typedef struct session session;

// ONLY_CPU and RECORDS, which gets a recorder over the CPU, take the options of a device but use no
// GPU. COUNTS gets a context that only counts.
typedef enum device_use {
    NO_DEVICE,
    COUNTS,
    ONLY_CPU,
    RECORDS,
    ONE_DEVICE,
    MANY_DEVICES
} device_use;

typedef struct command {
    const char *name, *operand, *summary;
    const char *required, *optional; // names of options, each with a space after it
    device_use devices;
    const char *example;
    void (*run)(session *s);
} command;

// `words` follow the command's name, and end in NULL.
bool parse_options(const command *c, char **words, options *chosen, gr_error *error);

void print_command_help(const command *c, FILE *stream);

static inline int64_t given_or(int64_t given, int64_t usual) {
    return given == NOT_GIVEN ? usual : given;
}
