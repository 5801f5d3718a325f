// A model of how far data-parallel training scales. It measures nothing: give it a step's time.
#include "base/text.h"

#include <math.h>
#include <stdio.h>

typedef struct wire {
    const char *name;
    double bytes_per_second, latency; // of one hop, one way
} wire;

// The rates are the nominal ones. The latencies are assumptions.
static const wire links[] = {
    {"10 Gb Ethernet", 1.25e9, 50e-6},
    {"PCIe 4 x16", 32e9, 10e-6},
    {"400 Gb InfiniBand", 50e9, 5e-6},
};

static double ring_seconds(wire way, double bytes, int devices) {
    return 2 * (devices - 1) * (way.latency + bytes / devices / way.bytes_per_second);
}

// Backward is two thirds of the arithmetic, and a gradient can leave as soon as it is complete.
static double overlapped(double compute, double ring) {
    return compute / 3 + fmax(2 * compute / 3, ring);
}

int main(int argc, char **argv) {
    double compute, weights;
    if (argc != 3 || !gr_parse_decimal(argv[1], &compute) || !gr_parse_decimal(argv[2], &weights) ||
        !(compute > 0 && weights > 0)) {
        fprintf(stderr, "usage: %s SECONDS WEIGHTS   of one device's step, and of the model\n",
                argv[0]);
        return 2;
    }
    printf("%-18s %7s %8s %11s %11s %12s\n", "link", "devices", "ring", "same batch",
           "each a batch", "overlapped");
    for (const wire *way = links; way < links + sizeof links / sizeof *links; way++) {
        const int counts[] = {8, 64, 1024};
        for (int i = 0; i < 3; i++) {
            int n = counts[i];
            double ring = ring_seconds(*way, 4 * weights, n);
            printf("%-18s %7d %5.0f ms %10.1fx %11.1fx %11.1fx\n", i ? "" : way->name, n,
                   1e3 * ring, compute / (compute / n + ring), n * compute / (compute + ring),
                   n * compute / overlapped(compute, ring));
        }
    }
    return 0;
}
