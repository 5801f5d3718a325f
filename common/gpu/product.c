// The shapes and strides of products.
#include "gpu/product.h"

gr_gpu_product gr_gpu_product_of(const gr_instruction *matmul) {
    const gr_view *views[] = {&matmul->in[0], &matmul->in[1], &matmul->out};
    const int64_t *sizes = matmul->out.shape.sizes;
    int rows = matmul->out.shape.rank - 2, columns = rows + 1;
    gr_gpu_product p = {.m = sizes[rows],
                        .n = sizes[columns],
                        .k = views[GR_A]->shape.sizes[columns],
                        .alpha = (float)matmul->matmul.alpha,
                        .beta = (float)matmul->matmul.beta,
                        .dtype = views[GR_A]->dtype,
                        .precision = matmul->matmul.precision,
                        .b_format = views[GR_B]->format,
                        .c_dtype = matmul->out.dtype,
                        .batch.count = 1};
    for (int i = GR_A; i <= GR_C; i++)
        p.matrices[i] =
            (gr_gpu_matrix){.buffer = (gr_gpu_buffer *)views[i]->buffer,
                            .offset = gr_gpu_run_bytes(&p, i, views[i]->offset),
                            .line_stride = views[i]->strides[i == GR_B ? columns : rows],
                            .depth_stride = views[i]->strides[i == GR_B ? rows : columns]};
    if (p.b_format != GR_WEIGHTS_PLAIN) {
        gr_gpu_matrix *b = &p.matrices[GR_B];
        b->line_stride = (int64_t)gr_gpu_run_bytes(&p, GR_B, b->line_stride);
        p.precision = GR_PRECISION_F32;
    }
    for (int axis = 0; axis < rows; axis++) {
        if (sizes[axis] == 1)
            continue;
        int place = p.batch.rank++;
        p.batch.count *= p.batch.sizes[place] = sizes[axis];
        for (int i = GR_A; i <= GR_C; i++)
            p.matrices[i].batch_strides[place] = views[i]->strides[axis];
    }
    return p;
}

gr_gpu_product gr_gpu_dense_product(int64_t m, int64_t n, int64_t k, float alpha, float beta) {
    return (gr_gpu_product){.m = m,
                            .n = n,
                            .k = alpha == 0 ? 0 : k, // then a NaN in A or B does no harm
                            .alpha = alpha,
                            .beta = beta,
                            .batch.count = 1,
                            .matrices = {{.line_stride = k, .depth_stride = 1},
                                         {.line_stride = 1, .depth_stride = n},
                                         {.line_stride = n, .depth_stride = 1}}};
}

void gr_gpu_transpose(gr_gpu_product *product) {
    const gr_gpu_product p = *product;
    product->m = p.n;
    product->n = p.m;
    product->matrices[GR_A] = p.matrices[GR_B];
    product->matrices[GR_B] = p.matrices[GR_A];
    product->matrices[GR_C].line_stride = p.matrices[GR_C].depth_stride;
    product->matrices[GR_C].depth_stride = p.matrices[GR_C].line_stride;
    product->transposed = !p.transposed;
}

static int64_t depth_of(const gr_gpu_product *product, int which) {
    return which == GR_C ? product->n : product->k;
}

static bool has_format(const gr_gpu_product *product, int which) {
    return which == GR_B && product->b_format != GR_WEIGHTS_PLAIN;
}

size_t gr_gpu_run_bytes(const gr_gpu_product *product, int which, int64_t elements) {
    return gr_gpu_bytes_of(which == GR_C ? product->c_dtype : product->dtype,
                           which == GR_B ? product->b_format : GR_WEIGHTS_PLAIN, elements);
}

