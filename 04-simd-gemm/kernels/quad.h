// Four floats as one value. gcc and clang give it the target's vector registers, if it has any.
#pragma once

#include <string.h>

typedef float gr_quad __attribute__((vector_size(4 * sizeof(float))));

static inline gr_quad gr_load_quad(const float *source) {
    gr_quad quad;
    memcpy(&quad, source, sizeof quad);
    return quad;
}

static inline void gr_store_quad(float *target, gr_quad quad) {
    memcpy(target, &quad, sizeof quad);
}

// The low halves of a and b, interleaved.
static inline gr_quad gr_zip_low(gr_quad a, gr_quad b) {
    return (gr_quad){a[0], b[0], a[1], b[1]};
}

static inline gr_quad gr_zip_high(gr_quad a, gr_quad b) {
    return (gr_quad){a[2], b[2], a[3], b[3]};
}
