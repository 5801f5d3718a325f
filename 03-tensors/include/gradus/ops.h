// The operations on tensors. Each returns a new tensor, or NULL after a failure, and is
// differentiable unless it says otherwise.
//
// A negative axis counts from the end. Operands are broadcast as in NumPy: shapes are aligned at
// their last axes, and a size of 1 stretches. They must have one type; nothing is promoted.
#pragma once

#include <gradus/tensor.h>

// ---- Views. They share the storage of `x`, and copy nothing.

// Elements start, start + step, ... up to but not including `stop`. Both bounds lie within the
// axis, and count from its end if negative. `step` is positive.
GR_API gr_tensor *gr_slice(gr_tensor *x, int axis, int64_t start, int64_t stop, int64_t step);
GR_API gr_tensor *gr_transpose(gr_tensor *x, int axis, int other_axis);
// Axis i of the result is axis order.sizes[i] of `x`: gr_permute(x, GR_SHAPE(2, 0, 1)).
GR_API gr_tensor *gr_permute(gr_tensor *x, gr_shape order);
// One size may be −1, and is worked out. It copies only if no strides can express the new shape.
GR_API gr_tensor *gr_reshape(gr_tensor *x, gr_shape shape);
// Adds an axis of size 1, which is number `axis` of the result.
GR_API gr_tensor *gr_unsqueeze(gr_tensor *x, int axis);
GR_API gr_tensor *gr_broadcast(gr_tensor *x, gr_shape shape);

// ---- Copies

// Dense, in storage of its own.
GR_API gr_tensor *gr_copy(gr_tensor *x);
// Reals round to nearest even, and lose their fraction when they become integers.
GR_API gr_tensor *gr_cast(gr_tensor *x, gr_dtype dtype);
// Joins one or more tensors whose shapes differ only on `axis`.
GR_API gr_tensor *gr_concat(gr_tensor *const *tensors, int count, int axis);

// ---- Indexing, by integer tensors. An index outside [0, size) holds back the optimizer, and is
// reported when the context next waits for its device. Repeated indices add their gradients.

// Along axis 1, result[i][j] = x[i][indices[i][j]]. `indices` has x's rank, and on the other axes
// is broadcast to x's shape.
GR_API gr_tensor *gr_gather(gr_tensor *x, int axis, gr_tensor *indices);
// Whole rows: table [n, width] and indices [...] give [..., width].
GR_API gr_tensor *gr_gather_rows(gr_tensor *table, gr_tensor *indices);

// ---- Masks. A comparison takes any type, gives u8 ones and zeros, and has no gradient.

GR_API gr_tensor *gr_equal(gr_tensor *a, gr_tensor *b);
GR_API gr_tensor *gr_not_equal(gr_tensor *a, gr_tensor *b); // the only one that is true of a NaN
GR_API gr_tensor *gr_less(gr_tensor *a, gr_tensor *b);
GR_API gr_tensor *gr_less_equal(gr_tensor *a, gr_tensor *b);
GR_API gr_tensor *gr_greater(gr_tensor *a, gr_tensor *b);
GR_API gr_tensor *gr_greater_equal(gr_tensor *a, gr_tensor *b);

// `a` where the mask, which may have any type, is not zero; elsewhere `b`.
GR_API gr_tensor *gr_where(gr_tensor *mask, gr_tensor *a, gr_tensor *b);

// Zeroes each element with probability `rate`, and scales the others by 1 / (1 − rate). A seed
// gives the same mask on every device. To evaluate a model, pass a rate of 0.
GR_API gr_tensor *gr_dropout(gr_tensor *x, double rate);

// ---- Element by element. The first four take integers too, which wrap around.

GR_API gr_tensor *gr_negate(gr_tensor *x);
GR_API gr_tensor *gr_add(gr_tensor *a, gr_tensor *b);
GR_API gr_tensor *gr_sub(gr_tensor *a, gr_tensor *b);
GR_API gr_tensor *gr_mul(gr_tensor *a, gr_tensor *b);
GR_API gr_tensor *gr_div(gr_tensor *a, gr_tensor *b);
GR_API gr_tensor *gr_scale(gr_tensor *x, double factor); // x · factor
GR_API gr_tensor *gr_shift(gr_tensor *x, double term);   // x + term

GR_API gr_tensor *gr_exp(gr_tensor *x);
GR_API gr_tensor *gr_log(gr_tensor *x);
GR_API gr_tensor *gr_sqrt(gr_tensor *x);

GR_API gr_tensor *gr_tanh(gr_tensor *x);
GR_API gr_tensor *gr_sigmoid(gr_tensor *x);
GR_API gr_tensor *gr_relu(gr_tensor *x);
GR_API gr_tensor *gr_gelu(gr_tensor *x);      // the exact form, with erf
GR_API gr_tensor *gr_gelu_tanh(gr_tensor *x); // the approximation that GPT-2 uses
GR_API gr_tensor *gr_silu(gr_tensor *x);      // x · sigmoid(x)

