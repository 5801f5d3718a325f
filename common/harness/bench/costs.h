// What GPT-2's training step would ask of a card. These are counts, which the gate holds as it does
// an emulator's, and so they stand among gpusim's benchmarks.
#pragma once

#include "harness/workloads/workload.h"

// cost/CHAPTER/gpusim:0/gpt2-124m-8x1024-bf16-on-h100, if this target is on gpusim and can count.
bool gr_list_costs(const gr_target *target, gr_cases *cases, gr_error *error);
