// From an operand of any type and strides to lines along k.
#include "mma/mma_ladder.h"

extern const unsigned char gr_ptx_mma_pack[];

int gr_mma_element_bytes(gr_precision precision) {
    return precision == GR_PRECISION_TF32 ? 4 : 2;
}

gr_mma_operand gr_mma_packed(int64_t lines, int64_t k, gr_precision precision) {
    return (gr_mma_operand){
        .lines = gr_divide_up(lines, GR_FRAGMENT_SIDE) * GR_FRAGMENT_SIDE,
        .pitch = gr_divide_up(k * gr_mma_element_bytes(precision), GR_STEP_BYTES) * GR_STEP_BYTES};
}

// The step from each matrix of the batch to the next, or -1 if the steps differ.
static int64_t item_stride(const gr_cuda_batch *batch, const int64_t *strides) {
    for (int axis = 1; axis < batch->rank; axis++)
        if (strides[axis - 1] != strides[axis] * batch->sizes[axis])
            return -1;
    return batch->rank ? strides[batch->rank - 1] : 0;
}

// For an operand of halves.
static bool lies_well(const gr_mma_rung *rung, const gr_mma_operand *x, int64_t depth) {
    int64_t unit = rung->whole_fragments ? GR_STEP_BYTES : GR_CHUNK_BYTES;
    return ((int64_t)x->start | x->pitch | x->item_pitch | depth) % unit == 0 &&
           x->pitch >= depth && x->pitch <= INT32_MAX && x->item_pitch >= 0 &&
           (!rung->whole_fragments || x->lines % GR_FRAGMENT_SIDE == 0);
}

bool gr_mma_prepare(gr_cuda_device *device, const gr_mma_rung *rung, const gr_cuda_product *p,
                    int which, gr_dtype dtype, gr_precision precision, gr_mma_input *input,
                    gr_error *error) {
    const gr_cuda_operand *x = which ? &p->b : &p->a;
    int64_t lines = which ? p->n : p->m, step = item_stride(&p->batch, x->batch_strides);
    *input = (gr_mma_input){.operand = {x->start, lines, 2 * x->line_stride, 2 * step}};
    if (p->k == 0 ||
        (dtype != GR_F32 && x->depth_stride == 1 && lies_well(rung, &input->operand, 2 * p->k)))
        return true;

    // A matrix that the whole batch shares is packed once.
    gr_mma_operand target = gr_mma_packed(lines, p->k, precision);
    int64_t items = step == 0 ? 1 : p->batch.count, item_bytes = target.lines * target.pitch;
    input->scratch = gr_cuda_allocate(device, (size_t)(items * item_bytes), error);
    if (!input->scratch)
        return false;
    target.start = input->scratch->address;
    target.item_pitch = step == 0 ? 0 : item_bytes;
    input->operand = target;

    gr_mma_packing job = {p->batch, *x, lines, p->k, dtype, precision, target};
    int64_t blocks = items * gr_divide_up(target.lines, GR_MMA_PACK_SIDE) *
                     gr_divide_up(target.pitch / 4, GR_MMA_PACK_SIDE);
    return gr_cuda_launch(device, &(gr_cuda_kernel){gr_ptx_mma_pack, "mma_pack"},
                          (gr_cuda_grid){{blocks}, {GR_MMA_PACK_THREADS}, 0}, &job, error);
}
