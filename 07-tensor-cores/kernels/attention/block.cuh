// What the three passes share: which rows a block owns, which scores are hidden, and the loop that
// streams the other side's rows through shared memory.
#pragma once

#include "attention/block_shapes.h"
#include "attention/head_tile.cuh"
#include "gpu/attention_arguments.h"

enum { NOT_CAUSAL, CAUSAL_FROM_START, CAUSAL_TO_END }; // as gr_causality

constexpr gr_generation GENERATION = __CUDA_ARCH__ >= 900   ? GR_HOPPER
                                     : __CUDA_ARCH__ >= 800 ? GR_AMPERE
                                                            : GR_TURING;

extern __shared__ __align__(1024) char shared_space[]; // the swizzle repeats every 1,024 bytes

template <gr_precision INPUTS, gr_block_job JOB, int PADDED_HEAD> struct attention_block {
    static constexpr gr_precision PRECISION = INPUTS;
    static constexpr gr_block_shape SHAPE = gr_block_shape_of(GENERATION, JOB, PADDED_HEAD);
    static constexpr int HEAD = PADDED_HEAD, THREADS = 32 * SHAPE.warps, BLOCKS = SHAPE.blocks,
                         SLABS = SHAPE.slabs, ROWS = SHAPE.rows, STEP = SHAPE.step,
                         STAGES = SHAPE.stages, BIAS_PITCH = SHAPE.bias_pitch,
                         OWN_BYTES = SHAPE.own_bytes, STAGE_BYTES = SHAPE.stage_bytes;
    static constexpr bool OWNS_KEYS = JOB == GR_KEY_GRAD_JOB;
    // The rows that multiply together: a warpgroup's or a warp's.
    static constexpr int TEAM_ROWS = GENERATION == GR_HOPPER ? 64 : 16 * SLABS;

    using own_tile = head_tile<ROWS, HEAD, THREADS>;
    using step_tile = head_tile<STEP, HEAD, THREADS>;
    using scores = fragment<SLABS, STEP>;
    using weights = rounded_fragment<PRECISION, SLABS, STEP>;
    using results = fragment<SLABS, HEAD>;

    const gr_gpu_attention &a;
    unsigned sample, head; // a head of the queries
    int first;             // of the block's own rows
    int length;            // the sample's keys
    int reach;             // query i sees no key after i + reach

    // ---- The block's place

    // Blocks start in the order of their numbers, and the longest should not come last. So the last
    // queries come first, or the first keys. That order holds within a band of heads, which are
    // few enough for their streams to stay in the L2 cache.
    __device__ explicit attention_block(const gr_gpu_attention &arguments) : a(arguments) {
        constexpr unsigned CACHED_ROWS = (32 << 20) / (4 * HEAD);
        unsigned heads = OWNS_KEYS ? a.key_heads : a.heads, all_heads = a.batch * heads;
        unsigned tiles = gridDim.x / all_heads, streamed = OWNS_KEYS ? a.query_count : a.key_count;
        unsigned bands = (all_heads * streamed - 1) / CACHED_ROWS + 1;
        unsigned band = (all_heads - 1) / bands + 1, start = blockIdx.x / (band * tiles) * band;
        unsigned width = min(band, all_heads - start), within = blockIdx.x - start * tiles;
        unsigned number = start + within % width, tile = within / width;
        sample = number / heads;
        head = number % heads * (OWNS_KEYS ? group() : 1);
        first = (OWNS_KEYS ? tile : tiles - 1 - tile) * ROWS;

        length = a.key_count;
        if (a.lengths.address)
            length = min(max(*head_of<int32_t>(a.lengths, 0), 0), length);
        reach = a.causality == NOT_CAUSAL          ? length
                : a.causality == CAUSAL_FROM_START ? 0
                                                   : length - a.query_count;
    }

    // How many heads of queries share a head of keys.
    __device__ unsigned group() const {
        return (unsigned)a.heads / a.key_heads;
    }
    template <typename T> __device__ T *head_of(const gr_gpu_tensor &x, unsigned head) const {
        auto *start = (T *)x.address;
        __builtin_assume(__isGlobal(start));
        return start + sample * x.sample_stride + head * x.head_stride;
    }
    __device__ float *number_of(const gr_gpu_tensor &x, int query) const {
        return head_of<float>(x, head) + (int64_t)query * (int)x.row_stride;
    }
    __device__ head_rows rows_of(const gr_gpu_tensor &x, unsigned head, int count) const {
        return {(char *)head_of<uint16_t>(x, head), 2 * (int)x.row_stride, count, a.head_size};
    }
    __device__ head_rows by_query(const gr_gpu_tensor &x) const {
        return rows_of(x, head, a.query_count);
    }
    __device__ head_rows by_key(const gr_gpu_tensor &x, int count) const {
        return rows_of(x, head / group(), count);
    }
    __device__ own_tile &own(int which) const {
        return ((own_tile *)shared_space)[which];
    }

    // ---- What is hidden. A step's scores are those of the own rows with the rows from `other` on.

    __device__ int last_key_of(int query) const {
        return min(length - 1, query + reach);
    }
    __device__ int first_query_of(int key) const {
        return key < length ? key - reach : a.query_count;
    }

    // The rows of the other side that have to do with the block at all.
    __device__ int begin() const {
        return OWNS_KEYS ? max(first_query_of(first), 0) : 0;
    }
    __device__ int end() const {
        return OWNS_KEYS ? a.query_count : last_key_of(min(first + ROWS, a.query_count) - 1) + 1;
    }

    // A block's last steps reach past the diagonal for its first rows.
    __device__ bool team_sees(int other) const {
        if (ROWS <= STEP)
            return true;
        // The shuffle tells the compiler that all lanes agree.
        int team = first + __shfl_sync(~0U, scores::row(0), 0) / TEAM_ROWS * TEAM_ROWS;
        return OWNS_KEYS ? team <= last_key_of(other + STEP - 1)
                         : other <= last_key_of(team + TEAM_ROWS - 1);
    }

    __device__ float &bias(int query, int key) const {
        auto *tile = (float *)(shared_space + OWN_BYTES + STAGES * STAGE_BYTES);
        return tile[query * BIAS_PITCH + key];
    }

    // Any mask becomes a tile of numbers to add.
    __device__ void load_biases(int other) const {
        constexpr unsigned KEYS = OWNS_KEYS ? ROWS : STEP;
        const gr_gpu_tensor &mask = a.mask;
        auto *start = (const uint8_t *)mask.address;
        unsigned first_query = OWNS_KEYS ? other : first;
        unsigned key = (OWNS_KEYS ? first : other) + threadIdx.x % KEYS;
        int64_t column =
            sample * mask.sample_stride + head * mask.head_stride + key * mask.column_stride;
#pragma unroll 2
        for (int query = threadIdx.x / KEYS; query < ROWS * STEP / KEYS; query += THREADS / KEYS) {
            int64_t index = column + (first_query + query) * mask.row_stride;
            float &term = bias(query, threadIdx.x % KEYS);
            if (first_query + query >= a.query_count || key >= length)
                term = -INFINITY;
            else if (mask.dtype == GR_U8)
                term = start[index] ? 0 : -INFINITY;
            else
                term = load_real(start, (gr_dtype)mask.dtype, index);
        }
        __syncthreads();
    }

    // What the products must still be multiplied by after `hide`. Without a mask the scale waits
    // for the exponential, whose argument is multiplied anyway.
    __device__ float remaining_scale() const {
        return a.mask.address ? 1 : a.scale;
    }

    __device__ void add_biases(scores &s) const {
        const float *corner =
            OWNS_KEYS ? &bias(s.column(0), s.row(0)) : &bias(s.row(0), s.column(0));
        s.each_pair([&](int i, int r) {
            const float *place = corner + (OWNS_KEYS ? s.offset(i) * BIAS_PITCH + 8 * r
                                                     : 8 * r * BIAS_PITCH + s.offset(i));
            float2 terms = OWNS_KEYS ? float2{*place, place[BIAS_PITCH]} : *(const float2 *)place;
            s.at[i] = terms.x == -INFINITY ? terms.x : s.at[i] * a.scale + terms.x;
            s.at[i + 1] = terms.y == -INFINITY ? terms.y : s.at[i + 1] * a.scale + terms.y;
        });
    }

    // Adds the mask, and sets each hidden score to −∞. Most steps have nothing to do here.
    __device__ void hide(scores &s, int other) const {
        if (a.mask.address)
            add_biases(s);
        int first_query = OWNS_KEYS ? other : first;
        int last_key = (OWNS_KEYS ? first + ROWS : other + STEP) - 1;
        if (last_key <= last_key_of(first_query))
            return;
        s.each([&](int i, int r) {
            int own = first + s.row(r), corner = other + s.column(0);
            if (OWNS_KEYS ? s.offset(i) < first_query_of(own) - corner
                          : s.offset(i) > last_key_of(own) - corner)
                s.at[i] = -INFINITY;
        });
    }

    // ---- The loop

    // For each step, calls fetch(stage, other) and later use(stage, other). With two stages the
    // next step's rows travel while this step's are used. One barrier a step then shows both that
    // this stage is full and that all warps have left the other one.
    template <typename Stage, typename Fetch, typename Use>
    __device__ void stream(Fetch fetch, Use use) const {
        static_assert(sizeof(Stage) <= STAGE_BYTES);
        auto stage = [](unsigned other) -> Stage & {
            return *(Stage *)(shared_space + OWN_BYTES + other / STEP % STAGES * STAGE_BYTES);
        };
        int other = begin(), stop = end();
        if (other < stop)
            fetch(stage(other), other);
        for (; other < stop; other += STEP) {
            int next = other + STEP;
            wait_for_tiles();
            if (STAGES > 1 && next < stop)
                fetch(stage(next), next);
            if (a.mask.address)
                load_biases(other);
            if (team_sees(other))
                use(stage(other), other);
            if (STAGES == 1 && next < stop) {
                __syncthreads();
                fetch(stage(next), next);
            }
        }
        wait_for_tiles(); // now every tile is free, even if there was no step
    }

    // The stream of a block that owns queries.
    struct key_stage {
        step_tile keys, values;
    };
    template <typename Use> __device__ void stream_keys(Use use) const {
        head_rows keys = by_key(a.keys, length), values = by_key(a.values, length);
        auto fetch = [&](key_stage &stage, int key) {
            stage.keys.fetch(keys, key);
            stage.values.fetch(values, key);
        };
        stream<key_stage>(fetch, use);
    }
};
