// What the kernels with asynchronous work and those with clusters share. `b` ends in a tensor map,
// which sees `a` as 8 rows of 32 ints and as one box.
#pragma once

#include <cstdint>

// Macros, so that a report names the line that uses them.
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

__shared__ __align__(1024) int tile[512];
__shared__ uint64_t barrier;

__device__ unsigned at(const void *pointer) {
    return __cvta_generic_to_shared(pointer);
}

#define WAIT_FOR_BARRIER()                                                       \
    PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0;" \
        "@!p bra again; }",                                                      \
        "r"(at(&barrier)))

__device__ void expect(int bytes) {
    PTX("mbarrier.init.shared.b64 [%0], 1;", "r"(at(&barrier)));
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(at(&barrier)), "r"(bytes));
}
