// A few rows times half-precision weights, as in decoding. Memory sets the speed of such a product,
// and an f32 copy of all of B would move five times the bytes. So B is widened a slab of columns at
// a time, which is used while it is in the cache.
#include "cpu/cpu.h"

#include "cpu/tiles.h"
#include "cpu/units.h"

enum { SLAB_FLOATS = 1 << 15 };

typedef struct slab_plan {
    const gr_gemm *gemm;
    const char *b;
    gr_dtype b_type;
    int64_t columns; // of a slab
} slab_plan;

static void multiply_slab(const void *context, int64_t unit, float *slab) {
    const slab_plan *plan = context;
    const gr_gemm *whole = plan->gemm;
    int64_t first = unit * plan->columns, size = (int64_t)gr_element_size(plan->b_type);
    gr_gemm part = *whole;
    part.n = gr_smaller(plan->columns, whole->n - first);
    part.c.data += first * part.c.column_stride;
    part.tile_done = NULL;

    // The copy runs along whichever way B's elements are nearer.
    gr_move_kernel *move = gr_best_kernels()->move[plan->b_type][GR_F32];
    int64_t down = whole->b.row_stride, across = whole->b.column_stride;
    void *source = (char *)plan->b + first * across * size;
    if (down < across) {
        move(&(gr_tile){slab, part.k, 1}, &(gr_tile){source, across, down}, part.n, part.k);
        part.b = (gr_matrix){slab, 1, part.k};
    } else {
        move(&(gr_tile){slab, part.n, 1}, &(gr_tile){source, down, across}, part.k, part.n);
        part.b = (gr_matrix){slab, part.n, 1};
    }
    gr_gemm_run(&part, &(gr_error){0});
    if (whole->tile_done)
        whole->tile_done(whole->context, 0, first, part.m, part.n);
}

bool gr_multiply_in_slabs(gr_backend *self, const gr_gemm *gemm, const void *b, gr_dtype b_type,
                          gr_error *error) {
    int64_t lines = gr_divide_up(gr_smaller(gemm->n, SLAB_FLOATS / gemm->k + 1), GR_LINE_FLOATS);
    slab_plan plan = {gemm, b, b_type, lines * GR_LINE_FLOATS};

    gr_units slabs = {multiply_slab, &plan, gr_divide_up(gemm->n, plan.columns),
                      plan.columns * gemm->k, gr_threads_for(gemm->n * gemm->k)};
    return gr_run_units(self, slabs, error);
}