// ---- Reductions. They remove `axis`, or with GR_ALL_AXES every axis.

enum { GR_ALL_AXES = INT32_MIN };

// Integers are summed into an i64.
GR_API gr_tensor *gr_sum(gr_tensor *x, int axis);
GR_API gr_tensor *gr_mean(gr_tensor *x, int axis);
// A NaN wins. Equal maxima share the gradient. An empty axis is an error.
GR_API gr_tensor *gr_max(gr_tensor *x, int axis);
// The i64 place of the first maximum; with GR_ALL_AXES, in row-major order. No gradient.
GR_API gr_tensor *gr_argmax(gr_tensor *x, int axis);

// ---- Normalizing. These keep the shape.

// A row that is all −∞ gives NaN.
GR_API gr_tensor *gr_softmax(gr_tensor *x, int axis);
GR_API gr_tensor *gr_log_softmax(gr_tensor *x, int axis);

// (x − mean) / √(variance + epsilon) · weight + bias along the last axis, whose size the weight and
// the bias have. The variance is the mean square, as in PyTorch's layer norm.
GR_API gr_tensor *gr_normalize(gr_tensor *x, gr_tensor *weight, gr_tensor *bias, double epsilon);

// x / √(mean(x²) + epsilon) · weight along the last axis.
GR_API gr_tensor *gr_rms_norm(gr_tensor *x, gr_tensor *weight, double epsilon);

// ---- Rotary position embedding (RoPE)

// For integer positions [...] and real frequencies [pairs], the matrices [[cos, sin], [−sin, cos]]
// of each angle position · frequency, as [..., 2, 2, pairs] in at least f32. No gradient.
GR_API gr_tensor *gr_rope_rotations(gr_tensor *positions, gr_tensor *frequencies);

// Takes column i of x [..., 2, pairs] as a row vector, and multiplies it by matrix i of the
// rotations, whose leading axes broadcast to x's. Only x gets a gradient. A head reshaped to
// [2, pairs] pairs its halves; one reshaped to [pairs, 2] and transposed pairs its neighbours.
GR_API gr_tensor *gr_rope(gr_tensor *x, gr_tensor *rotations);

// ---- Products

// [..., m, k] · [..., k, n] → [..., m, n], with the leading axes broadcast. A vector counts as one
// row on the left and one column on the right, and that axis is removed again.
GR_API gr_tensor *gr_matmul(gr_tensor *a, gr_tensor *b);

// x · weightᵀ + bias, for x [..., in], weight [out, in] and bias [out]. `bias` may be NULL.
GR_API gr_tensor *gr_affine(gr_tensor *x, gr_tensor *weight, gr_tensor *bias);

// ---- Attention

// Which keys query number i may see. `false` and `true` are the first two.
typedef enum gr_causal {
    GR_CAUSAL_OFF,        // all
    GR_CAUSAL_UPPER_LEFT, // 0 to i
    GR_CAUSAL_LOWER_RIGHT // the queries are a sample's last positions: 0 to i + length − queries
} gr_causal;

// softmax(scale · query · keyᵀ + mask) · value, for query [batch, heads, queries, size], key
// [batch, key heads, keys, size] and value [batch, key heads, keys, value size]. The result is
// [batch, heads, queries, value size]. Neighbouring heads share a key head, if there are fewer.
//
// `mask` is NULL, or broadcasts to [batch, heads, queries, keys]. A u8 hides a key where it is 0,
// and a real is added to the score, so that −∞ hides. A `scale` of 0 stands for 1 / √size.
// `lengths` is NULL, or integers [batch] that are clamped to [0, keys]: the keys and values past a
// sample's length are hidden, and may hold anything. A query that sees no key gives zeros.
//
// No array of all the weights is made, unless `dropout` is above 0 or the mask wants a gradient.
// Under gr_set_precision to bf16 or f16, the operands and the result are rounded as a product's
// are.
GR_API gr_tensor *gr_scaled_dot_product_attention(gr_tensor *query, gr_tensor *key,
                                                  gr_tensor *value, gr_tensor *mask, double dropout,
                                                  gr_causal is_causal, double scale,
                                                  gr_tensor *lengths);

// Causal attention among the thirds of `packed` [batch, time, 3 · width], which are the queries,
// the keys and the values, each cut into `heads`. The result is [batch, time, width]. It equals the
// call above on slices, but its backward pass writes all three gradients straight into one tensor.
GR_API gr_tensor *gr_packed_attention(gr_tensor *packed, int heads, double dropout, double scale);
