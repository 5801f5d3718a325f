// What a command is given. It reports a failure in `error`, which is the context's.
#pragma once

#include "cli/options.h"
#include "tensor/core.h"

#include <jansson.h>

struct session {
    options chosen;
    gr_context *context;
    gr_error *error;
    bool misused; // the failure is one of usage
};

// Records such a failure. Returns false.
bool misuse(session *s, const char *message);

// Prints the command's one object, and takes it over. NULL means that memory was short.
void print_json(session *s, json_t *object);
json_t *json_of_reals(const double *values, int64_t count); // with null for what is not finite
json_t *json_of_ids(const int32_t *ids, size_t count);

bool same_file(const char *path, const char *other);

// Zeroed memory, or NULL and a failure.
void *take_memory(session *s, int64_t count, size_t size);

void list_devices(session *s);
void train(session *s);
void predict(session *s);
void generate(session *s);
void score(session *s);
void finetune(session *s);
void inspect(session *s);
void emit(session *s);
void export_model(session *s);
