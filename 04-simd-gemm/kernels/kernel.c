// The table of micro-kernels.
#include "kernel.h"

const gr_gemm_kernel *gr_gemm_kernel_for(gr_isa isa) {
    static const gr_gemm_kernel *const kernels[GR_ISA_COUNT] = {
        [GR_ISA_PORTABLE] = &gr_portable_kernel,
#if defined(__x86_64__)
        [GR_ISA_AVX2] = &gr_avx2_kernel,
        [GR_ISA_AVX512] = &gr_avx512_kernel,
#elif defined(__aarch64__)
        [GR_ISA_NEON] = &gr_neon_kernel,
#endif
    };
    return kernels[isa];
}
