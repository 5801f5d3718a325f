// The gather and scatter-add instructions.
//
// Atomic adds would take an element's terms in another order on every run. Here each element of
// the table belongs to one thread, which meets its terms in rising order.
#include "backend/arguments.h"
#include "backend/walk.cuh"
#include "weights.cuh"

__device__ int32_t clamp(int64_t value) {
    return value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : (int32_t)value;
}

// Many threads may report at once. They differ only in the index, and any one of those will do.
__device__ bool check_index(const gr_cuda_lookup &lookup, int64_t index) {
    if ((uint64_t)index < (uint64_t)lookup.table_size)
        return true;
    atomicExch(&lookup.fault[0], lookup.tag);
    atomicExch(&lookup.fault[1], clamp(index));
    atomicExch(&lookup.fault[2], clamp(lookup.table_size));
    return false;
}

__device__ int64_t load_index(const gr_cuda_lookup &lookup, int64_t offset) {
    return load_integer(lookup.indices.start, lookup.indices.dtype, offset);
}

// A gather moves bits, whatever they mean. Zero is all zeros in every type.
template <typename Bits>
__device__ void copy(const gr_cuda_lookup &lookup, int64_t to, int64_t from, bool good) {
    Bits bits = {};
    if (good)
        bits = ((const Bits *)lookup.table.start)[from];
    ((Bits *)lookup.listed.start)[to] = bits;
}

// A table with a format is the exception: this decodes element `column` of its row `index`.
__device__ void decode(const gr_cuda_lookup &lookup, int64_t to, int64_t index, unsigned column,
                       bool good) {
    float4 four = {};
    if (good)
        with_decoder(lookup.format, [&](auto decoder) {
            const uint8_t *row = (const uint8_t *)lookup.table.start + index * lookup.table_stride;
            four = decoder.four(row, column / 4 * 4, column + 1);
        });
    float2 pair = column % 4 < 2 ? float2{four.x, four.y} : float2{four.z, four.w};
    ((float *)lookup.listed.start)[to] = column % 2 == 0 ? pair.x : pair.y;
}

extern "C" __global__ void gather(const __grid_constant__ gr_cuda_gather_arguments arguments) {
    const gr_cuda_lookup &lookup = arguments.lookup;
    for (int64_t i = grid_thread(); i < arguments.walk.count; i += grid_threads()) {
        auto at = locate<GR_INDEXED_VIEWS>(arguments.walk, i);
        int64_t index = load_index(lookup, at.of[GR_INDICES]);
        bool good = check_index(lookup, index);
        int64_t from = at.of[GR_TABLE] + (good ? index : 0) * lookup.table_stride;
        if (lookup.format != GR_WEIGHTS_PLAIN)
            decode(lookup, at.of[GR_LISTED], index, at.of[GR_TABLE], good);
        else if (arguments.by_fours)
            copy<uint4>(lookup, at.of[GR_LISTED] / 4, from / 4, good);
        else if (arguments.element_bytes == 4)
            copy<uint32_t>(lookup, at.of[GR_LISTED], from, good);
        else if (arguments.element_bytes == 2)
            copy<uint16_t>(lookup, at.of[GR_LISTED], from, good);
        else if (arguments.element_bytes == 8)
            copy<uint64_t>(lookup, at.of[GR_LISTED], from, good);
        else
            copy<uint8_t>(lookup, at.of[GR_LISTED], from, good);
    }
}

using line_start = offsets<GR_INDEXED_VIEWS>;

// Adds term number `k` of a line to the element that `index` names.
__device__ void add_term(const gr_cuda_scatter_arguments &arguments, line_start line, int64_t k,
                         int64_t index) {
    const gr_cuda_array &terms = arguments.lookup.listed, &table = arguments.lookup.table;
    int64_t target = line.of[GR_TABLE] + index * arguments.lookup.table_stride;
    float term =
        load_real(terms.start, terms.dtype, line.of[GR_LISTED] + k * arguments.plan.term_stride);
    store(table.start, table.dtype, target, load_real(table.start, table.dtype, target) + term);
}

// For lines that are short or many: a thread takes a whole line.
extern "C" __global__ void
scatter_by_line(const __grid_constant__ gr_cuda_scatter_arguments arguments) {
    for (int64_t i = grid_thread(); i < arguments.plan.lines.count; i += grid_threads()) {
        line_start line = locate<GR_INDEXED_VIEWS>(arguments.plan.lines, i);
#pragma unroll 1
        for (int64_t k = 0; k < arguments.plan.length; k++) {
            int64_t index =
                load_index(arguments.lookup, line.of[GR_INDICES] + k * arguments.plan.index_stride);
            if (check_index(arguments.lookup, index))
                add_term(arguments, line, k, index);
        }
    }
}

// A warp reads a line's indices 32 at a time, and votes on which of them end in its owner's bits.
// Then each lane that has a line adds those terms, lowest first.
__device__ void add_owned_terms(const gr_cuda_scatter_arguments &arguments, line_start line,
                                bool has_line, int64_t owner) {
    int64_t low_bits = (1 << arguments.plan.owner_bits) - 1;
    for (int64_t first = 0; first < arguments.plan.length; first += GR_WARP) {
        int64_t k = first + threadIdx.x % GR_WARP, index = 0;
        bool owned = false;
        if (k < arguments.plan.length) {
            index =
                load_index(arguments.lookup, line.of[GR_INDICES] + k * arguments.plan.index_stride);
            owned = (index & low_bits) == owner && check_index(arguments.lookup, index);
        }
        for (unsigned votes = __ballot_sync(~0U, owned); votes != 0; votes &= votes - 1) {
            int lane = __ffs(votes) - 1;
            int64_t chosen = __shfl_sync(~0U, index, lane);
            if (has_line)
                add_term(arguments, line, first + lane, chosen);
        }
    }
}

// For long lines, as in an embedding's gradient. The table's rows are dealt out among owners by the
// low bits of their index, and a warp does one owner's work for 32 lines that share their indices.
extern "C" __global__ void
scatter_by_owner(const __grid_constant__ gr_cuda_scatter_arguments arguments) {
    for (int64_t i = blockIdx.y; i < arguments.plan.lines.count; i += gridDim.y) {
        line_start shared = locate<GR_INDEXED_VIEWS>(arguments.plan.lines, i);
        for (int64_t warp = grid_thread() / GR_WARP;
             (warp >> arguments.plan.owner_bits) * GR_WARP < arguments.plan.sharers.count;
             warp += grid_threads() / GR_WARP) {
            int64_t sharer = (warp >> arguments.plan.owner_bits) * GR_WARP + threadIdx.x % GR_WARP;
            line_start line = locate<GR_INDEXED_VIEWS>(arguments.plan.sharers, sharer);
            for (int view = 0; view < GR_INDEXED_VIEWS; view++)
                line.of[view] += shared.of[view];
            add_owned_terms(arguments, line, sharer < arguments.plan.sharers.count,
                            warp & ((1 << arguments.plan.owner_bits) - 1));
        }
    }
}
