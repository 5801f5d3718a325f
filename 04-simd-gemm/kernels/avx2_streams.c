// Products with a vector, in AVX2. Wider registers would only wait longer for memory.
#include "kernel.h"

#include <immintrin.h>
#include <math.h>

enum { LANES = 8 };

// Lane s of the result is the sum of the lanes of vectors[s].
static __m256 sum_each(const __m256 *vectors) {
    __m256 low = _mm256_hadd_ps(_mm256_hadd_ps(vectors[0], vectors[1]),
                                _mm256_hadd_ps(vectors[2], vectors[3]));
    __m256 high = _mm256_hadd_ps(_mm256_hadd_ps(vectors[4], vectors[5]),
                                 _mm256_hadd_ps(vectors[6], vectors[7]));
    return _mm256_add_ps(_mm256_permute2f128_ps(low, high, 0x20),
                         _mm256_permute2f128_ps(low, high, 0x31));
}

static void dot(const float *const *lines, const float *x, int64_t length, float *sums) {
    __m256 partial[GR_STREAMS] = {0};
    int64_t p = 0;
    for (; p + LANES <= length; p += LANES) {
        __m256 factor = _mm256_loadu_ps(x + p);
        GR_UNROLL
        for (int s = 0; s < GR_STREAMS; s++)
            partial[s] = _mm256_fmadd_ps(_mm256_loadu_ps(lines[s] + p), factor, partial[s]);
    }
    _mm256_storeu_ps(sums, sum_each(partial));
    for (; p < length; p++)
        for (int s = 0; s < GR_STREAMS; s++)
            sums[s] = fmaf(lines[s][p], x[p], sums[s]);
}

static void accumulate(const float *const *lines, const float *weights, int64_t length, float *y) {
    // Copies, which the stores to y cannot change, stay in registers.
    const float *line[GR_STREAMS];
    __m256 weight[GR_STREAMS];
    GR_UNROLL
    for (int s = 0; s < GR_STREAMS; s++) {
        line[s] = lines[s];
        weight[s] = _mm256_set1_ps(weights[s]);
    }
    int64_t j = 0;
    for (; j + LANES <= length; j += LANES) {
        __m256 sum = _mm256_loadu_ps(y + j);
        GR_UNROLL
        for (int s = 0; s < GR_STREAMS; s++)
            sum = _mm256_fmadd_ps(weight[s], _mm256_loadu_ps(line[s] + j), sum);
        _mm256_storeu_ps(y + j, sum);
    }
    for (; j < length; j++)
        for (int s = 0; s < GR_STREAMS; s++)
            y[j] = fmaf(weights[s], lines[s][j], y[j]);
}

const gr_stream_kernel gr_avx2_streams = {dot, accumulate};
