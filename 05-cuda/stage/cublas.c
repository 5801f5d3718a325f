// Opens cuBLAS and calls its GEMMs.
#include "cublas.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NO_TRANSPOSE = 0, TRANSPOSE = 1, ANY_ALGORITHM = -1 };
enum { REAL_F32 = 0, REAL_F16 = 2, REAL_BF16 = 14, SUMS_F32 = 68, SUMS_F32_OF_TF32 = 77 };

// Each returns 0 for success. Matrices are device pointers, which are passed as addresses are.
static struct {
    int (*create)(void **handle);
    int (*set_stream)(void *handle, CUstream stream);
    int (*sgemm)(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                 const float *alpha, CUdeviceptr a, int lda, CUdeviceptr b, int ldb,
                 const float *beta, CUdeviceptr c, int ldc);
    int (*gemm)(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                const float *alpha, CUdeviceptr a, int a_type, int lda, CUdeviceptr b, int b_type,
                int ldb, const float *beta, CUdeviceptr c, int c_type, int ldc, int arithmetic,
                int algorithm);
} cublas;

static void *open_in(const char *toolkit, const char *folder, const char *name) {
    char path[PATH_MAX];
    bool fits = toolkit && *toolkit &&
                snprintf(path, sizeof path, "%s/%s/%s", toolkit, folder, name) < (int)sizeof path;
    return fits ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
}

static void *open_version(int major) {
    char name[32];
    snprintf(name, sizeof name, "libcublas.so.%d", major);
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"),
                              "/usr/local/cuda"};
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; !library && i < sizeof toolkits / sizeof *toolkits; i++) {
        library = open_in(toolkits[i], "lib64", name);
        if (!library)
            library = open_in(toolkits[i], "lib", name);
    }
    return library;
}

static bool find(void *library, const char *name, void *function) {
    void *symbol = dlsym(library, name);
    memcpy(function, (const void *)&symbol, sizeof symbol);
    return symbol != NULL;
}

// The driver is known to run this build's version of CUDA and older ones, so that comes first.
bool gr_cublas_installed(void) {
    static const int MAJORS[] = {CUDA_VERSION / 1000, 12, 13};
    static bool tried, found;
    for (size_t i = 0; !tried && !found && i < sizeof MAJORS / sizeof *MAJORS; i++) {
        void *library = open_version(MAJORS[i]);
        found = library && find(library, "cublasCreate_v2", (void *)&cublas.create) &&
                find(library, "cublasSetStream_v2", (void *)&cublas.set_stream) &&
                find(library, "cublasSgemm_v2", (void *)&cublas.sgemm) &&
                find(library, "cublasGemmEx", (void *)&cublas.gemm);
    }
    tried = true;
    return found;
}

static bool check(int status, const char *call, gr_error *error) {
    return status == 0 || gr_fail(error, GR_DEVICE, "%s failed with status %d", call, status);
}

static bool begin(gr_cuda_device *device, void **handle, gr_cuda_gemm problem, gr_error *error) {
    if (!gr_cublas_installed())
        return gr_fail(error, GR_UNSUPPORTED, "cuBLAS was not found");
    if (problem.m > INT_MAX || problem.n > INT_MAX || problem.k > INT_MAX)
        return gr_fail(error, GR_UNSUPPORTED, "cuBLAS takes sizes up to %d", INT_MAX);
    if (!gr_cuda_enter(device, error))
        return false;
    return *handle || (check(cublas.create(handle), "cublasCreate", error) &&
                       check(cublas.set_stream(*handle, device->stream), "cublasSetStream", error));
}

// A new handle multiplies f32 as f32: tf32 has to be asked for, and would fail the checker.
bool gr_cublas_gemm(gr_cuda_device *device, void **handle, gr_cuda_gemm problem, gr_error *error) {
    // cuBLAS reads by columns, so it sees each matrix transposed, and Cᵀ = Bᵀ·Aᵀ.
    int m = (int)problem.m, n = (int)problem.n, k = (int)problem.k;
    return begin(device, handle, problem, error) &&
           check(cublas.sgemm(*handle, NO_TRANSPOSE, NO_TRANSPOSE, n, m, k, &problem.alpha,
                              problem.b, n, problem.a, k, &problem.beta, problem.c, n),
                 "cublasSgemm", error);
}

bool gr_cublas_mixed_gemm(gr_cuda_device *device, void **handle, gr_cuda_gemm problem,
                          int64_t pitch, gr_precision precision, gr_error *error) {
    int m = (int)problem.m, n = (int)problem.n, k = (int)problem.k;
    int type = precision == GR_PRECISION_F16    ? REAL_F16
               : precision == GR_PRECISION_BF16 ? REAL_BF16
                                                : REAL_F32;
    return begin(device, handle, problem, error) &&
           check(cublas.gemm(*handle, TRANSPOSE, NO_TRANSPOSE, n, m, k, &problem.alpha, problem.b,
                             type, (int)pitch, problem.a, type, (int)pitch, &problem.beta,
                             problem.c, REAL_F32, n, type == REAL_F32 ? SUMS_F32_OF_TF32 : SUMS_F32,
                             ANY_ALGORITHM),
                 "cublasGemmEx", error);
}
