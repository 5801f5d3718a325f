// The rungs of the reduction ladder, and their passes.
#include "ladder/vulkan_reduce_ladder.h"

#include "tensor/instruction.h"

GR_VULKAN_SHADER(reduce_ladder_serial_sums);
GR_VULKAN_SHADER(reduce_ladder_shared_tree);
GR_VULKAN_SHADER(reduce_ladder_subgroups);

enum {
    THREADS = 128,
    VECTOR_BYTES = 16,
    MOST_ITERATIONS = THREADS + 8, // of any rung's thread, however long the array is
};

const gr_vulkan_reduce_rung gr_vulkan_reduce_ladder[] = {
    {"serial-sums", &reduce_ladder_serial_sums, 16, THREADS, false},
    {"shared-tree", &reduce_ladder_shared_tree, THREADS, 1, false},
    {"subgroups", &reduce_ladder_subgroups, (int64_t)THREADS * 8 * 4, 1, true},
};
const int gr_vulkan_reduce_ladder_length =
    sizeof gr_vulkan_reduce_ladder / sizeof *gr_vulkan_reduce_ladder;

// kernels/reduce_ladder/pass.glsl's, in C.
typedef struct pass_arguments {
    uint64_t count, sum_count;
    uint32_t head, padding;
} pass_arguments;

static gr_vulkan_array floats(gr_vulkan_buffer *buffer, size_t offset, int64_t count) {
    return (gr_vulkan_array){count ? buffer : NULL, offset, (size_t)count * sizeof(float), false};
}

static bool run_pass(gr_vulkan_device *device, const gr_vulkan_reduce_rung *rung,
                     const gr_vulkan_sum *pass, int64_t sum_count, gr_error *error) {
    size_t head_bytes = -pass->values_offset % VECTOR_BYTES;
    int64_t head = (int64_t)(head_bytes / sizeof(float));
    head = head < pass->count ? head : pass->count;
    pass_arguments p = {(uint64_t)pass->count, (uint64_t)sum_count, (uint32_t)head, 0};
    gr_vulkan_work work = {.shader = rung->shader,
                           .groups = gr_divide_up(sum_count, rung->sums_per_group),
                           .arguments = &p,
                           .argument_bytes = sizeof p};
    work.arrays[0] = floats(pass->values, pass->values_offset, pass->count);
    work.arrays[1] = floats(pass->total, pass->total_offset, sum_count);
    work.arrays[1].written = true;
    if (rung->reads_vectors)
        work.arrays[2] =
            floats(pass->values, pass->values_offset + head_bytes, (pass->count - head) / 4 * 4);
    return gr_vulkan_dispatch(device, &work, error);
}

bool gr_vulkan_run_reduce_rung(gr_vulkan_device *device, const gr_vulkan_reduce_rung *rung,
                               const gr_vulkan_sum *problem, gr_error *error) {
    if (device->most_iterations < MOST_ITERATIONS)
        return gr_fail(error, GR_UNSUPPORTED, "the rung needs loops of %d iterations",
                       MOST_ITERATIONS);
    if (problem->count <= rung->values_per_sum)
        return run_pass(device, rung, problem, 1, error);

    int64_t sum_count = gr_divide_up(problem->count, rung->values_per_sum);
    gr_vulkan_buffer *sums = gr_vulkan_allocate(device, (size_t)sum_count * sizeof(float), error);
    gr_vulkan_sum first = {problem->count, problem->values, sums, problem->values_offset, 0};
    gr_vulkan_sum rest = {sum_count, sums, problem->total, 0, problem->total_offset};
    bool ok = sums && run_pass(device, rung, &first, sum_count, error) &&
              gr_vulkan_run_reduce_rung(device, rung, &rest, error);
    gr_vulkan_release(device, sums);
    return ok;
}
