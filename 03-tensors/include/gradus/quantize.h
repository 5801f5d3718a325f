// Weights that stay in fewer bytes than f32 needs: "f16", "bf16", and GGUF's quantized formats
// "q8_0", "q4_0", "q5_0", "q4_1", "q5_1", "q4_k", "q5_k" and "q6_k".
//
//     gr_tensor *weight = gr_quantize(gr_file_load(file, "0.weight"), "q4_0");
//     gr_tensor *y = gr_affine(x, weight, NULL);
//
// Such a *formatted* tensor has the type GR_F32, and every operation takes it as the values that it
// stands for. gr_affine and gr_gather_rows read a formatted matrix, or a slice of its rows, as it
// lies; the others decode what they need into a temporary. It cannot be written, trained or
// exported, but gr_copy makes a plain tensor of it. gr_file_map gives one straight from a file.
//
// In a product with a quantized weight, a device may round each run of 32 inputs to 8 bits.
#pragma once

#include <gradus/tensor.h>

// The real tensor `x`, rounded to "f16", "bf16", "q8_0", "q4_0", "q5_0", "q4_1" or "q5_1". For the
// last five its rows are multiples of 32 long. It fails on a value that the format cannot hold. It
// waits for the device, and no gradient passes through it.
GR_API gr_tensor *gr_quantize(gr_tensor *x, const char *format);

// The name of the tensor's format, or NULL if it has none.
GR_API const char *gr_weight_format_of(const gr_tensor *tensor);
