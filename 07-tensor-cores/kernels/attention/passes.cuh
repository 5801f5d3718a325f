// FlashAttention: one pass forward and two backward. The file that includes this supplies the
// products, as a template `units` over the block, with these functions:
//
//   compare(s, own, other)   starts s = own · otherᵀ, for two tiles
//   mix(d, weights, other)   starts d += weights · other, where the weights are in registers
//   finish(x, ...)           waits for all that was started, whose results are x, ...
#pragma once

#include "attention/block.cuh"

// Turns a step's scores into weights, relative to the largest score that each row has met. When
// that grows, the row's total and its output so far shrink to match.
template <typename B>
__device__ void online_softmax(typename B::scores &s, float scale, float *largest, float *total,
                               typename B::results &out) {
    float base[B::scores::ROWS], shrink[B::scores::ROWS], factor = scale * LOG2_E;
    s.each_row([&](int r) { base[r] = largest[r]; });
    s.each([&](int i, int r) { base[r] = fmaxf(base[r], s.at[i]); });
    s.each_row([&](int r) {
        float before = largest[r];
        largest[r] = quad_max(base[r]);
        base[r] = largest[r] == -INFINITY ? 0 : largest[r]; // −∞ less −∞ would be NaN
        shrink[r] = power_of_two((before - base[r]) * factor);
        total[r] *= shrink[r];
    });
    s.each([&](int i, int r) {
        s.at[i] = power_of_two((s.at[i] - base[r]) * factor);
        total[r] += s.at[i]; // this lane's share: the quad adds them up once, at the end
    });
    out.each([&](int i, int r) { out.at[i] *= shrink[r]; });
}

template <typename B> __device__ void forward(B b) {
    const gr_gpu_attention &a = b.a;
    typename B::own_tile &queries = b.own(0);
    queries.fetch(b.by_query(a.queries), b.first);
    typename B::results out = {};
    float largest[B::results::ROWS], total[B::results::ROWS] = {};
    out.each_row([&](int r) { largest[r] = -INFINITY; });

    b.stream_keys([&](typename B::key_stage &stage, int key) {
        typename B::scores s;
        units<B>::compare(s, queries, stage.keys);
        units<B>::finish(s);
        b.hide(s, key);
        online_softmax<B>(s, b.remaining_scale(), largest, total, out);
        units<B>::mix(out, typename B::weights(s), stage.values);
        units<B>::finish(out);
    });

    float share[B::results::ROWS];
    out.each_row([&](int r) {
        float sum = quad_sum(total[r]);
        share[r] = sum == 0 ? 0 : __fdividef(1, sum);
        int query = b.first + out.row(r);
        if (threadIdx.x % 4 != 0 || query >= a.query_count)
            return;
        float peak = largest[r] * b.remaining_scale(), *at = b.number_of(a.log_totals, query);
        float log_total = *at = sum == 0 ? INFINITY : peak + __logf(sum);
        if (a.log_totals.column_stride != 0)
            at[a.log_totals.column_stride] =
                sum == 0 ? 1 : sum * power_of_two((peak - log_total) * LOG2_E);
    });
    out.each([&](int i, int r) { out.at[i] *= share[r]; });
    queries.template store<B::PRECISION>(b.by_query(a.out), b.first, out);
}

// ---- Backward computes the weights again, from the scores and each query's log_total.

__device__ inline float weight_of(float score, float scale, float log_total) {
    return power_of_two((score * scale - log_total) * LOG2_E);
}

struct query_sums {
    float log_total;
    float row_term; // Σ out · out_grad
};

// A quad works these out for one query, and leaves the second for the next pass.
template <typename B> __device__ query_sums sums_of(const B &b, int query) {
    head_rows out = b.by_query(b.a.out), out_grad = b.by_query(b.a.out_grad);
    float dot = 0;
#pragma unroll
    for (int first = 0; first < B::HEAD / 8; first += 4) {
        int chunk = first + threadIdx.x % 4;
        bool present = out.has(query, chunk);
        uint4 x = present ? __ldg(out.at(query, chunk)) : uint4{};
        uint4 y = present ? __ldg(out_grad.at(query, chunk)) : uint4{};
        auto add = [&](unsigned left, unsigned right) {
            float2 u = widen_pair<B::PRECISION>(left), v = widen_pair<B::PRECISION>(right);
            dot += u.x * v.x + u.y * v.y;
        };
        add(x.x, y.x), add(x.y, y.y), add(x.z, y.z), add(x.w, y.w);
    }
    dot = quad_sum(dot);
    if (query >= out.count)
        return {};
    if (threadIdx.x % 4 == 0)
        *b.number_of(b.a.row_terms, query) = dot;
    return {*b.number_of(b.a.log_totals, query), dot};
}

