// What the processor can do at best. The code is the harness's own, so no change to a chapter moves
// it.
#pragma once

#include "harness/workloads/workload.h"

// ceiling/harness/cpu/{fma,memory}/{one-thread,all-threads}
bool gr_list_ceilings(gr_cases *cases, gr_error *error);
