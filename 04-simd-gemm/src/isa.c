// Asks the processor what it can run.
#include "isa.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

const char *gr_isa_name(gr_isa isa) {
    static const char *const names[GR_ISA_COUNT] = {"portable", "avx2", "avx512", "neon"};
    return names[isa];
}

bool gr_isa_supported(gr_isa isa) {
#if defined(__x86_64__)
    unsigned eax, ebx, ecx, edx; // clang's builtin does not know F16C
    bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && f16c;
    if (isa == GR_ISA_AVX2)
        return avx2;
    if (isa == GR_ISA_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f");
#elif defined(__aarch64__)
    if (isa == GR_ISA_NEON)
        return true;
#endif
    return isa == GR_ISA_PORTABLE;
}

bool gr_has_byte_dots(void) {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw");
#elif defined(__ARM_FEATURE_DOTPROD) // the whole build counts on it, as on Apple's processors
    return true;
#elif defined(__aarch64__) && defined(__linux__)
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
    return false;
#endif
}

static gr_isa choose_isa(void) {
    const char *wanted = getenv("GRADUS_ISA");
    gr_isa best = GR_ISA_PORTABLE;
    for (gr_isa isa = GR_ISA_PORTABLE; isa < GR_ISA_COUNT; isa++) {
        if (!gr_isa_supported(isa))
            continue;
        if (wanted && strcasecmp(wanted, gr_isa_name(isa)) == 0)
            return isa;
        best = isa;
    }
    return best;
}

gr_isa gr_best_isa(void) {
    // Threads that race here all store the same answer.
    static _Atomic gr_isa chosen = GR_ISA_COUNT;
    gr_isa isa = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (isa == GR_ISA_COUNT) {
        isa = choose_isa();
        atomic_store_explicit(&chosen, isa, memory_order_relaxed);
    }
    return isa;
}
