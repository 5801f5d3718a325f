// A program is a trace after all the passes: a list of launches, on arrays that are bound to memory
// anew for each run.
#pragma once

#include "passes/library.h"

typedef struct gr_step {
    // The device's own instruction, unless the step only launches generated code. A launch beside
    // an instruction is its epilogue.
    bool has_work;
    bool in_bands; // as a gr_op may be
    gr_instruction work;
    int arrays[GR_COMPOUND_OPERANDS];
    int first_launch, launch_count; // several are of one kernel, and need nothing of each other
    int64_t traffic;
    size_t label; // where its list of ops starts in the program's `labels`
} gr_step;

typedef struct gr_program {
    gr_trace trace; // that it was made from
    int holders;
    bool is_loaded;   // the device has its elementwise kernels
    bool keeps_order; // of a generated reduction, where it has no kernel for one

    gr_step *steps;
    gr_launch_arguments *launches;
    int step_count, launch_count;
    gr_string_buffer labels;
    gr_wide_op *wide_ops; // where its compound instructions point

    // An array is one of the trace's buffers, or lies in a slot that it shares with other arrays.
    gr_array *arrays;
    int64_t *slot_bytes;
    int array_count, slot_count;
    gr_buffer **bound; // room for the memory of each array, and then of each slot
} gr_program;

typedef struct gr_planning {
    gr_library *library;
    gr_fusing fusing;
    bool generate_all; // even for a lone map, which the device's own kernel does as well
} gr_planning;

// program.c. Runs the passes up to grouping.
bool gr_analyze(gr_graph *graph, const gr_trace *sealed, gr_fusing fusing);

// Runs them all. New kernels are left in the library, to be compiled. NULL if memory is short.
gr_program *gr_plan_program(const gr_trace *sealed, gr_planning planning);
void gr_release_program(gr_program *program); // NULL is fine
void gr_print_program(gr_string_buffer *out, const gr_program *program);

// A group on its way to becoming a step. They are listed in the order of the groups.
typedef struct gr_job {
    const gr_op_group *group;
    gr_launch_arguments *launch; // NULL if the device runs its ops by itself
    int target;                  // see gr_lower
    size_t label;
    int turn;                  // it runs in the place of the job of this number
    int sharers, first_sharer; // that run in this one's place, as a list through `next_sharer`
    int next_sharer;
} gr_job;

// batching.c. Sets the turns, and lists their sharers.
void gr_batch_jobs(gr_job *jobs, const gr_graph *graph, gr_fusing fusing);

// memory_plan.c. An array that no step uses, or that has a buffer of its own, gets no slot.
bool gr_plan_memory(gr_program *program);
void gr_print_memory(gr_string_buffer *out, const gr_program *program);

static inline bool gr_has_own_buffer(const gr_array *array) {
    return array->has_memory || array->survives;
}
