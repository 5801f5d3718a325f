// The conformance suite: what every back end must do. `context` is on the device under test.
#pragma once

#include "support.h"
#include "tensor/core.h"

// Runs the tests whose names match `filter` (with * and ?; NULL for all) on `backend`, and closes
// it. Returns how many failed.
int run_conformance(gr_backend *backend, const char *filter);

// ---- For the parts of the suite

extern gr_context *reference; // on `ref`

// All tests share one context, since opening a GPU is slow. Each has a scope of its own.
#define TEST_ON_DEVICE(test) TEST_WITH(test, begin_test, end_test)
int begin_test(void **state);
int end_test(void **state);

bool device_has(gr_dtype dtype);

// An emulated device runs about 10⁸ scalar instructions a second, so it gets the smaller size.
int64_t scaled(int64_t size, int64_t emulated_size);

// Raw instructions, against `ref`.
int check_memory(void);
int check_maps(void);
int check_reduces(void);
int check_matmuls(void);
int check_indexing(void);
int check_formats(void);

// The public API.
int check_ops(void);
int check_known_values(void);
int check_training(void);
int check_precision(void);
int check_storage(void);
int check_gradients(void);
int check_attention(void);
int check_formatted_tensors(void);

// Not part of the suite: a GPU back end's own tests run these.
int check_gpu_paths(void);
