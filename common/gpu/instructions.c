// The host side of map, reduce, gather and scatter-add.
#include "backend/element.h"
#include "gpu/kernels.h"

#include <math.h>

enum { LONGEST_PIECE = 1 << 17 }; // of a scatter-add's line, so that a group fits any budget

// Leaves out a span's first elements.
static void skip(gr_gpu_span *span, int64_t elements, gr_dtype dtype) {
    size_t bytes = (size_t)elements * gr_element_size(dtype);
    span->offset += bytes;
    span->bytes -= bytes;
}

// Of a group whose threads each take that many elements, or vectors.
static int64_t group_cost(const gr_gpu_kernels *kernels, int64_t elements) {
    return elements * kernels->threads * GR_GPU_ELEMENT_COST;
}

// Of a dispatch that does `part` of an instruction's `whole` elements.
static gr_gpu_effort share_of(gr_gpu_effort effort, int64_t part, int64_t whole) {
    return (gr_gpu_effort){round(effort.operations / (double)whole * (double)part),
                           round(effort.bytes / (double)whole * (double)part)};
}

// The last elements of a single row, which make no whole vector.
static bool map_remainder(gr_gpu_device *device, const gr_gpu_kernels *kernels, gr_gpu_map *whole,
                          gr_error *error) {
    gr_gpu_map map = *whole;
    gr_walk *walk = &map.plan.walk;
    int64_t done = walk->count / 4 * 4;
    whole->work.effort = share_of(map.work.effort, done, walk->count);
    map.work.effort = share_of(map.work.effort, walk->count - done, walk->count);
    walk->count -= done;
    for (int n = 0; n < GR_WALK_VIEWS; n++)
        skip(&map.work.arrays[n], done * walk->axes[0].strides[n], GR_F32);
    return kernels->map(device, &map, error);
}

static bool run_map(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                    const gr_instruction *instruction, gr_error *error) {
    gr_gpu_map map = {.work = {.group_cost = group_cost(kernels, 1),
                               .arrays = {gr_gpu_span_of(&instruction->out, true)}},
                      .op = instruction->map,
                      .plan = gr_plan_map(instruction),
                      .dtypes = {instruction->out.dtype}};
    map.kind = map.plan.real ? GR_GPU_REALS : GR_GPU_INTEGERS;
    map.work.effort = (gr_gpu_effort){(double)gr_shape_count(&instruction->out.shape),
                                      gr_gpu_view_bytes(&instruction->out)};
    for (int n = 0; n < instruction->inputs; n++) {
        const gr_view *in = &instruction->in[n];
        map.work.arrays[1 + n] = gr_gpu_span_of(in, false);
        map.work.effort.bytes += gr_gpu_view_bytes(in);
        map.dtypes[1 + n] = in->dtype;
        map.real_constants[n] = (float)in->constant;
        map.integer_constants[n] = gr_real_to_integer(in->constant);
    }
    if (map.plan.vectors) {
        if (map.plan.walk.count % 4 != 0 && !map_remainder(device, kernels, &map, error))
            return false;
        gr_walk_by_fours(&map.plan.walk);
        map.kind = GR_GPU_VECTORS;
    }
    return kernels->map(device, &map, error);
}

// A thread reduces a few dozen terms at most, however many passes that takes, so no driver's limit
// on loops is ever near. A pass comes with the bytes that it reads as its effort.
static bool run_passes(gr_gpu_device *device, const gr_gpu_kernels *kernels, gr_gpu_reduction first,
                       gr_error *error) {
    const gr_reduce_pass *pass = &first.pass;
    first.work.group_cost =
        group_cost(kernels, 1 + gr_smaller(pass->terms.count, pass->part_length) / pass->team);
    double outputs = (double)pass->outputs.count;
    first.work.effort.operations = outputs * (double)pass->terms.count;
    if (pass->parts == 1) {
        first.work.effort.bytes += outputs * (double)gr_element_size(first.dtypes[1]);
        return kernels->reduce(device, &first, error);
    }

    gr_dtype wide = gr_is_real(first.dtypes[0]) ? GR_F32 : GR_I64;
    size_t bytes = (size_t)(pass->outputs.count * pass->parts) * gr_element_size(wide);
    gr_gpu_buffer *scratch = gr_gpu_allocate(device, bytes, error);
    gr_gpu_reduction rest = {.work.arrays = {{scratch, 0, bytes, false}, first.work.arrays[1]},
                             .work.effort.bytes = (double)bytes,
                             .op = first.op,
                             .pass = gr_plan_next_pass(pass, wide, kernels->threads),
                             .dtypes = {wide, first.dtypes[1]}};
    first.work.arrays[1] = (gr_gpu_span){scratch, 0, bytes, true};
    first.work.effort.bytes += (double)bytes;
    first.dtypes[1] = wide;
    bool done = scratch && kernels->reduce(device, &first, error) &&
                run_passes(device, kernels, rest, error);
    gr_gpu_release(device, scratch);
    return done;
}

