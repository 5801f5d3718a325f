// Stands in for the compiler's header: SIMDe runs the same AVX-512 intrinsics as plain C.
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512/add.h>
#include <simde/x86/avx512/cast.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/extract.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/loadu.h>
#include <simde/x86/avx512/mul.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/setzero.h>
#include <simde/x86/avx512/storeu.h>
#include <simde/x86/avx512/unpackhi.h>
#include <simde/x86/avx512/unpacklo.h>
#include <simde/x86/f16c.h>

#include <simde/x86/avx512/insert.h> // which needs setzero.h first

// SIMDe 0.7 lacks these four. Like the processor, the masks touch no lane whose bit is clear.
static inline simde__m512 masked_load(uint16_t mask, const float *source) {
    float lanes[16];
    for (int lane = 0; lane < 16; lane++)
        lanes[lane] = mask >> lane & 1 ? source[lane] : 0;
    return simde_mm512_loadu_ps(lanes);
}

static inline void masked_store(float *target, uint16_t mask, simde__m512 vector) {
    float lanes[16];
    simde_mm512_storeu_ps(lanes, vector);
    for (int lane = 0; lane < 16; lane++)
        if (mask >> lane & 1)
            target[lane] = lanes[lane];
}

static inline simde__m512 widen_sixteen(simde__m256i halves) {
    float lanes[16];
    simde_mm256_storeu_ps(lanes, simde_mm256_cvtph_ps(simde_mm256_extracti128_si256(halves, 0)));
    simde_mm256_storeu_ps(lanes + 8,
                          simde_mm256_cvtph_ps(simde_mm256_extracti128_si256(halves, 1)));
    return simde_mm512_loadu_ps(lanes);
}

static inline simde__m512i extend_sixteen(simde__m256i halves) {
    uint16_t narrow[16];
    uint32_t lanes[16];
    simde_mm256_storeu_si256(narrow, halves);
    for (int lane = 0; lane < 16; lane++)
        lanes[lane] = narrow[lane];
    return simde_mm512_loadu_si512(lanes);
}

#undef _mm512_cvtepu16_epi32
#undef _mm512_cvtph_ps
#undef _mm512_maskz_loadu_ps
#undef _mm512_mask_storeu_ps
#define _mm512_cvtepu16_epi32 extend_sixteen
#define _mm512_cvtph_ps widen_sixteen
#define _mm512_maskz_loadu_ps masked_load
#define _mm512_mask_storeu_ps masked_store
