// Rounding a tensor to a weight format.
#include "io/stream.h"
#include "tensor/call.h"
#include "tensor/formatted.h"

#include <gradus/quantize.h>

typedef struct filling {
    gr_tensor *weights;
    size_t bytes;
} filling;

static bool fill(void *target, const void *bytes, size_t count) {
    filling *so_far = target;
    so_far->bytes += count;
    return gr_put_weights(so_far->weights, so_far->bytes - count, bytes, count);
}

static gr_tensor *quantize(gr_tensor *x, const char *name) {
    gr_weight_format format = name ? gr_weight_format_named(name) : GR_WEIGHT_FORMATS;
    if (format == GR_WEIGHTS_PLAIN || !gr_can_encode_weights(format))
        return gr_refuse(x->context,
                         "the format must be f16, bf16, q8_0, q4_0, q5_0, q4_1 or q5_1, not \"%s\"",
                         gr_printable_name(name ? name : "").text);
    filling target = {.weights = gr_empty_weights(x->context, format, x->view.shape)};
    return target.weights && gr_stream_weights(x, format, fill, &target) ? target.weights : NULL;
}

gr_tensor *gr_quantize(gr_tensor *x, const char *format) {
    gr_call call = GR_CALL(x);
    return gr_enter_real(&call) ? gr_leave(&call, quantize(x, format)) : NULL;
}

const char *gr_weight_format_of(const gr_tensor *tensor) {
    return gr_is_formatted(tensor) ? gr_layout_of_weights(tensor->storage->format).name : NULL;
}
