// Each takes about a tenth of a millisecond. Changing either makes every saved baseline worthless.
#include "harness/bench/reference.h"

#include "base/clock.h"
#include "base/cores.h"
#include "harness/bench/crew.h"

enum { SIDE = 32, REPEATS = 12, TURNS = 16, LINE = 16, FLOATS = 1 << 13, MOST_THREADS = 16 };

// Aligned, so that an edit elsewhere does not move its loops across a cache line.
__attribute__((aligned(64))) double gr_time_arithmetic(void) {
    static _Alignas(64) volatile float a[SIDE][SIDE], b[SIDE][SIDE], c[SIDE][SIDE];
    double start = gr_seconds();
    for (int i = 0; i < REPEATS * SIDE; i++)
        for (int j = 0; j < SIDE; j++) {
            const volatile float *x = a[i % SIDE], *y = b[j];
            float sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
            for (int k = 0; k < SIDE; k += 4) {
                sum0 += x[k] * y[k];
                sum1 += x[k + 1] * y[k + 1];
                sum2 += x[k + 2] * y[k + 2];
                sum3 += x[k + 3] * y[k + 3];
            }
            c[i % SIDE][j] = sum0 + sum1 + sum2 + sum3;
        }
    return gr_seconds() - start + c[0][0];
}

static void pass_lines_round(gr_crew *crew, int own, void *seconds) {
    static volatile float buffers[MOST_THREADS][FLOATS];
    gr_crew_barrier(crew);
    double start = gr_seconds();
    for (int turn = 0; turn < TURNS; turn++) {
        for (int i = 0; i < FLOATS; i += LINE)
            buffers[(own + turn) % crew->size][i] = (float)turn;
        gr_crew_barrier(crew);
    }
    if (own == 0)
        *(double *)seconds = gr_seconds() - start + 0 * buffers[0][0];
}

double gr_time_sharing(void) {
    int threads = gr_default_threads();
    double seconds = 0;
    if (threads > 1)
        gr_run_crew(threads < MOST_THREADS ? threads : MOST_THREADS, pass_lines_round, &seconds);
    return seconds;
}
