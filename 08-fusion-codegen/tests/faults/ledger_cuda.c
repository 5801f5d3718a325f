// The ledger's side in the CUDA driver. A refused call leaves rubbish in its result, as it may.
#include "ledger.h"

#include <cuda.h>
#include <string.h>

// Each row is the function that makes an object, its parameters and arguments, and the function
// that ends it, with its one parameter's type.
// clang-format off
#define OBJECTS(X)                                                                                \
    X(cuMemAlloc, (CUdeviceptr *made, size_t a), (made, a), cuMemFree, CUdeviceptr)               \
    X(cuMemHostAlloc, (void **made, size_t a, unsigned b), (made, a, b), cuMemFreeHost, void *)   \
    X(cuStreamCreate, (CUstream *made, unsigned a), (made, a), cuStreamDestroy, CUstream)         \
    X(cuEventCreate, (CUevent *made, unsigned a), (made, a), cuEventDestroy, CUevent)             \
    X(cuDevicePrimaryCtxRetain, (CUcontext *made, CUdevice a), (made, a),                         \
      cuDevicePrimaryCtxRelease, CUdevice)                                                        \
    X(cuGraphInstantiateWithFlags, (CUgraphExec *made, CUgraph a, unsigned long long b),          \
      (made, a, b), cuGraphExecDestroy, CUgraphExec)                                              \
    X(cuModuleLoadDataEx, (CUmodule *made, const void *a, unsigned b, CUjit_option *c, void **d), \
      (made, a, b, c, d), cuModuleUnload, CUmodule)
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses): they take lists of parameters
#define DEFINE(make, parameters, arguments, end, type)  \
    static __typeof__(make) *real_##make;               \
    static __typeof__(end) *real_##end;                 \
    static CUresult counted_##make parameters {         \
        if (!ledger_grants()) {                         \
            memset((void *)made, 0x5A, sizeof(void *)); \
            return CUDA_ERROR_OUT_OF_MEMORY;            \
        }                                               \
        CUresult result = real_##make arguments;        \
        ledger.handles += result == CUDA_SUCCESS;       \
        return result;                                  \
    }                                                   \
    static CUresult counted_##end(type object) {        \
        ledger.handles--;                               \
        return real_##end(object);                      \
    }
OBJECTS(DEFINE)

// The name is quoted after cuda.h has renamed it.
#define QUOTE(function) #function
#define REPLACE(make, parameters, arguments, end, type) \
    if (strcmp(name, QUOTE(make)) == 0) {               \
        real_##make = (__typeof__(make) *)real;         \
        return (ledger_function *)counted_##make;       \
    }                                                   \
    if (strcmp(name, QUOTE(end)) == 0) {                \
        real_##end = (__typeof__(end) *)real;           \
        return (ledger_function *)counted_##end;        \
    }
// NOLINTEND(bugprone-macro-parentheses)

ledger_function *ledger_cuda(const char *name, ledger_function *real) {
    OBJECTS(REPLACE)
    return real;
}
