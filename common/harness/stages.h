// The stages of this build. CMake generates the table, so the harness names no chapter.
#pragma once

#include "harness/stage.h"

typedef struct gr_stage_entry {
    const char *chapter;
    const gr_stage *stage; // NULL if the chapter was not built
    const char *reason;    // in that case, how to get what is missing
} gr_stage_entry;

extern const gr_stage_entry gr_stages[]; // in the course's order; ends with a NULL chapter

extern const gr_stage *const gr_oracle_stage; // NULL if its chapter is not in the build

// What built them. The second is empty in a build without CUDA.
extern const char gr_compiler_version[], gr_nvcc_version[];
