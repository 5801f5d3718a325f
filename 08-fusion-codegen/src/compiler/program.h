// A program is a trace after all the passes: a list of launches, on arrays that are bound to memory
// anew for each run.
#pragma once

#include "compiler/library.h"

typedef struct gr_step {
    // The device's own instruction, unless the step is only jobs. With a job too, that is its
    // epilogue.
    bool has_work;
    gr_instruction work;
    int arrays[GR_OPERANDS];
    int first_job, job_count; // several jobs are of one kernel, and need nothing of each other
    int64_t traffic;
    size_t label; // where its list of ops starts in the program's `labels`
} gr_step;

typedef struct gr_program {
    gr_trace trace; // that it was made from
    uint64_t hash;
    int holders;

    gr_step *steps;
    gr_fused_job *jobs;
    int step_count, job_count;
    gr_page labels;

    // An array is one of the trace's buffers, or lies in a slot that it shares with other arrays.
    gr_array *arrays;
    int64_t *slot_bytes;
    int array_count, slot_count;
    gr_buffer **bound; // room for the memory of each array, and then of each slot
} gr_program;

typedef struct gr_planning {
    gr_library *library;
    gr_fusing fusing;
    bool generate_all; // even for a lone map or reduction, which the device's own kernel does as
                       // well
} gr_planning;

// program.c. Runs the passes up to grouping.
bool gr_analyze(gr_graph *graph, const gr_trace *sealed, gr_fusing fusing);

// Runs them all. New kernels are left in the library, to be compiled. NULL if memory is short.
gr_program *gr_plan_program(const gr_trace *sealed, gr_planning planning);
void gr_release_program(gr_program *program); // NULL is fine
void gr_print_program(gr_page *page, const gr_program *program);

// memory_plan.c. An array that no step uses, or that has a buffer of its own, gets no slot.
bool gr_plan_memory(gr_program *program);
void gr_print_memory(gr_page *page, const gr_program *program);

static inline bool gr_has_own_buffer(const gr_array *array) {
    return array->has_memory || array->survives;
}
