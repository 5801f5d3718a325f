// The table of backend/map_ops.h, expanded for the GPU.
#pragma once

#include "backend/map_ops.h"

// The switch is outside the loop, so N elements pay for one choice. Every thread of a launch makes
// the same choice, so no warp diverges here.
#define APPLY(name, inputs, expression)                               \
    case GR_MAP_##name:                                               \
        for (int n = 0; n < N; n++) {                                 \
            [[maybe_unused]] T a = x[0][n], b = x[1][n], c = x[2][n]; \
            y[n] = expression;                                        \
        }                                                             \
        break;

// y = op(x[0], x[1], x[2]), in float or int64_t. `i` is the place of a single element.
template <typename T, int N>
__device__ void apply(int op, const T (&x)[3][N], [[maybe_unused]] int64_t i, T (&y)[N]) {
    if constexpr (sizeof(T) == sizeof(float)) {
        switch (op) {
            GR_MAP_OPS_SHARED(APPLY)
            GR_MAP_OPS_REAL(APPLY)
        }
    } else {
        switch (op) {
            GR_MAP_OPS_SHARED(APPLY)
            GR_MAP_OPS_INTEGER(APPLY)
        }
    }
}
