// Which operands the kernels read where they lie, and the packing of the rest.
#include "mma/mma_ladder.h"

#include "backend/element.h"

extern const unsigned char gr_ptx_mma_pack[];

gr_dtype gr_mma_dtype(gr_precision precision) {
    return precision == GR_PRECISION_F16    ? GR_F16
           : precision == GR_PRECISION_BF16 ? GR_BF16
                                            : GR_F32;
}

// The step from each matrix of the batch to the next, or -1 if the steps differ.
static int64_t item_stride(const gr_gpu_batch *batch, const int64_t *strides) {
    for (int axis = 1; axis < batch->rank; axis++)
        if (strides[axis - 1] != strides[axis] * batch->sizes[axis])
            return -1;
    return batch->rank ? strides[batch->rank - 1] : 0;
}

static int64_t round_up(int64_t count, int64_t unit) {
    return gr_divide_up(count, unit) * unit;
}

// Tries to see the operand as lines of one kind. The stride of an axis of size 1 means nothing.
static gr_mma_operand as_lines(const gr_gpu_product *p, int which, bool k_major, int64_t unit) {
    const gr_gpu_matrix *x = &p->matrices[which];
    int64_t size = (int64_t)gr_element_size(p->dtype), side = gr_gpu_lines(p, which);
    int64_t lines = k_major ? side : p->k, length = k_major ? p->k : side;
    int64_t along = k_major ? x->depth_stride : x->line_stride;
    int64_t across = k_major ? x->line_stride : x->depth_stride;
    gr_mma_operand operand = {.start = gr_gpu_address(x->buffer, x->offset),
                              .pitch = lines == 1 ? round_up(length * size, unit) : across * size,
                              .item_pitch = item_stride(&p->batch, x->batch_strides) * size,
                              .lines = (int)lines,
                              .line_bytes = (int)(length * size),
                              .k_major = k_major};
    bool lies_well = (along == 1 || length == 1) && length * size <= GR_MMA_LONGEST &&
                     operand.pitch >= length * size && operand.pitch <= INT32_MAX &&
                     operand.item_pitch >= 0 &&
                     ((int64_t)operand.start | operand.pitch | operand.item_pitch) % unit == 0;
    return lies_well ? operand : (gr_mma_operand){0};
}

gr_mma_operand gr_mma_operand_of(const gr_mma_rung *rung, const gr_gpu_product *p, int which) {
    gr_mma_operand x =
        as_lines(p, which, true, rung->whole_fragments ? GR_STEP_BYTES : GR_CHUNK_BYTES);
    return x.start || !rung->transposes ? x : as_lines(p, which, false, GR_CHUNK_BYTES);
}

bool gr_mma_must_pack(const gr_mma_rung *rung, const gr_gpu_product *p, int which) {
    bool whole = (gr_gpu_lines(p, which) | p->k) % GR_FRAGMENT_SIDE == 0;
    return p->k > 0 && (p->dtype == GR_F32 || (rung->whole_fragments && !whole) ||
                        !gr_mma_operand_of(rung, p, which).start);
}

static int64_t packed_lines(const gr_gpu_product *p, int which) {
    return round_up(gr_gpu_lines(p, which), GR_FRAGMENT_SIDE);
}

// A matrix that the whole batch shares is packed once.
static int64_t packed_items(const gr_gpu_product *p, int which) {
    return item_stride(&p->batch, p->matrices[which].batch_strides) == 0 ? 1 : p->batch.count;
}

gr_gpu_matrix gr_mma_packed(const gr_gpu_product *p, int which, gr_precision precision) {
    int64_t step = GR_STEP_BYTES / (int64_t)gr_element_size(gr_mma_dtype(precision));
    gr_gpu_matrix x = {.line_stride = round_up(p->k, step), .depth_stride = 1};
    int64_t stride = packed_items(p, which) > 1 ? packed_lines(p, which) * x.line_stride : 0;
    for (int axis = p->batch.rank; axis-- > 0; stride *= p->batch.sizes[axis])
        x.batch_strides[axis] = stride;
    return x;
}

bool gr_mma_pack(gr_cuda_device *device, const gr_gpu_product *p, int which, gr_precision precision,
                 gr_gpu_matrix *packed, gr_error *error) {
    *packed = gr_mma_packed(p, which, precision);
    int64_t lines = packed_lines(p, which), items = packed_items(p, which);
    int64_t pitch = packed->line_stride * (int64_t)gr_element_size(gr_mma_dtype(precision));
    size_t bytes = (size_t)(items * lines * pitch);
    packed->buffer = gr_gpu_allocate(&device->gpu, bytes, error);
    if (!packed->buffer)
        return false;

    gr_mma_packing arguments = {
        .batch = p->batch,
        .source = gr_cuda_operand_of(&p->matrices[which]),
        .lines = gr_gpu_lines(p, which),
        .k = p->k,
        .dtype = p->dtype,
        .precision = precision,
        .target = {packed->buffer->address, pitch, lines * pitch, .lines = (int)lines}};
    int64_t blocks =
        items * gr_divide_up(lines, GR_MMA_PACK_SIDE) * gr_divide_up(pitch / 4, GR_MMA_PACK_SIDE);
    gr_gpu_kernel kernel = GR_CUDA_KERNEL(gr_ptx_mma_pack, "mma_pack");
    gr_gpu_work work = {.kernel = &kernel,
                        .grid = {{blocks}, {GR_MMA_PACK_THREADS}, 0},
                        .arrays = {gr_gpu_matrix_span(p, which), {packed->buffer, 0, bytes, true}},
                        .arguments = &arguments,
                        .effort.bytes = gr_gpu_matrix_bytes(p, which) + (double)bytes};
    return gr_gpu_dispatch(&device->gpu, &work, error);
}
