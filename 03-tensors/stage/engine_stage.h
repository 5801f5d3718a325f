// The harness's workloads, written once on the tensor API. The stage of every chapter with a back
// end points at these functions: from one chapter to the next, only the device's name changes.
#pragma once

#include "harness/stage.h"

gr_trainer *gr_engine_start_mlp(const char *device, const gr_mlp_problem *problem, gr_error *error);
