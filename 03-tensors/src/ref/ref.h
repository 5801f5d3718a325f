// The reference back end: every instruction as its plainest loop.
#pragma once

#include "backend/host.h"

// Runs an instruction on host buffers. Another host back end may hand over what it does not tune.
bool gr_ref_run(gr_backend *self, const gr_instruction *instruction, gr_error *error);

extern const gr_driver gr_ref_driver;