template <typename B> __device__ void query_grad(B b) {
    const gr_gpu_attention &a = b.a;
    typename B::own_tile &queries = b.own(0), &out_grad = b.own(1);
    queries.fetch(b.by_query(a.queries), b.first);
    out_grad.fetch(b.by_query(a.out_grad), b.first);
    typename B::results grad = {};
    query_sums sums[B::results::ROWS];
    grad.each_row([&](int r) { sums[r] = sums_of(b, b.first + grad.row(r)); });

    b.stream_keys([&](typename B::key_stage &stage, int key) {
        typename B::scores s, weight_grad;
        units<B>::compare(s, queries, stage.keys);
        units<B>::compare(weight_grad, out_grad, stage.values);
        units<B>::finish(s, weight_grad);
        b.hide(s, key);
        s.each([&](int i, int r) {
            float weight = weight_of(s.at[i], b.remaining_scale(), sums[r].log_total);
            s.at[i] = weight * (weight_grad.at[i] - sums[r].row_term);
        });
        units<B>::mix(grad, typename B::weights(s), stage.keys);
        units<B>::finish(grad);
    });

    grad.each([&](int i, int) { grad.at[i] *= a.scale; });
    queries.template store<B::PRECISION>(b.by_query(a.query_grad), b.first, grad);
}

template <typename B> struct query_stage {
    typename B::step_tile queries, out_grad;
    float2 log_totals[B::STEP / 2], row_terms[B::STEP / 2];
};

// The scores are transposed here: a row is a key, and a column is a query. A query past the end is
// all zeros, and so is its gradient, so it adds nothing whatever its weights are.
template <typename B> __device__ void key_grad(B b) {
    const gr_gpu_attention &a = b.a;
    typename B::own_tile &keys = b.own(0), &values = b.own(1);
    keys.fetch(b.by_key(a.keys, b.length), b.first);
    values.fetch(b.by_key(a.values, b.length), b.first);
    typename B::results key_grad = {}, value_grad = {};

    auto fetch = [&](query_stage<B> &stage, int query) {
        stage.queries.fetch(b.by_query(a.queries), query);
        stage.out_grad.fetch(b.by_query(a.out_grad), query);
        query += threadIdx.x;
        if (threadIdx.x < B::STEP) {
            bool present = query < a.query_count;
            fetch_float((float *)stage.log_totals + threadIdx.x, b.number_of(a.log_totals, query),
                        present);
            fetch_float((float *)stage.row_terms + threadIdx.x, b.number_of(a.row_terms, query),
                        present);
        }
    };
    auto use = [&](query_stage<B> &stage, int query) {
        typename B::scores s, score_grad;
        units<B>::compare(s, keys, stage.queries);
        units<B>::compare(score_grad, values, stage.out_grad);
        units<B>::finish(s, score_grad);
        b.hide(s, query);
        s.each_pair([&](int i, int) {
            float2 log_totals = stage.log_totals[s.column(i) / 2];
            s.at[i] = weight_of(s.at[i], b.remaining_scale(), log_totals.x);
            s.at[i + 1] = weight_of(s.at[i + 1], b.remaining_scale(), log_totals.y);
        });
        s.each_pair([&](int i, int) {
            float2 row_terms = stage.row_terms[s.column(i) / 2];
            score_grad.at[i] = s.at[i] * (score_grad.at[i] - row_terms.x);
            score_grad.at[i + 1] = s.at[i + 1] * (score_grad.at[i + 1] - row_terms.y);
        });
        typename B::weights weights(s), rounded_grad(score_grad);
        units<B>::mix(value_grad, weights, stage.out_grad);
        units<B>::mix(key_grad, rounded_grad, stage.queries);
        units<B>::finish(value_grad, key_grad);
    };
    // The heads that share these keys take turns, so their terms add up in a fixed order.
    for (unsigned last = b.head + b.group() - 1;; b.head++) {
        b.template stream<query_stage<B>>(fetch, use);
        if (b.head == last)
            break;
    }

    key_grad.each([&](int i, int) { key_grad.at[i] *= a.scale; });
    keys.template store<B::PRECISION>(b.by_key(a.key_grad, a.key_count), b.first, key_grad);
    values.template store<B::PRECISION>(b.by_key(a.value_grad, a.key_count), b.first, value_grad);
}

// GR_ATTENTION_KERNELS(name, f16, GR_PRECISION_F16) makes name_forward_64_f16 and five more.
#define GR_ATTENTION_KERNEL(name, pass, ...)                                           \
    extern "C" __global__ __launch_bounds__(attention_block<__VA_ARGS__>::THREADS,     \
                                            attention_block<__VA_ARGS__>::BLOCKS) void \
    name(const __grid_constant__ gr_gpu_attention arguments) {                         \
        pass(attention_block<__VA_ARGS__>(arguments));                                 \
    }

#define GR_ATTENTION_PASSES(name, HEAD, type, PRECISION)                                          \
    GR_ATTENTION_KERNEL(name##_forward_##HEAD##_##type, forward, PRECISION, GR_FORWARD_JOB, HEAD) \
    GR_ATTENTION_KERNEL(name##_query_grad_##HEAD##_##type, query_grad, PRECISION,                 \
                        GR_QUERY_GRAD_JOB, HEAD)                                                  \
    GR_ATTENTION_KERNEL(name##_key_grad_##HEAD##_##type, key_grad, PRECISION, GR_KEY_GRAD_JOB, HEAD)

#define GR_ATTENTION_KERNELS(name, ...)        \
    GR_ATTENTION_PASSES(name, 64, __VA_ARGS__) \
    GR_ATTENTION_PASSES(name, 128, __VA_ARGS__)
