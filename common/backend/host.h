// The memory half of a back end that computes on the host. `ref` and `cpu` differ only in `run`.
#pragma once

#include "backend/backend.h"

typedef bool gr_host_run(gr_backend *self, const gr_instruction *instruction, gr_error *error);

// Opens a back end whose buffers are pooled, 64-byte aligned host memory.
gr_backend *gr_host_open(const char *name, const char *description, gr_host_run *run,
                         gr_error *error);

// Its table of calls, to which it may add.
gr_backend_ops *gr_host_ops(gr_backend *self);

// Where the bytes of such a buffer start.
void *gr_host_memory(const gr_buffer *buffer);

// Fills in the instruction's gr_index_fault.
void gr_host_report_index(const gr_instruction *instruction, int64_t index, int64_t size);
