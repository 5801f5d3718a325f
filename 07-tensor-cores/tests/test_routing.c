// Which kernels the engine's products reach, by gpusim's counts of launches.
#include "backend/extension.h"
#include "base/testing.h"
#include "device/driver.h"
#include "gpusim.h"

#include <gradus/autograd.h>
#include <gradus/context.h>
#include <gradus/ops.h>
#include <gradus/tensor.h>

#include <stdio.h>
#include <string.h>

static const char *top_kernel; // from the argument, which may be "none"
static bool turing, has_none;

static uint64_t launches(const char *kernel) {
    gr_cuda_api api;
    assert_true(gr_cuda_load("gpusim", &api, &(gr_error){0}));
    gpusim_counters counters = {0};
    ((__typeof__(gpusimGetCounters) *)gr_cuda_symbol(&api, "gpusimGetCounters"))(kernel, &counters,
                                                                                 sizeof counters);
    return counters.launches;
}

enum { COUNT = 2 * 12 * 10 };

// A batch times a transposed batch, and back. Gives the gradient of the first.
static const char *differentiate(const char *device, gr_precision precision, float *gradient) {
    gr_context *context = gr_open(device);
    float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(i * 37 % 101) / 101;
    gr_tensor *a = gr_require_grad(gr_from(context, GR_F32, GR_SHAPE(2, 12, 10), values));
    gr_tensor *b = gr_require_grad(gr_from(context, GR_F32, GR_SHAPE(2, 12, 10), values));
    gr_set_precision(context, precision);
    gr_backward(gr_sum(gr_matmul(a, gr_transpose(b, 1, 2)), GR_ALL_AXES));
    if (gr_read(gr_grad(a), gradient, sizeof values) != GR_OK)
        fail_msg("%s", gr_error_message(context));
    const char *units = gr_matrix_units(context);
    gr_close(context);
    return units;
}

TEST(products_reach_tensor_cores_only_when_asked) {
    for (gr_precision p = GR_PRECISION_F32; p <= GR_PRECISION_F16; p++) {
        char kernel[48];
        snprintf(kernel, sizeof kernel, "%s_%s", top_kernel, gr_precision_name(p));
        bool has_units = !has_none && (p == GR_PRECISION_F16 || (p != GR_PRECISION_F32 && !turing));
        uint64_t packed = launches("mma_pack");
        float got[COUNT], expected[COUNT];
        assert_int_equal(differentiate("gpusim:0", p, got) != NULL, has_units);
        assert_int_equal(launches(kernel), has_units ? 3 : 0);
        assert_int_equal(launches("mma_pack") - packed, has_units ? 6 : 0);

        assert_null(differentiate("ref", p, expected));
        for (int i = 0; i < COUNT; i++)
            assert_close(got[i], expected[i], 1e-6);
    }
}

int main(int argc, char **argv) {
    top_kernel = argc > 1 ? argv[1] : "wgmma_64";
    turing = top_kernel[0] == 'm';
    has_none = strcmp(top_kernel, "none") == 0;
    return RUN_TESTS();
}
