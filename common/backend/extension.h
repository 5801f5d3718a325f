// Kernel extensions: how a later chapter brings matrix units to a back end that is unaware of it.
#pragma once

#include "backend/backend.h"

struct gr_attention_kernels;
struct gr_gpu_attention;
struct gr_gpu_product;

typedef struct gr_kernel_extension {
    // The best rung that this device has for inputs of that precision, which is never f32. NULL if
    // it has none, or is of another kind.
    const char *(*rung)(gr_backend *backend, gr_precision precision);
    // Queues a product, whose inputs have a precision for which there is a rung.
    bool (*multiply)(gr_backend *backend, const struct gr_gpu_product *product,
                     gr_precision precision, gr_error *error);
    // Kernels for this attention, whose type is f16 or bf16 and has a rung. NULL, or a result of
    // NULL, leaves it to the back end's own.
    const struct gr_attention_kernels *(*attention)(gr_backend *backend,
                                                    const struct gr_gpu_attention *attention);
} gr_kernel_extension;

// The kernel extensions linked into this program, ending in NULL. CMake generates it.
extern const gr_kernel_extension *const gr_kernel_extensions[];

// The precision of a matmul's inputs: their own if they are f16 or bf16, or what f32 is rounded to.
gr_precision gr_input_precision(const gr_instruction *matmul);

const char *gr_precision_name(gr_precision precision); // "bf16"

// NULL if products of that precision take the back end's ordinary path, as f32 always does.
const gr_kernel_extension *gr_extension_for(gr_backend *backend, gr_precision precision);
