// Matmul providers: how a later chapter brings matrix units to a back end that knows nothing of it.
#pragma once

#include "tensor/backend.h"

typedef struct gr_matmul_provider {
    // The best rung that this device has for inputs of that precision, which is never f32. NULL if
    // it has none, or is of another kind.
    const char *(*rung)(gr_backend *backend, gr_precision precision);
    // Runs a matmul with an f32 output, for whose precision there is a rung.
    bool (*multiply)(gr_backend *backend, const gr_instruction *matmul, gr_error *error);
} gr_matmul_provider;

// The providers linked into this program, ending in NULL. CMake generates it.
extern const gr_matmul_provider *const gr_matmul_providers[];

// The precision of a matmul's inputs: their own if they are f16 or bf16, or what f32 is rounded to.
gr_precision gr_input_precision(const gr_instruction *matmul);

const char *gr_precision_name(gr_precision precision); // "bf16"

// NULL if products of that precision take the back end's ordinary path, as f32 always does.
const gr_matmul_provider *gr_provider_for(gr_backend *backend, gr_precision precision);
