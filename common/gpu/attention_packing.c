// Attention's kernels read and write 16 bytes at a time, and have no second form. A tensor that
// cannot be read so goes through a dense copy. If the head size is to blame, the copies' rows are
// padded with zeros, which change no product.
#include "gpu/attention_packing.h"

#include "backend/element.h"

enum { VECTOR_BYTES = 16 };

static bool copy(const gr_packed_attention *self, gr_view to, gr_view from, gr_error *error) {
    gr_instruction map = {.kind = GR_MAP, .map = GR_MAP_COPY, .out = to, .in = {from}, .inputs = 1};
    return gr_gpu_run(self->device, self->kernels, &map, error);
}

static gr_view columns_of(gr_view view, int64_t first, int64_t count) {
    view.offset += first;
    view.shape.sizes[3] = count;
    return view;
}

static bool copy_in(const gr_packed_attention *self, int i, gr_error *error) {
    int64_t used = self->originals[i]->shape.sizes[3];
    gr_view padding = columns_of(self->copies[i], used, self->work.head_size - used);
    gr_view zero = {.dtype = GR_F32, .shape = padding.shape};
    return copy(self, columns_of(self->copies[i], 0, used), *self->originals[i], error) &&
           (used == self->work.head_size || copy(self, padding, zero, error));
}

// In the order of `views` below, the inputs come first.
static bool is_input(const gr_packed_attention *self, int i) {
    return i < (self->work.backward ? 5 : 3);
}

bool gr_pack_attention(gr_packed_attention *self, gr_gpu_device *device,
                       const gr_gpu_kernels *kernels, const gr_attention_work *work,
                       gr_error *error) {
    *self = (gr_packed_attention){.work = *work, .device = device, .kernels = kernels};
    gr_attention_work *w = &self->work;
    const gr_view **views[GR_PACKED_TENSORS] = {&w->queries,  &w->keys,      &w->values,
                                                &w->out,      &w->out_grad,  &w->query_grad,
                                                &w->key_grad, &w->value_grad};
    int64_t run = VECTOR_BYTES / (int64_t)gr_element_size(w->dtype);
    w->head_size = gr_divide_up(w->head_size, run) * run;
    for (int i = 0; i < GR_PACKED_TENSORS; i++) {
        if (!*views[i] || gr_gpu_tensor_of(*views[i]).vectors)
            continue;
        self->originals[i] = *views[i];
        gr_shape shape = self->originals[i]->shape;
        shape.sizes[3] = w->head_size;
        self->copies[i] = gr_gpu_scratch_view(device, w->dtype, shape, error);
        *views[i] = &self->copies[i];
        if (!self->copies[i].buffer || (is_input(self, i) && !copy_in(self, i, error)))
            return false;
    }
    return true;
}

bool gr_unpack_attention(gr_packed_attention *self, bool done, gr_error *error) {
    for (int i = 0; i < GR_PACKED_TENSORS; i++) {
        const gr_view *original = self->originals[i];
        if (done && original && !is_input(self, i))
            done = copy(self, *original, columns_of(self->copies[i], 0, original->shape.sizes[3]),
                        error);
        gr_gpu_release(self->device, (gr_gpu_buffer *)self->copies[i].buffer);
    }
    return done;
}
