// One HTML page, with no script and nothing to fetch.
#pragma once

#include "harness/report/gate.h"

// `results` are those of `count` machines, this one's first. `gate` may be NULL.
bool gr_write_page(const char *path, const gr_results *results, int count, const gr_gate *gate,
                   gr_error *error);
