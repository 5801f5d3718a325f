// Which vector instructions to use. The choice is made at run time, so one binary runs anywhere.
#pragma once

#include <stdbool.h>

typedef enum gr_isa {
    GR_ISA_PORTABLE, // plain C
    GR_ISA_AVX2,     // with FMA and F16C
    GR_ISA_AVX512,   // the foundation, AVX-512F
    GR_ISA_NEON,
    GR_ISA_COUNT,
} gr_isa;

// Whether this processor and its operating system run `isa`.
bool gr_isa_supported(gr_isa isa);

// Whether it also multiplies four bytes and adds them in one instruction: VNNI's dpbusd in
// AVX-512, or sdot in NEON.
bool gr_has_byte_dots(void);

// The widest supported set, or the one that the environment variable GRADUS_ISA names if that is
// supported. It is chosen once, at the first call. Any thread may ask.
gr_isa gr_best_isa(void);

// "portable", "avx2", "avx512" or "neon": the values of GRADUS_ISA.
const char *gr_isa_name(gr_isa isa);