bool gr_gpu_aligns_vectors(const gr_gpu_product *product, int which, bool along_lines) {
    if (has_format(product, which))
        return false;
    const gr_gpu_matrix *x = &product->matrices[which];
    bool aligned = along_lines ? x->depth_stride == 1 && x->line_stride % 4 == 0
                               : x->line_stride == 1 && x->depth_stride % 4 == 0;
    for (int axis = 0; axis < product->batch.rank; axis++)
        aligned = aligned && x->batch_strides[axis] % 4 == 0;
    return aligned && x->offset % gr_gpu_run_bytes(product, which, 4) == 0;
}

bool gr_gpu_has_vectors(const gr_gpu_product *product, int which, bool along_lines) {
    int64_t length = along_lines ? depth_of(product, which) : gr_gpu_lines(product, which);
    return length % 4 == 0 && gr_gpu_aligns_vectors(product, which, along_lines);
}

gr_gpu_span gr_gpu_matrix_span(const gr_gpu_product *product, int which) {
    const gr_gpu_matrix *x = &product->matrices[which];
    int64_t depth = depth_of(product, which);
    if (depth == 0)
        return (gr_gpu_span){0};
    int64_t last = (gr_gpu_lines(product, which) - 1) * x->line_stride;
    if (has_format(product, which))
        return (gr_gpu_span){x->buffer, x->offset,
                             (size_t)last + gr_gpu_run_bytes(product, which, depth), false};
    last += (depth - 1) * x->depth_stride;
    for (int axis = 0; axis < product->batch.rank; axis++)
        last += (product->batch.sizes[axis] - 1) * x->batch_strides[axis];
    return (gr_gpu_span){x->buffer, x->offset, gr_gpu_run_bytes(product, which, last + 1),
                         which == GR_C};
}

double gr_gpu_matrix_bytes(const gr_gpu_product *product, int which) {
    double count = (double)gr_gpu_lines(product, which);
    for (int axis = 0; axis < product->batch.rank; axis++)
        if (product->matrices[which].batch_strides[axis] != 0)
            count *= (double)product->batch.sizes[axis];
    return count * (double)gr_gpu_run_bytes(product, which, depth_of(product, which));
}

gr_gpu_effort gr_gpu_product_effort(const gr_gpu_product *p) {
    int64_t items = p->part_k ? p->batch.count / p->batch.sizes[0] : p->batch.count;
    return (gr_gpu_effort){2 * (double)items * (double)p->m * (double)p->n * (double)p->k,
                           gr_gpu_matrix_bytes(p, GR_A) + gr_gpu_matrix_bytes(p, GR_B) +
                               gr_gpu_matrix_bytes(p, GR_C) * (p->beta == 0 ? 1 : 2)};
}

int64_t gr_gpu_tile_count(const gr_gpu_product *product, int64_t rows, int64_t columns) {
    return product->batch.count * gr_divide_up(product->m, rows) *
           gr_divide_up(product->n, columns);
}

void gr_gpu_cover_tiles(gr_gpu_work *work, const gr_gpu_product *product, int64_t rows,
                        int64_t columns) {
    work->grid.groups[0] = gr_gpu_tile_count(product, rows, columns);
    work->group_cost =
        gr_gpu_tile_cost(rows, columns, product->part_k ? product->part_k : product->k);
    work->effort = gr_gpu_product_effort(product);
    for (int i = GR_A; i <= GR_C; i++)
        work->arrays[i] = gr_gpu_matrix_span(product, i);
}

bool gr_gpu_dispatch_gemm(gr_gpu_device *device, gr_gpu_work work, const gr_gpu_epilogue *epilogue,
                          gr_error *error) {
    if (epilogue) {
        work.addressed = epilogue->arrays;
        work.addressed_count = epilogue->array_count;
        work.effort.operations += epilogue->effort.operations;
        work.effort.bytes += epilogue->effort.bytes;
        bool far = device->calls->is_far && device->calls->is_far(device, &work);
        work.kernel = epilogue->kernel_for(epilogue->context, work.kernel, far, error);
    }
    return work.kernel && gr_gpu_dispatch(device, &work, error);
}
