// The instructions that gpusim knows, for sim_load_options.
#pragma once

#include "engine/engine.h"

extern const sim_instruction_set sim_ptx_instructions;
