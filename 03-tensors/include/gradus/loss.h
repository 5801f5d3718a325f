// Losses. Each is a mean over its samples: a tensor with no axes.
#pragma once

#include <gradus/tensor.h>

// These three take a prediction and a target of the same shape.
GR_API gr_tensor *gr_mse(gr_tensor *prediction, gr_tensor *target);
// Each logarithm is held above −100, so a sure and wrong answer costs 100 rather than infinity.
GR_API gr_tensor *gr_binary_cross_entropy(gr_tensor *probability, gr_tensor *target);
// The same of sigmoid(logit), and safe from overflow however large the logit is.
GR_API gr_tensor *gr_binary_cross_entropy_with_logits(gr_tensor *logit, gr_tensor *target);

// For logits [..., classes] and integer labels [...]. A label out of range holds back the
// optimizer, and is reported when the context next waits for its device.
GR_API gr_tensor *gr_cross_entropy(gr_tensor *logits, gr_tensor *labels);
