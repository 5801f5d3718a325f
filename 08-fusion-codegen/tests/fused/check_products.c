// Products whose k is split, where the epilogue goes into the kernel that adds the parts.
#include "fused.h"

#include "gpu/gpu_backend.h"

#include <stdlib.h>

TEST_ON_DEVICE(epilogues_leave_a_split_k_as_it_was) {
    enum { M = 9, N = 20, K = 4100 };
    gr_tensor *a = gr_cast(fractions(context, GR_SHAPE(K, 16), 1), GR_F16), *results[2];
    gr_tensor *b = gr_cast(fractions(context, GR_SHAPE(K, 24), 2), GR_F16);
    gr_tensor *c = gr_cast(fractions(context, GR_SHAPE(M, N), 3), GR_F16);
    gr_gpu_device *gpu = gr_gpu_device_of(context->backend->inner);
    int64_t dispatches = 0;
    for (int compiled = 0; compiled < 2; compiled++) {
        set_interpreting(!compiled);
        dispatches = gpu ? gpu->counts.dispatches : 0;
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *left = gr_transpose(gr_slice(a, 1, 0, M, 1), 0, 1);
        gr_tensor *product = gr_matmul(left, gr_slice(b, 1, 0, N, 1));
        results[compiled] = gr_scope_return(scope, gr_sub(product, c));
    }
    int64_t kernels = count_kernels();
    gr_set_precision(context, GR_PRECISION_F16);
    if (gpu && gr_matrix_units(context)) {
        assert_int_equal(kernels, 1);
        // Only a batched device counts them, and a limit on groups cuts each into several.
        if (gpu->batched && !getenv("GRADUS_VULKAN_GROUPS"))
            assert_int_equal(gpu->counts.dispatches - dispatches, 2);
    }
    gr_set_precision(context, GR_PRECISION_F32);
    assert_same_bits(results[0], results[1]);
}
