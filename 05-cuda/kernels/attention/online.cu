// A warp takes one query through the keys that it sees, one by one, with the online softmax. No
// score is ever stored, but every query reads those keys and values for itself. This rung is
// causal, for dense f32, and writes no log_totals.
#include "gpu/attention_arguments.h"

constexpr int lanes = 32, each = GR_LARGEST_HEAD / lanes;

// Every lane gets the sum.
__device__ inline float warp_sum(float sum) {
    for (int half = lanes / 2; half > 0; half /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, half);
    return sum;
}

// A lane holds the elements lane, lane + 32, ... of a row, and zeros past its end.
struct share {
    float of[each];
};

__device__ inline share load_row(const float *row, int size) {
    share mine;
    for (int i = 0; i < each; i++)
        mine.of[i] = threadIdx.x + lanes * i < size ? row[threadIdx.x + lanes * i] : 0;
    return mine;
}

__device__ share attend(share query, const float *keys, const float *values, int count, int size,
                        float scale) {
    share sums = {};
    float largest = -INFINITY, total = 0;
    for (int64_t j = 0; j < count; j++) {
        share key = load_row(keys + j * size, size), value = load_row(values + j * size, size);
        float product = 0;
        for (int i = 0; i < each; i++)
            product += query.of[i] * key.of[i];
        float score = scale * warp_sum(product);

        float next = fmaxf(largest, score);
        float shrink = expf(largest - next), weight = expf(score - next);
        largest = next;
        total = shrink * total + weight;
        for (int i = 0; i < each; i++)
            sums.of[i] = shrink * sums.of[i] + weight * value.of[i];
    }
    for (int i = 0; i < each; i++)
        sums.of[i] /= total;
    return sums;
}

// Each row of a block's threads is a warp.
extern "C" __global__ void attention_online(gr_gpu_attention p) {
    int tiles = (p.query_count + blockDim.y - 1) / blockDim.y, size = p.head_size;
    int query = blockIdx.x % tiles * blockDim.y + threadIdx.y;
    if (query >= p.query_count)
        return;
    int64_t head = (int64_t)(blockIdx.x / tiles) * p.query_count * size;
    int64_t row = head + (int64_t)query * size;
    share out = attend(load_row((const float *)p.queries.address + row, size),
                       (const float *)p.keys.address + head, (const float *)p.values.address + head,
                       query + 1, size, p.scale);
    for (int i = 0; i < each; i++)
        if (threadIdx.x + lanes * i < size)
            ((float *)p.out.address)[row + threadIdx.x + lanes * i] = out.of[i];
}
