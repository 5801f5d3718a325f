// gradus-bench: hands the suite's cases to Google Benchmark.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <cstring>

extern "C" {
#include "harness/bench/suite.h"
}

namespace {

constexpr int WRONG_USAGE = 2;

gr_suite suite;
bool any_failed = false;

void print_usage() {
    std::puts("Usage: gradus-bench [--device D] [--strict] [Google Benchmark's options]\n"
              "\n"
              "Checks, then times, every workload on every stage, device and rung.\n"
              "Names are workload/chapter/device/..., as in gemm/04-simd-gemm/cpu/packing/512.\n"
              "\n"
              "  --device D   run on this device only\n"
              "  --strict     fail if a chapter or a device is skipped\n");
    benchmark::PrintDefaultHelp();
}

void fail(benchmark::State &state) {
    any_failed = true;
    state.SkipWithError(suite.failure.message);
}

void measure(benchmark::State &state, const gr_case *item) {
    gr_job *job = gr_suite_prepare(&suite, item);
    if (!job)
        return fail(state);
    while (state.KeepRunning())
        if (!job->run(job, &suite.failure))
            return fail(state);

    state.counters["max_error"] = suite.max_error;
    if (item->target.device.emulated) {
        state.SetLabel("emulated"); // and no rate, which could be taken for a GPU's
        return;
    }
    if (item->flops > 0)
        state.counters["FLOP/s"] = {item->flops, benchmark::Counter::kIsIterationInvariantRate};
    if (item->yardstick)
        state.SetLabel("yardstick");
}

void add(const gr_case *item) {
    auto *entry = benchmark::RegisterBenchmark(item->name, measure, item);
    // The main thread's CPU time misses other threads and the wait for a GPU.
    entry->UseRealTime()->Unit(benchmark::kMicrosecond);
    if (item->target.device.emulated)
        entry->Iterations(1);
}

bool parse_options(int argc, char **argv, const char **device, bool *strict) {
    for (int i = 1; i < argc; i++) {
        if (std::strcmp(argv[i], "--strict") == 0) {
            *strict = true;
        } else if (std::strncmp(argv[i], "--device=", std::strlen("--device=")) == 0) {
            *device = argv[i] + std::strlen("--device=");
        } else if (std::strcmp(argv[i], "--device") == 0 && i + 1 < argc) {
            *device = argv[++i];
        } else {
            std::fprintf(stderr, "gradus-bench: unknown or incomplete option '%s'\n", argv[i]);
            return false;
        }
    }
    return true;
}

bool run(const char *device, bool strict, gr_error *error) {
    if (!gr_suite_init(&suite, device, error))
        return false;
    if (strict && suite.skips)
        return gr_fail(error, GR_UNSUPPORTED, "something was skipped, which --strict forbids");
    for (size_t i = 0; i < suite.cases.count; i++)
        add(&suite.cases.items[i]);
    if (benchmark::RunSpecifiedBenchmarks() == 0)
        return gr_fail(error, GR_INVALID, "no benchmark matches the filter");
    return !any_failed || gr_fail(error, GR_INVALID, "a benchmark failed, and was given no time");
}

} // namespace

int main(int argc, char **argv) {
    benchmark::Initialize(&argc, argv, print_usage);
    const char *device = nullptr;
    bool strict = false;
    if (!parse_options(argc, argv, &device, &strict))
        return WRONG_USAGE;
    gr_error error = {};
    bool ok = run(device, strict, &error);
    if (!ok)
        std::fprintf(stderr, "gradus-bench: %s\n", error.message);
    gr_suite_free(&suite);
    benchmark::Shutdown();
    return ok ? 0 : 1;
}
