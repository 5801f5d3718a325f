// Chapter 01 as the harness sees it.
#pragma once

#include "harness/stage.h"

#include <gradus/value.h>

extern const gr_stage gr_scalar_stage;

// Hands the tape's failure, if it has one, to the harness. Returns true if it has none.
bool gr_scalar_stage_check(const gr_tape *tape, gr_error *error);
