// What gpusim tells its user: reports of faults, and each kernel's counters.
#include "driver/driver.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    CUresult result;
} kinds[] = {
    [SIM_NO_FAULT] = {"unknown fault", CUDA_ERROR_UNKNOWN},
    [SIM_OUT_OF_BOUNDS] = {"out of bounds", CUDA_ERROR_ILLEGAL_ADDRESS},
    [SIM_MISALIGNED] = {"misaligned", CUDA_ERROR_MISALIGNED_ADDRESS},
    [SIM_RACE] = {"race", CUDA_ERROR_LAUNCH_FAILED},
    [SIM_UNINITIALIZED] = {"uninitialized", CUDA_ERROR_LAUNCH_FAILED},
    [SIM_BARRIER] = {"barrier", CUDA_ERROR_LAUNCH_FAILED},
    [SIM_UNSUPPORTED] = {"unsupported", CUDA_ERROR_ILLEGAL_INSTRUCTION},
    [SIM_TRAP] = {"trap", CUDA_ERROR_LAUNCH_FAILED},
    [SIM_ASSERT] = {"assert", CUDA_ERROR_ASSERT},
    [SIM_NO_MEMORY] = {"out of host memory", CUDA_ERROR_OUT_OF_MEMORY},
};

CUresult sim_report_kernel(const sim_kernel *kernel, const sim_fault *fault) {
    sim_dim3 block = fault->block, thread = fault->thread;
    fflush(stdout); // what the kernel printed came first
    fprintf(stderr,
            "gpusim: %s in kernel %s, block (%u,%u,%u), thread (%u,%u,%u), at %s%s%d\n  %s\n",
            kinds[fault->kind].name, kernel->name, block.x, block.y, block.z, thread.x, thread.y,
            thread.z, fault->file ? fault->file : "PTX line", fault->file ? ":" : " ",
            fault->file ? fault->line : fault->ptx_line, fault->detail);
    if (fault->kernel_file)
        fprintf(stderr, "  called from %s:%d\n", fault->kernel_file, fault->calling_line);
    return kinds[fault->kind].result;
}

CUresult sim_report_copy(const char *what, uint64_t stream, const sim_fault *fault) {
    fprintf(stderr, "gpusim: %s in a %s in stream %" PRIu64 "\n  %s\n", kinds[fault->kind].name,
            what, stream, fault->detail);
    return kinds[fault->kind].result;
}

typedef struct tally {
    struct tally *next;
    gpusim_counters counters;
    char kernel[];
} tally;

static tally *tallies; // in the order of their first launches

static void add(gpusim_counters *sum, const gpusim_counters *more) {
    enum { FIELDS = sizeof *sum / sizeof(uint64_t) };
    uint64_t sums[FIELDS], terms[FIELDS];
    memcpy(sums, sum, sizeof sums);
    memcpy(terms, more, sizeof terms);
    for (int i = 0; i < FIELDS; i++)
        sums[i] += terms[i];
    memcpy(sum, sums, sizeof sums);
}

void sim_add_counters(const char *kernel, const gpusim_counters *counters) {
    tally **link = &tallies;
    while (*link && strcmp((*link)->kernel, kernel) != 0)
        link = &(*link)->next;
    if (!*link) {
        size_t size = strlen(kernel) + 1;
        *link = gr_alloc(1, sizeof **link + size);
        if (!*link) {
            fprintf(stderr, "gpusim: no host memory to count a launch of %s\n", kernel);
            return;
        }
        memcpy((*link)->kernel, kernel, size);
    }
    add(&(*link)->counters, counters);
}

void gpusimGetCounters(const char *kernel, gpusim_counters *counters, size_t size) {
    SIM_LOCK();
    gpusim_counters sum = {0};
    for (const tally *item = tallies; item; item = item->next)
        if (!kernel || strcmp(item->kernel, kernel) == 0)
            add(&sum, &item->counters);
    memset(counters, 0, size);
    memcpy(counters, &sum, size < sizeof sum ? size : sizeof sum);
}

void gpusimResetCounters(void) {
    SIM_LOCK();
    for (tally *next; tallies; tallies = next) {
        next = tallies->next;
        gr_free(tallies);
    }
}

static void print_share(uint64_t bytes, uint64_t sectors) {
    fprintf(stderr, " %13" PRIu64, sectors);
    if (sectors)
        fprintf(stderr, " %3" PRIu64 "%%", 100 * bytes / (32 * sectors));
    else
        fprintf(stderr, " %4s", "-");
}

__attribute__((destructor)) static void print_counters(void) {
    SIM_LOCK();
    if (!tallies || !sim_machine()->print_counters)
        return;
    int width = (int)strlen("kernel");
    for (const tally *item = tallies; item; item = item->next)
        if ((int)strlen(item->kernel) > width)
            width = (int)strlen(item->kernel);
    fflush(stdout);
    fprintf(stderr, "%-*s %8s %12s %10s %13s %4s %13s %4s %12s %10s\n", width, "kernel", "launches",
            "instructions", "divergent", "load sectors", "used", "store sectors", "used", "shared",
            "conflicts");
    for (const tally *item = tallies; item; item = item->next) {
        const gpusim_counters *c = &item->counters;
        fprintf(stderr, "%-*s %8" PRIu64 " %12" PRIu64 " %10" PRIu64, width, item->kernel,
                c->launches, c->warp_instructions, c->divergent_branches);
        print_share(c->load_bytes, c->load_sectors);
        print_share(c->store_bytes, c->store_sectors);
        fprintf(stderr, " %12" PRIu64 " %10" PRIu64 "\n", c->shared_accesses, c->bank_conflicts);
    }
}
