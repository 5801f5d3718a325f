// Opens cuBLAS and calls its GEMMs.
#include "cublas.h"

#include "base/shared_library.h"

#include <limits.h>
#include <stdio.h>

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

static bool load(const char *path, void *unused) {
    (void)unused;
    void *library = gr_library_open(path);
    return library && gr_library_bind(library, "cublasCreate_v2", (void *)&cublas.create) &&
           gr_library_bind(library, "cublasSetStream_v2", (void *)&cublas.set_stream) &&
           gr_library_bind(library, "cublasSgemm_v2", (void *)&cublas.sgemm) &&
           gr_library_bind(library, "cublasGemmEx", (void *)&cublas.gemm);
}

// The driver is known to run this build's version of CUDA and older ones, so that comes first.
bool gr_cublas_installed(void) {
    static const int MAJORS[] = {CUDA_VERSION / 1000, 12, 13};
    static bool tried, found;
    for (size_t i = 0; !tried && !found && i < sizeof MAJORS / sizeof *MAJORS; i++) {
        char name[32];
        snprintf(name, sizeof name, "libcublas.so.%d", MAJORS[i]);
        found = load(name, NULL) || gr_search_cuda_toolkits(NULL, name, load, NULL);
    }
    tried = true;
    return found;
}

static bool check(int status, const char *call, gr_error *error) {
    return status == 0 || gr_fail(error, GR_DEVICE, "%s failed with status %d", call, status);
}

// On success the device has been entered.
static bool begin(gr_cuda_device *device, void **handle, gr_cuda_gemm problem, gr_error *error) {
    if (!gr_cublas_installed())
        return gr_fail(error, GR_UNSUPPORTED, "cuBLAS was not found");
    if (problem.m > INT_MAX || problem.n > INT_MAX || problem.k > INT_MAX)
        return gr_fail(error, GR_UNSUPPORTED, "cuBLAS takes sizes up to %d", INT_MAX);
    if (!gr_cuda_enter(device, error))
        return false;
    if (*handle || (check(cublas.create(handle), "cublasCreate", error) &&
                    check(cublas.set_stream(*handle, device->stream), "cublasSetStream", error)))
        return true;
    return gr_cuda_leave(device, false);
}

// A new handle multiplies f32 as f32: tf32 has to be asked for, and would fail the checker.
bool gr_cublas_gemm(gr_cuda_device *device, void **handle, gr_cuda_gemm problem, gr_error *error) {
    // cuBLAS reads by columns, so it sees each matrix transposed, and Cᵀ = Bᵀ·Aᵀ.
    int m = (int)problem.m, n = (int)problem.n, k = (int)problem.k;
    return begin(device, handle, problem, error) &&
           gr_cuda_leave(device, check(cublas.sgemm(*handle, NO_TRANSPOSE, NO_TRANSPOSE, n, m, k,
                                                    &problem.alpha, problem.b, n, problem.a, k,
                                                    &problem.beta, problem.c, n),
                                       "cublasSgemm", error));
}

static int type_of(gr_dtype dtype) {
    return dtype == GR_F16 ? REAL_F16 : dtype == GR_BF16 ? REAL_BF16 : REAL_F32;
}

typedef struct stored {
    CUdeviceptr start;
    bool along_lines;
    int pitch;
} stored;

static stored stored_of(const gr_gpu_product *product, int which) {
    const gr_gpu_matrix *x = &product->matrices[which];
    bool along = gr_gpu_along_lines(product, which);
    return (stored){gr_gpu_address(x->buffer, x->offset), along,
                    (int)(along ? x->line_stride : x->depth_stride)};
}

bool gr_cublas_mixed_gemm(gr_cuda_device *device, void **handle, const gr_gpu_product *p,
                          gr_precision precision, gr_error *error) {
    stored a = stored_of(p, GR_A), b = stored_of(p, GR_B), c = stored_of(p, GR_C);
    if (!begin(device, handle, (gr_cuda_gemm){.m = p->m, .n = p->n, .k = p->k}, error))
        return false;
    int status = cublas.gemm(
        *handle, b.along_lines ? TRANSPOSE : NO_TRANSPOSE, a.along_lines ? NO_TRANSPOSE : TRANSPOSE,
        (int)p->n, (int)p->m, (int)p->k, &p->alpha, b.start, type_of(p->dtype), b.pitch, a.start,
        type_of(p->dtype), a.pitch, &p->beta, c.start, type_of(p->c_dtype), c.pitch,
        precision == GR_PRECISION_TF32 ? SUMS_F32_OF_TF32 : SUMS_F32, ANY_ALGORITHM);
    return gr_cuda_leave(device, check(status, "cublasGemmEx", error));
}
