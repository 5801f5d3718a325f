// The host's half of the gather and scatter-add instructions.
#include "backend/instructions.h"

GR_VULKAN_SHADER(backend_gather);
GR_VULKAN_SHADER(backend_scatter_add);

enum {
    // Workgroups that run at once. Vulkan does not tell, so this is what fills a large GPU.
    ROOM_ON_A_GPU = 2048,
    ROOM_ON_A_CPU = 8,
    LONGEST_PIECE = 1 << 18, // terms: a desktop resets a GPU whose dispatch takes seconds
};

// kernels/backend/lookup.glsl's.
typedef struct arguments {
    gr_scatter_plan plan;
    int64_t table_size, table_stride;
    uint32_t dtype, index_dtype;
    int32_t tag;
} arguments;

_Static_assert(sizeof(arguments) <= GR_VULKAN_ARGUMENT_BYTES, "two walks must fit");

// Completes `p`, which has its plan.
static gr_vulkan_work prepare(const gr_instruction *instruction, arguments *p) {
    bool gather = instruction->kind == GR_GATHER;
    const gr_view *listed = gather ? &instruction->out : &instruction->in[0];
    const gr_view *table = gather ? &instruction->in[0] : &instruction->out;
    p->table_size = table->shape.sizes[instruction->indexed.axis];
    p->table_stride = table->strides[instruction->indexed.axis];
    p->dtype = table->dtype;
    p->index_dtype = instruction->in[1].dtype;
    p->tag = instruction->indexed.tag;
    gr_vulkan_buffer *fault = (gr_vulkan_buffer *)instruction->indexed.fault;
    return (gr_vulkan_work){
        .shader = gather ? &backend_gather : &backend_scatter_add,
        .constants = {gr_vulkan_is_long(&p->plan.lines) || gr_vulkan_is_long(&p->plan.sharers),
                      (uint32_t)p->plan.by_owner},
        .groups = gr_divide_up(p->plan.lines.count, GR_VULKAN_THREADS),
        .arrays = {gr_vulkan_array_of(listed, gather),
                   gr_vulkan_array_of(table, !gather),
                   gr_vulkan_array_of(&instruction->in[1], false),
                   {fault, 0, sizeof(gr_index_fault), true}},
        .arguments = p,
        .argument_bytes = sizeof *p};
}

bool gr_vulkan_gather(gr_vulkan_device *device, const gr_instruction *gather, gr_error *error) {
    arguments p = {.plan.lines = gr_plan_gather(gather)};
    gr_vulkan_work work = prepare(gather, &p);
    return gr_vulkan_dispatch(device, &work, error);
}

bool gr_vulkan_scatter_add(gr_vulkan_device *device, const gr_instruction *scatter,
                           gr_error *error) {
    arguments p = {.plan = gr_plan_scatter(scatter, GR_VULKAN_THREADS,
                                           device->emulated ? ROOM_ON_A_CPU : ROOM_ON_A_GPU)};
    gr_scatter_plan *plan = &p.plan;
    gr_vulkan_work work = prepare(scatter, &p);
    if (plan->by_owner)
        work.groups = plan->lines.count * gr_divide_up(plan->sharers.count, GR_VULKAN_THREADS)
                      << plan->owner_bits;

    // Long lines go a piece at a time, in order. A thread loops little more than once for a term.
    int64_t longest = gr_smaller(device->most_iterations / 2, LONGEST_PIECE);
    for (int64_t left = plan->length; left > 0; left -= plan->length) {
        plan->length = gr_smaller(left, longest);
        if (!gr_vulkan_dispatch(device, &work, error))
            return false;
        gr_vulkan_skip(&work.arrays[GR_LISTED], plan->length * plan->term_stride, p.dtype);
        gr_vulkan_skip(&work.arrays[GR_INDICES], plan->length * plan->index_stride, p.index_dtype);
    }
    return true;
}
