// Measures what fusion costs where it has little to save: time and peak memory, beside the same
// work unfused. Each runs in a process of its own, with an empty kernel cache.
#include "base/clock.h"
#include "unsteady.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct workload {
    const char *name;
    int lengths, ops, runs; // an RNN at each length from 1, or a chain; each `runs` times in a row
} workload;

static const workload workloads[] = {
    {"rnn", 600, 0, 1}, {"rnn-x3", 600, 0, 3}, {"chain", 0, 3000, 1}, {"chain-x100", 0, 3000, 100}};

static bool work(const workload *w, const char *device) {
    gr_context *context = gr_open(device);
    rnn network = make_rnn(context);
    for (int i = 0; i < w->lengths * w->runs; i++)
        train_rnn(&network, 1 + i / w->runs);
    for (int i = 0; w->ops && i < w->runs; i++)
        run_chain(context, w->ops, 1);
    bool ok = gr_synchronize(context) == GR_OK;
    if (!ok)
        fprintf(stderr, "%s\n", gr_error_message(context));
    gr_close(context);
    return ok;
}

static bool measure(const workload *w, const char *device, double *seconds, double *megabytes) {
    double start = gr_seconds();
    pid_t child = fork();
    if (child == 0) {
        setenv("XDG_CACHE_HOME", "/dev/null", 1); // no folder, so a temporary one serves
        _exit(!work(w, device));
    }
    int status = 1;
    struct rusage usage = {0};
    wait4(child, &status, 0, &usage);
    *seconds = gr_seconds() - start;
    *megabytes = (double)usage.ru_maxrss / 1e3;
    return status == 0;
}

int main(int argc, char **argv) {
    char fused[64];
    snprintf(fused, sizeof fused, "fused:%s", argc > 1 ? argv[1] : "");
    int count = 0;
    for (size_t i = 0; argc > 1 && argc < 4 && i < sizeof workloads / sizeof *workloads; i++) {
        const workload *w = &workloads[i];
        if (argc == 3 && strcmp(argv[2], w->name) != 0)
            continue;
        double seconds[2], megabytes[2];
        if (!measure(w, argv[1], &seconds[0], &megabytes[0]) ||
            !measure(w, fused, &seconds[1], &megabytes[1]))
            return 1;
        printf("%-10s  unfused %7.3f s %4.0f MB  fused %7.3f s %4.0f MB  time ratio %.2f\n",
               w->name, seconds[0], megabytes[0], seconds[1], megabytes[1],
               seconds[1] / seconds[0]);
        fflush(stdout);
        count++;
    }
    if (!count)
        fprintf(stderr, "Usage: %s DEVICE [rnn|rnn-x3|chain|chain-x100]\n", argv[0]);
    return count ? 0 : 2;
}
