// Opens the `cpu` back end, and hands each instruction to the file for its kind.
#include "cpu/cpu.h"

#include "isa.h"
#include "threads.h"

#include <stdio.h>

const gr_cpu_kernels *gr_best_kernels(void) {
    static const gr_cpu_kernels *const tables[GR_ISA_COUNT] = {
        [GR_ISA_PORTABLE] = &gr_portable_kernels,
        [GR_ISA_NEON] = &gr_portable_kernels,
#ifdef __x86_64__
        [GR_ISA_AVX2] = &gr_avx2_kernels,
        [GR_ISA_AVX512] = &gr_avx512_kernels,
#endif
    };
    return tables[gr_best_isa()];
}

static bool run(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    static gr_host_run *const kinds[] = {
        [GR_MAP] = gr_cpu_map,
        [GR_REDUCE] = gr_cpu_reduce,
        [GR_MATMUL] = gr_cpu_matmul,
        [GR_GATHER] = gr_cpu_gather,
        [GR_SCATTER_ADD] = gr_cpu_scatter_add,
        [GR_COMPOUND] = gr_cpu_attention,
    };
    return kinds[instruction->kind](self, instruction, error);
}

static gr_backend *open_cpu(int number, gr_error *error) {
    (void)number;
    char description[64];
    int threads = gr_thread_count();
    snprintf(description, sizeof description, "%s, %d thread%s", gr_isa_name(gr_best_isa()),
             threads, threads == 1 ? "" : "s");
    gr_backend *backend = gr_host_open("cpu", description, run, error);
    if (backend)
        gr_host_ops(backend)->supports = gr_cpu_supports;
    return backend;
}

const gr_driver gr_cpu_driver = {.name = "cpu", .preference = GR_PREFER_CPU, .open = open_cpu};
