// The library's product, in src/gemm/weights.c and kernels/weights/: an output in each lane, with
// one kernel for a few tokens and one for many.
#include "quantized_ladder/ladder.h"

#include "gemm/weights.h"

bool gr_run_tuned_layer(const gr_quantized_problem *q, gr_error *error) {
    gr_weight_gemm gemm = {
        .m = q->tokens,
        .n = q->outputs,
        .k = q->inputs,
        .alpha = 1,
        .a = q->activations,
        .a_row_stride = q->inputs,
        .format = GR_WEIGHTS_Q4_0,
        .b = q->weights,
        .column_bytes = (int64_t)gr_weight_bytes(GR_WEIGHTS_Q4_0, q->inputs),
        .c = q->output,
        .c_row_stride = q->outputs,
    };
    return gr_weight_gemm_run(&gemm, error);
}
