// Runs micro-kernels: alone on every shape of tile, and inside the whole product on every layout.
// With no argument it takes each kernel that the processor supports. With the name of an
// instruction set it takes that one, which may be emulated.
#include "check_weights.h"
#include "product.h"

#include "gemm/parts.h"

#include <stdio.h>
#include <string.h>

static bool sizes_are_sound(const gr_gemm_kernel *k) {
    // A shallow block may be rounded up by one panel.
    int64_t packed = k->block_depth * (k->block_rows + k->block_columns + k->tile_columns);
    return k->tile_rows * k->tile_columns <= GR_MAX_TILE_FLOATS &&
           (k->lanes & (k->lanes - 1)) == 0 && k->tile_columns % k->lanes == 0 &&
           k->block_columns % k->tile_columns == 0 && k->block_rows % k->tile_rows == 0 &&
           k->block_depth % 4 == 0 && packed <= GR_WORKSPACE_FLOATS;
}

static bool tile_is_right(const gr_gemm_kernel *kernel, product_case spec) {
    product p = product_make(spec);
    const gr_gemm *g = &p.gemm;
    kernel->multiply(&(gr_micro_tile){g->m, g->n, g->k, g->alpha, g->beta, g->a.data,
                                      g->a.row_stride, g->a.column_stride, g->b.data,
                                      g->b.row_stride, g->c.data, g->c.row_stride});
    bool right = product_is_right(&p);
    product_free(&p);
    return right;
}

static bool tiles_are_right(const gr_gemm_kernel *kernel) {
    int64_t grain = kernel->has_masks ? 1 : kernel->lanes;
    for (int64_t m = 1; m <= kernel->tile_rows; m++)
        for (int64_t n = grain; n <= kernel->tile_columns; n += grain)
            for (int64_t k = 1; k <= 9; k++) {
                product_case spec = {
                    m, n, k, 1.5F, k % 2 ? 0 : -2, (layout)(k % LAYOUT_COUNT), PADDED, PADDED};
                if (!tile_is_right(kernel, spec))
                    return false;
            }
    return true;
}

static bool whole_is_right(const gr_gemm_kernel *kernel, product_case spec) {
    product p = product_make(spec);
    gr_error error = {0};
    bool right = gr_gemm_run_with(&p.gemm, kernel, 1, &error) && product_is_right(&p);
    product_free(&p);
    return right;
}

// With blocks of two tiles, small shapes cross every kind of edge.
static bool layouts_are_right(gr_gemm_kernel kernel) {
    kernel.block_rows = 2 * kernel.tile_rows;
    kernel.block_columns = 2 * kernel.tile_columns;
    kernel.block_depth = 8;
    const int64_t shapes[][3] = {
        {1, 1, 1},
        {1, 77, 21},
        {4, 35, 16},
        {45, 1, 19},
        {35, 3, 33},
        {5, 48, 3},
        {2 * kernel.block_rows + 1, kernel.block_columns + 5, 19},
    };
    int turn = 0;
    for (size_t s = 0; s < sizeof shapes / sizeof shapes[0]; s++)
        for (layout a = DENSE; a < LAYOUT_COUNT; a++)
            for (layout b = DENSE; b < LAYOUT_COUNT; b++)
                for (layout c = PADDED; c < REPEATED; c++) {
                    product_case spec = {shapes[s][0],
                                         shapes[s][1],
                                         shapes[s][2],
                                         -0.75F,
                                         (float)(turn++ % 3) / 2,
                                         a,
                                         b,
                                         c};
                    if (!whole_is_right(&kernel, spec))
                        return false;
                }
    return true;
}

// Every height of tile and length of tail, either way round, and then more than one block.
static bool dots_are_right(const gr_gemm_kernel *kernel) {
    for (int64_t m = 5; m <= 21; m++) {
        product_case wide = {m, 26 - m, 300 + m, 1.5F, (float)(m % 2), PADDED, TRANSPOSED, PADDED};
        if (!whole_is_right(kernel, wide))
            return false;
    }
    return whole_is_right(kernel, (product_case){7, 70, 1030, 1, 0, DENSE, TRANSPOSED, SCATTERED});
}

// Large enough that the real blocks fill up, and both operands are packed.
static bool blocks_are_right(const gr_gemm_kernel *k) {
    product_case deep = {k->block_rows + 7,
                         k->tile_columns + 1,
                         k->block_depth + 3,
                         1,
                         0.5F,
                         TRANSPOSED,
                         TRANSPOSED,
                         DENSE};
    product_case wide = {
        GR_FEW_ROWS + 1, k->block_columns + 9, k->block_depth, 1, 0, DENSE, DENSE, DENSE};
    product_case shallow = {5, 4 * k->block_columns + 9, 131, 1, 0.5F, TRANSPOSED, PADDED, DENSE};
    return whole_is_right(k, deep) && whole_is_right(k, wide) && whole_is_right(k, shallow);
}

// Emulated AVX-512 has VNNI, whatever the processor has. NEON has two kernels.
static bool all_weights_are_right(gr_isa isa, bool emulated) {
    const gr_weight_kernel *best = gr_weight_kernel_for(isa);
#if defined(__x86_64__)
    if (isa == GR_ISA_AVX512 && emulated)
        best = &gr_avx512_weights;
#elif defined(__aarch64__)
    if (best == &gr_neon_dot_weights && !weights_are_right(&gr_neon_weights))
        return false;
#endif
    (void)emulated;
    return weights_are_right(best);
}

int main(int argc, char **argv) {
    int ran = 0, failed = 0;
    for (gr_isa isa = GR_ISA_PORTABLE; isa < GR_ISA_COUNT; isa++) {
        const gr_gemm_kernel *kernel = gr_gemm_kernel_for(isa);
        if (!kernel || (argc > 1 ? strcmp(argv[1], gr_isa_name(isa)) != 0 : !gr_isa_supported(isa)))
            continue;
        if (isa == GR_ISA_AVX512 && !gr_isa_supported(GR_ISA_AVX2)) {
            puts("skipped: the AVX-512 kernel borrows AVX2 code, which this processor cannot run");
            return 77;
        }
        bool right = sizes_are_sound(kernel) && tiles_are_right(kernel) &&
                     layouts_are_right(*kernel) && dots_are_right(kernel) &&
                     blocks_are_right(kernel) && all_weights_are_right(isa, argc > 1);
        printf("%s: %s\n", gr_isa_name(isa), right ? "right" : "WRONG");
        ran++;
        failed += !right;
    }
    return ran == 0 || failed > 0;
}
