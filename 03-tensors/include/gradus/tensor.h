// Making, reading and writing tensors. A tensor is a view (a shape, strides and an offset) of
// storage that other tensors may share. Each new one belongs to the current scope.
#pragma once

#include <gradus/context.h>
#include <gradus/types.h>

#include <stdio.h>

// Copies `values`, which are of type `dtype` and in row-major order.
GR_API gr_tensor *gr_from(gr_context *context, gr_dtype dtype, gr_shape shape, const void *values);
GR_API gr_tensor *gr_full(gr_context *context, gr_dtype dtype, gr_shape shape, double value);
GR_API gr_tensor *gr_zeros(gr_context *context, gr_dtype dtype, gr_shape shape);

// 0, 1, ..., count − 1.
GR_API gr_tensor *gr_arange(gr_context *context, gr_dtype dtype, int64_t count);

// Reals drawn evenly between `low` and `high`. A seed gives the same ones on every device.
GR_API gr_tensor *gr_uniform(gr_context *context, gr_dtype dtype, gr_shape shape, double low,
                             double high);

// Reals from a normal distribution. Devices agree on them to rounding.
GR_API gr_tensor *gr_normal(gr_context *context, gr_dtype dtype, gr_shape shape, double mean,
                            double deviation);

// For NULL these give GR_SCALAR, GR_F32 and 0.
GR_API gr_shape gr_shape_of(const gr_tensor *tensor);
GR_API gr_dtype gr_dtype_of(const gr_tensor *tensor);
GR_API int64_t gr_count(const gr_tensor *tensor);

// Copy all elements out and in, in row-major order and in the tensor's own type. `bytes` must be
// their exact size. Reading waits for the device.
GR_API gr_status gr_read(gr_tensor *tensor, void *values, size_t bytes);
GR_API gr_status gr_write(gr_tensor *tensor, const void *values, size_t bytes);

// The value of a tensor with one element, or NaN on failure. It waits for the device.
GR_API double gr_item(gr_tensor *tensor);

// target = source and target += source, in place. The source is broadcast, has the target's type,
// and may overlap it. No gradient passes through a write, so while gradients are being recorded,
// these and gr_write refuse a tensor that has one.
GR_API gr_status gr_assign(gr_tensor *target, gr_tensor *source);
GR_API gr_status gr_add_to(gr_tensor *target, gr_tensor *source);

// Prints the shape, the type and the values, leaving out the middle of long axes.
GR_API gr_status gr_print(gr_tensor *tensor, FILE *stream);
