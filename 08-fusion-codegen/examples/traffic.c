// Turns the GPU renderer's ideas on one at a time, and prints what gpusim counts for each.
// No user needs these switches, so it reaches into the back end for them.
#include "backend/cuda_backend.h"
#include "gpusim/include/gpusim.h"
#include "jit/recorder.h"
#include "tensor/core.h"

#include <gradus/fusion.h>
#include <gradus/ops.h>

#include <inttypes.h>

enum { ROWS = 64, COLUMNS = 768 };

typedef gr_tensor *function(gr_tensor *x, gr_tensor *row);

static gr_tensor *bias(gr_tensor *x, gr_tensor *row) {
    return gr_add(x, row);
}

static gr_tensor *layer_norm(gr_tensor *x, gr_tensor *row) {
    return gr_normalize(x, row, row, 1e-5);
}

static gr_tensor *column_sums(gr_tensor *x, gr_tensor *row) {
    (void)row;
    return gr_sum(gr_mul(x, x), 0);
}

static void count(gr_context *context, const char *name, function *f, gr_dtype dtype,
                  gr_fusing fusing) {
    gr_recorder *recorder = gr_recorder_of(context->backend);
    const gr_cuda_api *driver = gr_cuda_device_of(context->backend->inner)->api;
    gr_tensor *x = gr_zeros(context, dtype, GR_SHAPE(ROWS, COLUMNS));
    gr_tensor *row = gr_zeros(context, dtype, GR_SHAPE(COLUMNS));
    gr_set_fusion(context, fusing.on);
    gr_synchronize(context);
    gr_forget_history(&recorder->history);
    recorder->compiles_at_once = recorder->generate_all = true;
    recorder->launcher->fusing = fusing;

    gr_cuda_symbol(driver, "gpusimResetCounters")();
    gr_scope scope = gr_scope_begin(context);
    gr_scope_return(scope, f(x, row));
    gr_synchronize(context);
    gpusim_counters c;
    ((__typeof__(gpusimGetCounters) *)gr_cuda_symbol(driver, "gpusimGetCounters"))(NULL, &c,
                                                                                   sizeof c);
    const double elements = ROWS * COLUMNS;
    printf("%-28s %8" PRIu64 " %12.1f %7.2f %7.2f\n", name, c.launches,
           (double)c.thread_instructions / elements, 32 * (double)c.load_sectors / elements,
           32 * (double)c.store_sectors / elements);
}

int main(void) {
    gr_context *context = gr_open("fused:gpusim:0");
    if (gr_ok(context)) {
        const gr_fusing all = gr_recorder_of(context->backend)->launcher->fusing;
        gr_fusing unfused = all, reread = all;
        unfused.on = false;
        reread.longest_held_row = 0;
        gr_fusing narrow = reread;
        narrow.longest_run = 1;
        gr_fusing wide = narrow;
        wide.index_limit = 0;

        printf("%-28s %8s %12s %7s %7s\n", "For each element", "launches", "instructions", "loaded",
               "stored");
        count(context, "bf16 bias, 64-bit indices", bias, GR_BF16, wide);
        count(context, "  32-bit, no division", bias, GR_BF16, narrow);
        count(context, "  runs of 16 bytes", bias, GR_BF16, all);
        count(context, "f32 layer norm, one by one", layer_norm, GR_F32, narrow);
        count(context, "  runs of 16 bytes", layer_norm, GR_F32, reread);
        count(context, "  the row in registers", layer_norm, GR_F32, all);
        count(context, "f32 sums of x * x, unfused", column_sums, GR_F32, unfused);
        count(context, "  fused, in bands", column_sums, GR_F32, all);
    }
    bool ok = gr_ok(context);
    if (!ok)
        fprintf(stderr, "%s\n", gr_error_message(context));
    gr_close(context);
    return !ok;
}
