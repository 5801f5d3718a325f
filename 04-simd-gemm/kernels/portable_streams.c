// Products with a vector, for any processor.
#include "kernel.h"
#include "quad.h"

static void dot(const float *const *lines, const float *x, int64_t length, float *sums) {
    gr_quad partial[GR_STREAMS] = {0};
    int64_t p = 0;
    for (; p + 4 <= length; p += 4) {
        gr_quad factor = gr_load_quad(x + p);
        GR_UNROLL
        for (int s = 0; s < GR_STREAMS; s++)
            partial[s] += gr_load_quad(lines[s] + p) * factor;
    }
    GR_UNROLL
    for (int s = 0; s < GR_STREAMS; s++)
        sums[s] = (partial[s][0] + partial[s][1]) + (partial[s][2] + partial[s][3]);
    for (; p < length; p++)
        for (int s = 0; s < GR_STREAMS; s++)
            sums[s] += lines[s][p] * x[p];
}

static void accumulate(const float *const *lines, const float *weights, int64_t length, float *y) {
    // Copies, which the stores to y cannot change, stay in registers.
    const float *line[GR_STREAMS];
    float weight[GR_STREAMS];
    memcpy(weight, weights, sizeof weight);
    for (int s = 0; s < GR_STREAMS; s++)
        line[s] = lines[s];
    int64_t j = 0;
    for (; j + 4 <= length; j += 4) {
        gr_quad sum = gr_load_quad(y + j);
        GR_UNROLL
        for (int s = 0; s < GR_STREAMS; s++)
            sum += weight[s] * gr_load_quad(line[s] + j);
        gr_store_quad(y + j, sum);
    }
    for (; j < length; j++)
        for (int s = 0; s < GR_STREAMS; s++)
            y[j] += weight[s] * line[s][j];
}

const gr_stream_kernel gr_portable_streams = {dot, accumulate};
