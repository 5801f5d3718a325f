// The devices under test: one context for each, of which `context` is the first.
#pragma once

#include "distributed/group.h"
#include "support.h"

extern gr_context *devices[GR_MOST_RANKS];
extern int device_count;

// Runs a group of all the devices, and expects no failure. Only this thread may assert, so `work`
// leaves what it finds in `data`.
void run_group(gr_member_work *work, void *data);

// Each test has a scope on every device, and leaves no failure behind.
int begin_scopes(void **state);
int end_scopes(void **state);
#define TEST_ON_ALL(test) TEST_WITH(test, begin_scopes, end_scopes)

// ((3 · index + seed) mod 17) − 8, which any order of summing leaves exact.
double pattern_at(int64_t index, int seed);
gr_tensor *pattern(gr_context *owner, gr_dtype dtype, gr_shape shape, int seed);

void assert_equal_tensors(gr_tensor *got, gr_tensor *expected);
