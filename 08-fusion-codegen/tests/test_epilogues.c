// Epilogues on tensor cores, on gpusim: whole sectors, and no slower wgmma.
#include "backend/cuda_backend.h"
#include "fused/fused.h"
#include "gpusim/include/gpusim.h"

#include <gradus/autograd.h>
#include <gradus/layers.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gr_cuda_device *card(void) {
    return gr_cuda_device_of(context->backend->inner);
}

static int open_simulator(void **state) {
    (void)state;
    context = gr_open("fused:gpusim:0");
    gr_set_precision(context, GR_PRECISION_BF16);
    return !gr_ok(context);
}

static gpusim_counters counted(const char *kernel) {
    gpusim_counters counters = {0};
    assert_int_equal(gr_synchronize(context), GR_OK);
    ((__typeof__(gpusimGetCounters) *)gr_cuda_symbol(card()->api, "gpusimGetCounters"))(
        kernel, &counters, sizeof counters);
    return counters;
}

// ptxas only mentions that it has made each wgmma wait for the one before, and still succeeds.
static void assert_overlaps_its_products(const char *ptx) {
    char path[] = "epilogue-XXXXXX", command[96], report[4096] = "";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    assert_true(fputs(ptx, file) >= 0 && fclose(file) == 0);
    snprintf(command, sizeof command, "\"$GRADUS_PTXAS\" -v -arch=sm_90a -o /dev/null ./%s 2>&1",
             path);
    FILE *ptxas = popen(command, "r"); // NOLINT(cert-env33-c): the path is the build's own
    assert_non_null(ptxas);
    size_t length = fread(report, 1, sizeof report - 1, ptxas);
    int status = pclose(ptxas);
    assert_true(remove(path) == 0 && status == 0 && length < sizeof report - 1);
    assert_contains(report, "Used 168 registers");
    if (strstr(report, "Performance Loss") || strstr(report, "cumulative stack size"))
        fail_msg("%s", report);
}

// The widest tiles, with GPT-2's longest epilogues: a bias and GELU that keeps its input, a bias
// and a residual, and GELU's gradient.
TEST_WITH(an_mlp_uses_whole_sectors_and_overlaps_its_products, open_simulator, close_ref) {
    enum { ROWS = 16, WIDTH = 256 };
    card()->multiprocessors = 1;
    gr_module *model = gr_module_create(context, GR_F32);
    gr_linear *up = gr_linear_create(model, "up", WIDTH, WIDTH);
    gr_linear *down = gr_linear_create(model, "down", WIDTH, WIDTH);
    gr_tensor *x = gr_uniform(context, GR_F32, GR_SHAPE(ROWS, WIDTH), -1, 1);
    gpusim_counters before = counted("wgmma_256_bf16");

    gr_scope scope = gr_scope_begin(context);
    gr_tensor *y = gr_add(x, gr_linear_forward(down, gr_gelu_tanh(gr_linear_forward(up, x))));
    gr_backward(gr_sum(gr_mul(y, y), GR_ALL_AXES));
    gr_scope_end(scope);
    gpusim_counters after = counted("wgmma_256_bf16");
    assert_int_equal(after.launches - before.launches, 5);
    assert_int_equal(after.load_bytes - before.load_bytes,
                     32 * (after.load_sectors - before.load_sectors));
    assert_int_equal(after.store_bytes - before.store_bytes,
                     32 * (after.store_sectors - before.store_sectors));
    assert_int_equal(after.bank_conflicts, before.bank_conflicts);

    const gr_program *program = recorder()->history.traces[0].program;
    int epilogues = 0;
    for (const gr_step *step = program->steps; step < program->steps + program->step_count;
         step++) {
        const gr_kernel *kernel =
            step->launch_count ? program->launches[step->first_launch].kernel : NULL;
        if (kernel && kernel->ir->is_epilogue) {
            assert_overlaps_its_products((const char *)kernel->binary->bytes);
            epilogues++;
        }
    }
    assert_true(epilogues >= 3);
}
