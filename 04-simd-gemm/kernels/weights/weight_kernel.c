// Chooses a kernel for weights. Dot products of bytes came later than AVX-512 and NEON themselves.
#include "weights/weight_kernel.h"

const gr_weight_kernel *gr_weight_kernel_for(gr_isa isa) {
#if defined(__x86_64__)
    if (isa == GR_ISA_AVX512 && gr_has_byte_dots())
        return &gr_avx512_weights;
    if (isa != GR_ISA_PORTABLE)
        return &gr_avx2_weights;
#elif defined(__aarch64__)
    if (isa == GR_ISA_NEON)
        return gr_has_byte_dots() ? &gr_neon_dot_weights : &gr_neon_weights;
#else
    (void)isa;
#endif
    return &gr_portable_weights;
}
