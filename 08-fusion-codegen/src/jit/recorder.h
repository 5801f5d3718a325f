// The `fused` back end. It wraps a device, and records instructions instead of running them.
#pragma once

#include "jit/launcher.h"
#include "jit/payoff.h"
#include "tensor/owned.h"
#include "tensor/slab.h"

extern const gr_driver gr_fused_driver;

typedef struct gr_profile_row {
    char *ops;
    int64_t launches, bytes;
    double seconds;
} gr_profile_row;

typedef struct gr_cost_report gr_cost_report;

typedef struct gr_recorder {
    gr_backend backend; // whose `inner` is the device
    gr_backend_ops ops;
    gr_launcher *launcher;
    bool fuses, has_no_compiler;
    bool compiles_at_once; // whether or not that pays
    bool generate_all;     // see gr_planning; for tests

    gr_slab virtuals;
    gr_trace trace, last; // the last that ran, sealed, is kept for the reports
    gr_virtual **buffers; // the trace's
    size_t buffer_capacity;
    size_t
        held_bytes; // of those that have memory, and would have been given back but for the trace

    gr_library library;
    int most_idle_kernels; // that are kept in case a later program needs them
    gr_history history;
    gr_owned *replays;

    int64_t plans, launches; // so far. A replay on a GPU is one launch.
    bool profiles;
    gr_profile_row *profile;
    size_t profile_count, profile_capacity;
    gr_string_buffer report;
    gr_cost_report *cost; // the last that was taken
} gr_recorder;

// NULL if the back end is of another kind.
gr_recorder *gr_recorder_of(gr_backend *backend);

// The device's own buffer behind one of `backend`, fused or not, with no trace pending.
gr_buffer *gr_device_buffer(gr_backend *backend, gr_buffer *buffer, gr_error *error);

// Gives the buffer memory, if it has none.
bool gr_make_real(gr_recorder *self, gr_virtual *buffer, gr_error *error);

// Gives up one hold on the buffer.
void gr_let_go(gr_recorder *self, gr_virtual *buffer);

// Empties the trace. One that has been sealed becomes the `last`.
void gr_drop_trace(gr_recorder *self);

// ---- launch.c

// Seals the trace, and finds or makes its program, which stays the recorder's. Unless one is
// `required`, that is NULL where none would pay.
bool gr_find_program(gr_recorder *self, bool required, gr_program **program, gr_error *error);

// Fills `memory`, which has a place for each array and then each slot. Either all get memory, or
// this fails before anything has run. The caller gives the slots back.
bool gr_bind_memory(gr_recorder *self, const gr_program *program, gr_buffer **memory,
                    gr_error *error);
void gr_release_slots(gr_recorder *self, const gr_program *program, gr_buffer **memory);

bool gr_run_program(gr_recorder *self, const gr_program *program, gr_buffer *const *memory,
                    gr_error *error);

// Runs the trace, by a program or by the interpreter. Then it is empty, even after a failure.
bool gr_run_trace(gr_recorder *self, gr_error *error);

// ---- cost.c

bool gr_only_counts(const gr_recorder *self); // which may be NULL

// Tells a device that only counts what the next launches compute.
void gr_label_launches(gr_recorder *self, const char *ops);
void gr_clear_cost(gr_recorder *self);

// ---- interpreter.c

bool gr_interpret(gr_recorder *self, gr_error *error);

// ---- profile.c

void gr_add_to_profile(gr_recorder *self, const char *ops, int64_t bytes, double seconds);
void gr_print_profile(gr_string_buffer *out, gr_recorder *self);
void gr_clear_profile(gr_recorder *self);
