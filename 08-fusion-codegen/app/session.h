// What a command is given. It reports a failure in `error`, which is the context's.
// With several devices there is an array of these, and the command is given the first.
#pragma once

#include "app/options.h"
#include "distributed/group.h"

#include <jansson.h>

struct session {
    options chosen;
    gr_context *context;
    gr_error *error;
    bool misused; // the failure is one of usage
    gr_world *world;
    int device_count; // in this process
    bool leads;       // it is the first of rank 0, which alone prints and saves
};

// Prints a line of progress, if the session leads.
void say(const session *s, const char *format, ...) GR_PRINTF(2, 3);

// Records such a failure. Returns false.
bool misuse(session *s, const char *message);

// Prints the command's one object, and takes it over. NULL means that memory was short.
void print_json(session *s, json_t *object);
json_t *json_of_reals(const double *values, int64_t count); // with null for what is not finite
json_t *json_of_ids(const int32_t *ids, size_t count);

// Zeroed memory, or NULL and a failure.
void *take_memory(session *s, int64_t count, size_t size);

// opening.c. Gives a context to a session for each of --device, of which there is room for
// GR_MOST_RANKS. False if the first has failed, which any other's failure makes it.
bool open_devices(session *sessions, const command *c);
void close_devices(session *sessions);

void list_devices(session *s);
void train(session *s);
void predict(session *s);
void generate(session *s);
void chat(session *s);
void score(session *s);
void finetune(session *s);
void quantize(session *s);
void inspect(session *s);
void emit(session *s);
void report_cost(session *s);
void export_model(session *s);
