// Takes an attention instruction, and chooses its kernel.
#include "cpu/attention/parts.h"

#include "cpu/tiles.h"

static const double multiply_adds_per_step = 8;

int gr_tile_threads(const gr_attention_work *work) {
    double products = (double)gr_shape_count(&work->queries->shape) * (double)work->key_count;
    double steps = products / multiply_adds_per_step;
    return steps > INT32_MAX ? gr_thread_count() : gr_threads_for((int64_t)steps);
}

bool gr_cpu_supports(gr_backend *self, const gr_compound *compound) {
    (void)self;
    gr_attention_work work;
    return gr_attention_work_of(compound, &work) && work.dtype != GR_F64;
}

bool gr_cpu_attention(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    gr_attention_work work;
    gr_attention_work_of(instruction->compound, &work);
    if (work.backward)
        return gr_attend_backward(self, &work, error);
    return work.query_count <= GR_FEW_QUERIES ? gr_attend_decoding(self, &work, error)
                                              : gr_attend_forward(self, &work, error);
}
