// gradus-bench: reads its options, and hands the suite's cases to Google Benchmark.
#include <benchmark/benchmark.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

extern "C" {
#include "base/clock.h"
#include "harness/bench/suite.h"
}

namespace {

constexpr int WRONG_USAGE = 2;
// A GPU's own clock is steady, so it needs less than Google Benchmark's half second.
constexpr double DEVICE_CLOCK_SECONDS = 0.05;

struct options {
    const char *device = nullptr;
    bool strict = false, cpu_table = false, list_devices = false;
    double stress_seconds = 0;
    // Google Benchmark's, which it keeps to itself.
    bool has_min_time = false, console = true;
};

gr_suite suite;
bool any_failed = false;

void print_usage() {
    std::puts(
        "Usage: gradus-bench [--device D] [--strict] [--cpu-table] [Google Benchmark's options]\n"
        "       gradus-bench --stress SECONDS [--device D]\n"
        "       gradus-bench --list-devices\n"
        "\n"
        "Checks, then times, every workload on every stage, device and rung.\n"
        "Names are workload/chapter/device/..., as in gemm/04-simd-gemm/cpu/packing/512.\n"
        "\n"
        "  --device D         run on this device only, or on several: cuda:0,vulkan:0\n"
        "  --strict           fail if a chapter or a device is skipped\n"
        "  --cpu-table        also time the CPU's side of the CPU against GPU table, whatever\n"
        "                     the device; the naive loop takes a minute or two\n"
        "  --stress SECONDS   keep each GPU busy, check its results, and report its drift\n"
        "  --list-devices     print name, emulated (yes or no), model and driver, between tabs\n");
    benchmark::PrintDefaultHelp();
}

// ---- Measuring

bool uses_device_clock(const gr_case *item) {
    return item->rung && gr_target_is_real_gpu(&item->target);
}

// Each of these three runs the benchmark's loop, and adds up the seconds of its iterations.
bool time_on_host(benchmark::State &state, gr_job *job, double *total) {
    double start = gr_seconds();
    while (state.KeepRunning())
        if (!job->run(job, &suite.failure))
            return false;
    *total = gr_seconds() - start;
    return true;
}

bool time_on_device(benchmark::State &state, gr_meter *meter, gr_result *result, double *total) {
    if (!meter)
        return gr_fail(&suite.failure, GR_UNSUPPORTED, "a rung on a GPU needs a meter");
    if (!result->batch && !(gr_time_transfers(meter, result, &suite.failure) &&
                            gr_warm_up(meter, &result->batch, &suite.failure)))
        return false;
    while (state.KeepRunningBatch(result->batch)) {
        double seconds = 0;
        if (!meter->time(meter, result->batch, &seconds, &suite.failure))
            return false;
        state.SetIterationTime(seconds);
        *total += seconds;
    }
    state.counters["upload_seconds"] = result->upload;
    state.counters["download_seconds"] = result->download;
    return true;
}

bool time_from_check(benchmark::State &state, const gr_job *job, double *total) {
    while (state.KeepRunning()) {
        state.SetIterationTime(job->checked_seconds);
        *total += job->checked_seconds;
    }
    return true;
}

// No rate, which could be taken for a GPU's.
void report_emulated(benchmark::State &state, const gr_meter *meter, gr_result *result) {
    state.SetLabel("emulated");
    result->counted = meter && meter->counted;
    for (int i = 0; result->counted && i < GR_COUNTERS; i++) {
        result->counters[i] = meter->counters[i];
        state.counters[gr_counter_names[i]] = static_cast<double>(meter->counters[i]);
    }
}

void report_rates(benchmark::State &state, const gr_case *item) {
    if (item->flops > 0)
        state.counters["FLOP/s"] = {item->flops, benchmark::Counter::kIsIterationInvariantRate};
    if (item->bytes > 0)
        state.counters["bytes/s"] = {item->bytes, benchmark::Counter::kIsIterationInvariantRate};
    if (item->yardstick)
        state.SetLabel("yardstick");
    else if (double share = gr_suite_share(&suite, item); share > 0)
        state.counters["share"] = share;
}

void measure(benchmark::State &state, const gr_case *item) {
    gr_result *result = gr_suite_result(&suite, item);
    gr_job *job = gr_suite_prepare(&suite, item);
    double total = 0;
    bool ok = job && (item->once                ? time_from_check(state, job, &total)
                      : uses_device_clock(item) ? time_on_device(state, job->meter, result, &total)
                                                : time_on_host(state, job, &total));
    if (!ok) {
        any_failed = true;
        *result = {};
        return state.SkipWithError(suite.failure.message);
    }
    state.counters["max_error"] = suite.max_error;
    if (item->target.device.emulated)
        return report_emulated(state, job->meter, result);
    result->seconds = total / static_cast<double>(state.iterations());
    report_rates(state, item);
}

void add(const gr_case *item, const options &chosen) {
    auto *entry = benchmark::RegisterBenchmark(item->name, measure, item);
    entry->Unit(benchmark::kMicrosecond);
    if (item->once || uses_device_clock(item))
        entry->UseManualTime();
    else // the main thread's CPU time misses other threads and the wait for a GPU
        entry->UseRealTime();
    if (item->once || item->target.device.emulated)
        entry->Iterations(1);
    else if (uses_device_clock(item) && !chosen.has_min_time)
        entry->MinTime(DEVICE_CLOCK_SECONDS);
}

void name_gpus() {
    for (size_t i = 0; i < suite.target_count; i++) {
        const gr_stage_device &device = suite.targets[i].device;
        if (device.gpu && gr_suite_is_last_on_device(&suite, &suite.targets[i]))
            benchmark::AddCustomContext(std::string("device ") + device.name,
                                        std::string(device.model) + "; driver " + device.driver);
    }
}

bool run_benchmarks(const options &chosen, gr_error *error) {
    if (!gr_suite_list(&suite, chosen.cpu_table, error))
        return false;
    name_gpus();
    for (size_t i = 0; i < suite.cases.count; i++)
        add(&suite.cases.items[i], chosen);
    if (benchmark::RunSpecifiedBenchmarks() == 0)
        return gr_fail(error, GR_INVALID, "no benchmark matches the filter");
    gr_print_tables(chosen.console ? stdout : stderr, &suite);
    return !any_failed || gr_fail(error, GR_INVALID, "a benchmark failed, and was given no time");
}

bool run(const options &chosen, gr_error *error) {
    if (!gr_suite_init(&suite, chosen.device, error))
        return false;
    if (chosen.strict && suite.skips)
        return gr_fail(error, GR_UNSUPPORTED, "something was skipped, which --strict forbids");
    if (chosen.list_devices) {
        gr_print_devices(stdout, &suite);
        return true;
    }
    if (chosen.stress_seconds > 0)
        return gr_stress(stdout, &suite, chosen.stress_seconds, error);
    return run_benchmarks(chosen, error);
}

// ---- Options

// What follows "<name>=" in `word`, or nullptr.
const char *after_equals(const char *word, const char *name) {
    size_t length = std::strlen(name);
    return std::strncmp(word, name, length) == 0 && word[length] == '=' ? word + length + 1
                                                                        : nullptr;
}

// Reads "<name>=VALUE" or "<name> VALUE" at argv[*at].
const char *take_value(char **argv, int *at, const char *name) {
    if (std::strcmp(argv[*at], name) == 0 && argv[*at + 1])
        return argv[++*at];
    return after_equals(argv[*at], name);
}

void peek_at_benchmark_options(int argc, char **argv, options *chosen) {
    for (int i = 1; i < argc; i++) {
        if (after_equals(argv[i], "--benchmark_min_time"))
            chosen->has_min_time = true;
        if (const char *format = after_equals(argv[i], "--benchmark_format"))
            chosen->console = std::strcmp(format, "console") == 0;
    }
}

bool parse_seconds(const char *text, double *seconds, gr_error *error) {
    char *end = nullptr;
    *seconds = std::strtod(text, &end);
    return (!*end && *seconds > 0 && std::isfinite(*seconds)) ||
           gr_fail(error, GR_INVALID, "--stress takes a number of seconds above 0, not '%s'", text);
}

bool parse_options(int argc, char **argv, options *chosen, gr_error *error) {
    argv[argc] = nullptr; // Google Benchmark has taken its own words out
    for (int i = 1; i < argc && error->status == GR_OK; i++) {
        if (std::strcmp(argv[i], "--strict") == 0)
            chosen->strict = true;
        else if (std::strcmp(argv[i], "--cpu-table") == 0)
            chosen->cpu_table = true;
        else if (std::strcmp(argv[i], "--list-devices") == 0)
            chosen->list_devices = true;
        else if (const char *device = take_value(argv, &i, "--device"))
            chosen->device = device;
        else if (const char *seconds = take_value(argv, &i, "--stress"))
            parse_seconds(seconds, &chosen->stress_seconds, error);
        else
            gr_fail(error, GR_INVALID, "unknown or incomplete option '%s'", argv[i]);
    }
    return error->status == GR_OK;
}

} // namespace

int main(int argc, char **argv) {
    options chosen;
    peek_at_benchmark_options(argc, argv, &chosen);
    benchmark::Initialize(&argc, argv, print_usage);
    gr_error error = {};
    int status = WRONG_USAGE;
    if (parse_options(argc, argv, &chosen, &error))
        status = run(chosen, &error) ? EXIT_SUCCESS : EXIT_FAILURE;
    std::fflush(stdout);
    if (status != EXIT_SUCCESS)
        std::fprintf(stderr, "gradus-bench: %s\n", error.message);
    gr_suite_free(&suite);
    benchmark::Shutdown();
    return status;
}
