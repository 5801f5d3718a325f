// What this chapter's tests share: the context under test, and tensors to and from doubles.
#pragma once

#include "base/error.h"
#include "base/testing.h"

#include <gradus/autograd.h>
#include <gradus/layers.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

extern gr_context *context;

// A test that runs in a new context on `ref`.
#define TEST_ON_REF(test) TEST_WITH(test, open_ref, close_ref)
int open_ref(void **state);
int close_ref(void **state);

// Names the case that a loop has reached. The assertions below print it when they fail.
void describe_case(const char *format, ...) GR_PRINTF(1, 2);
const char *current_case(void);

// Zeroed memory, to be given to gr_free. The test fails if there is none.
void *must_allocate(int64_t count, size_t size);

double element_at(const void *array, gr_dtype dtype, int64_t index);

// The distance from 1 to the next value of a real type; 0 for an integer type.
double epsilon_of(gr_dtype dtype);

gr_tensor *tensor_of(gr_context *owner, gr_dtype dtype, gr_shape shape, const double *values);
double *values_of(gr_tensor *tensor); // to be given to gr_free

#define DOUBLES(...) ((const double[]){__VA_ARGS__})
#define LENGTH(...) ((int64_t)GR_COUNT(DOUBLES(__VA_ARGS__)))
#define F32(shape, ...) tensor_of(context, GR_F32, shape, DOUBLES(__VA_ARGS__))
#define VECTOR(...) F32(GR_SHAPE(LENGTH(__VA_ARGS__)), __VA_ARGS__)

// The tensor holds these values, each within tolerance · max(1, |value|).
#define assert_array(tensor, values, count, tolerance) \
    check_array(tensor, values, count, tolerance, __FILE__, __LINE__)
#define assert_values(tensor, tolerance, ...) \
    assert_array(tensor, DOUBLES(__VA_ARGS__), LENGTH(__VA_ARGS__), tolerance)
#define assert_shape(tensor, shape) check_shape(tensor, shape, __FILE__, __LINE__)
#define assert_ok(owner) check_ok(owner, __FILE__, __LINE__)

// `call` makes the context fail with a message that holds `part`. The failure is then cleared.
#define assert_refused(call, part) ((void)(call), check_refused(part, __FILE__, __LINE__))

void check_array(gr_tensor *tensor, const double *values, int64_t count, double tolerance,
                 const char *file, int line);
void check_shape(const gr_tensor *tensor, gr_shape shape, const char *file, int line);
void check_ok(gr_context *owner, const char *file, int line);
void check_refused(const char *part, const char *file, int line);