static bool run_reduce(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                       const gr_instruction *instruction, gr_error *error) {
    const gr_view *in = &instruction->in[0], *out = &instruction->out;
    gr_gpu_reduction first = {.work.arrays = {gr_gpu_span_of(in, false), gr_gpu_span_of(out, true)},
                              .work.effort.bytes = gr_gpu_view_bytes(in),
                              .op = instruction->reduce,
                              .pass = gr_plan_reduce(instruction, kernels->threads),
                              .dtypes = {in->dtype, out->dtype}};
    return run_passes(device, kernels, first, error);
}

static gr_gpu_lookup lookup_of(const gr_instruction *instruction) {
    bool gather = instruction->kind == GR_GATHER;
    const gr_view *listed = gather ? &instruction->out : &instruction->in[0];
    const gr_view *table = gather ? &instruction->in[0] : &instruction->out;
    gr_gpu_buffer *fault = (gr_gpu_buffer *)instruction->indexed.fault;
    // Which of the table's elements are met is data. At most, each listed element meets its own.
    double met =
        fmin(gr_gpu_view_bytes(table),
             (double)gr_gpu_bytes_of(table->dtype, table->format, gr_shape_count(&listed->shape)));
    return (gr_gpu_lookup){
        .work.effort = {gather ? 0 : (double)gr_shape_count(&listed->shape),
                        gr_gpu_view_bytes(listed) + gr_gpu_view_bytes(&instruction->in[1]) +
                            (gather ? met : 2 * met)},
        .work.arrays = {[GR_LISTED] = gr_gpu_span_of(listed, gather),
                        [GR_TABLE] = gr_gpu_span_of(table, !gather),
                        [GR_INDICES] = gr_gpu_span_of(&instruction->in[1], false),
                        [GR_INDEX_FAULT] = {fault, 0, sizeof(gr_index_fault), true}},
        .table_size = table->shape.sizes[instruction->indexed.axis],
        .table_stride = table->strides[instruction->indexed.axis],
        .dtype = table->dtype,
        .index_dtype = instruction->in[1].dtype,
        .tag = instruction->indexed.tag};
}

static bool run_gather(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                       const gr_instruction *instruction, gr_error *error) {
    gr_gpu_lookup lookup = lookup_of(instruction);
    lookup.format = instruction->in[0].format;
    if (lookup.format != GR_WEIGHTS_PLAIN) {
        if (instruction->in[0].shape.sizes[1] > INT32_MAX)
            return gr_fail(error, GR_UNSUPPORTED, "%s decodes rows shorter than 2^31",
                           device->name);
        lookup.table_stride = (int64_t)gr_weight_bytes(lookup.format, lookup.table_stride);
    }
    lookup.plan.lines = gr_plan_gather(instruction);
    lookup.work.group_cost = group_cost(kernels, 1);
    return kernels->gather(device, &lookup, error);
}

static bool run_scatter_add(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                            const gr_instruction *instruction, gr_error *error) {
    gr_gpu_lookup lookup = lookup_of(instruction);
    gr_scatter_plan *plan = &lookup.plan;
    *plan = gr_plan_scatter(instruction, kernels->lanes, kernels->room(device));

    // Long lines go a piece at a time, in order. A thread loops little more than once for a term.
    int64_t longest =
        device->batched ? gr_smaller(device->most_iterations / 2, LONGEST_PIECE) : INT64_MAX;
    for (int64_t left = plan->length; left > 0; left -= plan->length) {
        plan->length = gr_smaller(left, longest);
        // An owner adds its share of the terms, and its threads read every index between them.
        lookup.work.group_cost = group_cost(kernels, 1 + (plan->length >> plan->owner_bits) +
                                                         plan->length / kernels->lanes);
        if (!kernels->scatter_add(device, &lookup, error))
            return false;
        skip(&lookup.work.arrays[GR_LISTED], plan->length * plan->term_stride, lookup.dtype);
        skip(&lookup.work.arrays[GR_INDICES], plan->length * plan->index_stride,
             lookup.index_dtype);
    }
    return true;
}

bool gr_gpu_run(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                const gr_instruction *instruction, gr_error *error) {
    switch (instruction->kind) {
    case GR_MAP:
        return run_map(device, kernels, instruction, error);
    case GR_REDUCE:
        return run_reduce(device, kernels, instruction, error);
    case GR_GATHER:
        return run_gather(device, kernels, instruction, error);
    case GR_SCATTER_ADD:
        return run_scatter_add(device, kernels, instruction, error);
    default:
        return gr_fail(error, GR_UNSUPPORTED, "%s has no such instruction", device->name);
    }
}
