// The maths functions that are tried: name, range of the argument, and the error that CUDA's
// programming guide allows the f32 version, in units in the last place.
#pragma once

#define MATHS_FUNCTIONS(X) \
    X(sin, -10, 10, 2)     \
    X(sin, 1e6, 1e30, 2)   \
    X(cos, -1e9, 1e9, 2)   \
    X(atan, -50, 50, 2)    \
    X(exp, -100, 88, 2)    \
    X(expm1, -2, 2, 1)     \
    X(log, 1e-3, 1e3, 1)   \
    X(log1p, -0.9, 5, 1)   \
    X(tanh, -9, 9, 2)      \
    X(erf, -4, 4, 2)       \
    X(cbrt, -1e4, 1e4, 1)  \
    X(sqrt, 0, 1e10, 0)    \
    X(round, -9, 9, 0)
