// Prints how many thread-instructions gpusim interprets in a second. This is the simulator's speed
// on this machine's processor, and says nothing about a GPU's.
#include "base/clock.h"
#include "base/random.h"
#include "tests/device.h"
#include "workloads.h"

#include <gpusim.h>
#include <stdio.h>

extern const unsigned char gpusim_workloads[];

static float x[SIZE * SIZE], y[SIZE * SIZE], out[SIZE * SIZE];

int main(void) {
    static const char *const kernels[] = {"saxpy",        "gelu",         "tree_sum",
                                          "naive_matmul", "tiled_matmul", "mandelbrot"};
    gr_random random = {1};
    gr_random_fill(&random, x, sizeof x / sizeof *x, -1.5, 1.5);
    gr_random_fill(&random, y, sizeof y / sizeof *y, -1.5, 1.5);
    device_open(GPUSIM_PATH);
    CUmodule module = device_load(gpusim_workloads);

    printf("Millions of thread-instructions a second, with allocation and copies included:\n");
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        gpusimResetCounters();
        double start = gr_seconds(), seconds;
        do {
            device_must(RUN(module, kernels[i], SIZE * SIZE / THREADS, THREADS, BUFFER(x),
                            BUFFER(y), BUFFER(out)),
                        kernels[i]);
            seconds = gr_seconds() - start;
        } while (seconds < 0.4);
        gpusim_counters counters;
        gpusimGetCounters(kernels[i], &counters, sizeof counters);
        printf("%-14s %6.0f\n", kernels[i], (double)counters.thread_instructions / seconds / 1e6);
    }
    MUST(cuModuleUnload(module));
    return 0;
}
