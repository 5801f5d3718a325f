// SIMD before a loop promises the compiler that no turn reads what another turn writes.
#pragma once

#define SIMD _Pragma("omp simd")
#ifdef __clang__ // which would warn of each loop that calls libm, and so stays scalar
#pragma clang diagnostic ignored "-Wpass-failed"
#endif
