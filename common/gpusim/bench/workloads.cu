// Typical kernels, for measuring the simulator. All work on square matrices of SIZE rows.
#include "workloads.h"

#define KERNEL extern "C" __global__ void

KERNEL saxpy(const float *x, const float *y, float *out) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    out[i] = 2 * x[i] + y[i];
}

KERNEL gelu(const float *x, const float *, float *out) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    out[i] = 0.5f * x[i] * (1 + tanhf(0.79788456f * (x[i] + 0.044715f * x[i] * x[i] * x[i])));
}

KERNEL tree_sum(const float *x, const float *, float *out) {
    __shared__ float tree[THREADS];
    float sum = tree[threadIdx.x] = x[blockIdx.x * THREADS + threadIdx.x];
    for (unsigned half = THREADS / 2; half >= 32; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) {
            sum = tree[threadIdx.x] += tree[threadIdx.x + half];
        }
    }
    if (threadIdx.x < 32) {
        for (int step = 16; step > 0; step /= 2) {
            sum += __shfl_down_sync(~0u, sum, step);
        }
    }
    if (threadIdx.x == 0) {
        out[blockIdx.x] = sum;
    }
}

KERNEL naive_matmul(const float *a, const float *b, float *c) {
    int i = blockIdx.x * THREADS + threadIdx.x, row = i / SIZE, column = i % SIZE;
    float sum = 0;
#pragma unroll 4
    for (int k = 0; k < SIZE; k++) {
        sum += a[row * SIZE + k] * b[k * SIZE + column];
    }
    c[i] = sum;
}

KERNEL tiled_matmul(const float *a, const float *b, float *c) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int y = threadIdx.x / TILE, row = blockIdx.x / (SIZE / TILE) * TILE + y;
    int x = threadIdx.x % TILE, column = blockIdx.x % (SIZE / TILE) * TILE + x;
    float sum = 0;
#pragma unroll 1
    for (int start = 0; start < SIZE; start += TILE) {
        left[y][x] = a[row * SIZE + start + x];
        right[y][x] = b[(start + y) * SIZE + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) {
            sum += left[y][k] * right[k][x];
        }
        __syncthreads();
    }
    c[row * SIZE + column] = sum;
}

KERNEL mandelbrot(const float *real, const float *imaginary, float *out) {
    int i = blockIdx.x * THREADS + threadIdx.x, steps = 0;
    float x = 0, y = 0, x0 = real[i], y0 = imaginary[i];
    for (; steps < 40 && x * x + y * y < 4; steps++) {
        float next = x * x - y * y + x0;
        y = 2 * x * y + y0;
        x = next;
    }
    out[i] = (float)steps;
}
