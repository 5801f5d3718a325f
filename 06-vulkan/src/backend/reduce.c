// The host's half of the reduce instruction. A thread folds a few dozen terms at most, however many
// passes that takes, so no driver's limit on loops is ever near.
#include "backend/instructions.h"

#include <math.h>

GR_VULKAN_SHADER(backend_reduce_integers);
GR_VULKAN_SHADER(backend_reduce_reals);

// kernels/backend/reduce.glsl's.
typedef struct arguments {
    gr_reduce_pass pass;
    int64_t integer_start;
    float real_start;
    uint32_t in_dtype, out_dtype;
} arguments;

typedef struct operand {
    gr_vulkan_array array;
    gr_dtype dtype;
} operand;

static bool run_pass(gr_vulkan_device *device, gr_reduce_op op, const gr_reduce_pass *pass,
                     operand in, operand out, gr_error *error) {
    bool sum = op == GR_REDUCE_SUM;
    // Adding −0 changes nothing, not even a zero's sign.
    arguments p = {*pass, sum ? 0 : INT64_MIN, sum ? -0.0F : -INFINITY, in.dtype, out.dtype};
    in.array.written = false;
    gr_vulkan_work work = {
        .shader = gr_is_real(in.dtype) ? &backend_reduce_reals : &backend_reduce_integers,
        .constants = {gr_vulkan_is_long(&pass->outputs) || gr_vulkan_is_long(&pass->terms),
                      sum ? GR_MAP_ADD : GR_MAP_MAX, (uint32_t)pass->vectors},
        .groups = gr_divide_up(pass->outputs.count, GR_VULKAN_THREADS / pass->team) * pass->parts,
        .arrays = {in.array, out.array},
        .arguments = &p,
        .argument_bytes = sizeof p};
    return gr_vulkan_dispatch(device, &work, error);
}

static bool run_passes(gr_vulkan_device *device, gr_reduce_op op, gr_reduce_pass pass, operand in,
                       operand out, gr_error *error) {
    if (pass.parts == 1)
        return run_pass(device, op, &pass, in, out, error);

    gr_dtype wide = gr_is_real(in.dtype) ? GR_F32 : GR_I64;
    size_t bytes = (size_t)(pass.outputs.count * pass.parts) * gr_element_size(wide);
    operand scratch = {{gr_vulkan_allocate(device, bytes, error), 0, bytes, true}, wide};
    bool done = scratch.array.buffer && run_pass(device, op, &pass, in, scratch, error) &&
                run_passes(device, op, gr_plan_next_pass(&pass, wide, GR_VULKAN_THREADS), scratch,
                           out, error);
    gr_vulkan_release(device, scratch.array.buffer);
    return done;
}

bool gr_vulkan_reduce(gr_vulkan_device *device, const gr_instruction *reduce, gr_error *error) {
    operand in = {gr_vulkan_array_of(&reduce->in[0], false), reduce->in[0].dtype};
    operand out = {gr_vulkan_array_of(&reduce->out, true), reduce->out.dtype};
    return run_passes(device, reduce->reduce, gr_plan_reduce(reduce, GR_VULKAN_THREADS), in, out,
                      error);
}
