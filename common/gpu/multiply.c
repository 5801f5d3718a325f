// The host side of the top GEMM rung: it turns the product the better way round, packs what the
// kernels cannot read, and cuts a long k.
#include "gpu/kernels.h"

// Along k, so that one group stays within any budget. A cut along k changes the order of a sum, so
// it does not depend on the device's own budget.
enum { LONGEST_PIECE = 1 << 18 };

// Even if the driver unrolls nothing, no kernel loops 128 times for each k. A multiple of four
// keeps the vectors of the next piece aligned, and no piece ends inside a block of weights.
int64_t gr_gpu_longest_piece(const gr_gpu_device *device, const gr_gpu_product *product) {
    if (!device->batched)
        return INT64_MAX;
    int64_t longest = gr_smaller(device->most_iterations / 128 / 4 * 4, LONGEST_PIECE);
    int64_t block = gr_layout_of_weights(product->b_format).block_elements;
    return longest < block ? block : longest / block * block;
}

bool gr_gpu_run_tiling(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                       const gr_gpu_tiling *tiling, gr_gpu_product product, gr_error *error) {
    gr_gpu_work work = {.kernel = tiling->kernel, .grid = tiling->grid};
    for (int i = 0; i < GR_GPU_CONSTANTS; i++)
        work.constants[i] = tiling->constants[i];

    const gr_gpu_epilogue *epilogue = product.epilogue;
    int64_t left = product.k;
    do {
        product.k = gr_smaller(left, gr_gpu_longest_piece(device, &product));
        left -= product.k;
        product.epilogue = left == 0 ? epilogue : NULL;
        gr_gpu_cover_tiles(&work, &product, tiling->rows, tiling->columns);
        if (!kernels->gemm(device, work, &product, error))
            return false;
        for (int i = GR_A; i <= GR_B; i++)
            product.matrices[i].offset +=
                gr_gpu_run_bytes(&product, i, product.k * product.matrices[i].depth_stride);
        product.beta = 1; // the next piece adds to this one
    } while (left > 0);
    return true;
}

// Points A or B at a dense, padded f32 copy of itself in `*scratch`.
static bool pack(gr_gpu_device *device, const gr_gpu_kernels *kernels, gr_gpu_product *product,
                 int which, bool k_major, gr_gpu_buffer **scratch, gr_error *error) {
    int64_t lines = gr_gpu_lines(product, which);
    int64_t padded = gr_divide_up(k_major ? product->k : lines, 4) * 4;
    gr_gpu_matrix copy = {.line_stride = k_major ? padded : 1,
                          .depth_stride = k_major ? 1 : padded};
    int64_t count = padded * (k_major ? lines : product->k);
    for (int axis = product->batch.rank - 1; axis >= 0; axis--) {
        copy.batch_strides[axis] = count;
        count *= product->batch.sizes[axis];
    }
    copy.buffer = *scratch = gr_gpu_allocate(device, (size_t)count * sizeof(float), error);
    bool done = copy.buffer && kernels->pack(device, product, which, &copy, error);
    product->matrices[which] = copy;
    return done;
}

// Only B can be decoded, so the product is never turned round, and B is never packed: that would
// write out all that the format saves. A is read as B is, four at a time along k.
static bool multiply_by_weights(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                                gr_gpu_product *p, gr_gpu_path path, gr_error *error) {
    gr_gpu_buffer *scratch = NULL;
    bool done = !kernels->pack || gr_gpu_has_vectors(p, GR_A, true) ||
                pack(device, kernels, p, GR_A, true, &scratch, error);
    bool skinny = path == GR_GPU_BEST_PATH && p->m <= kernels->skinny_rows;
    gr_gpu_tiling tiling = skinny ? kernels->skinny(p) : kernels->tiles(device, p, path);
    done = done && gr_gpu_run_tiling(device, kernels, &tiling, *p, error);
    gr_gpu_release(device, scratch);
    return done;
}

bool gr_gpu_multiply(gr_gpu_device *device, const gr_gpu_kernels *kernels, gr_gpu_product product,
                     gr_gpu_path path, gr_error *error) {
    gr_gpu_product *p = &product;
    if (p->k > INT32_MAX)
        return gr_fail(error, GR_UNSUPPORTED, "%s multiplies inner sizes below 2^31", device->name);
    if (p->b_format != GR_WEIGHTS_PLAIN)
        return multiply_by_weights(device, kernels, p, path, error);
    bool skinny = path == GR_GPU_BEST_PATH && gr_smaller(p->m, p->n) <= kernels->skinny_rows;
    if (skinny ? p->n < p->m : !gr_gpu_along_lines(p, GR_C))
        gr_gpu_transpose(p);

    gr_gpu_buffer *scratch[2] = {0};
    bool done = true;
    if (kernels->pack && p->k > 0) {
        for (int i = GR_A; i <= GR_B && done; i++)
            if (gr_gpu_converts(p) ||
                !(skinny || gr_gpu_has_vectors(p, i, p->matrices[i].depth_stride == 1)))
                done = pack(device, kernels, p, i, gr_gpu_along_lines(p, i), &scratch[i], error);
        p->dtype = GR_F32;
        p->precision = GR_PRECISION_F32;
    }
    gr_gpu_tiling tiling = skinny ? kernels->skinny(p) : kernels->tiles(device, p, path);
    done = done && gr_gpu_run_tiling(device, kernels, &tiling, product, error);
    gr_gpu_release(device, scratch[GR_A]);
    gr_gpu_release(device, scratch[GR_B]);
    return done;
}
