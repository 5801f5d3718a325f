// Hands the suite's cases to Google Benchmark.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <cstring>
#include <memory>
#include <sstream>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

extern "C" {
#include "base/alloc.h"
#include "base/clock.h"
#include "base/progress.h"
#include "harness/bench/driver.h"
#include "harness/bench/reference.h"
}

namespace {

// Many short samples see through a noisy machine better than one of Google Benchmark's half second.
constexpr double SAMPLE_SECONDS = 0.005, ONLY_SAMPLE_SECONDS = 0.1, DEVICE_CLOCK_SECONDS = 0.05;
// A case that takes longer than this for one run takes part in every third round only.
constexpr double SLOW_SECONDS = 0.04;
constexpr size_t SPACER_BYTES = 2 << 20, MOST_SPACERS = 140;

// ---- Measuring. Each of the first three runs the benchmark's loop, and adds up its seconds.

bool time_on_host(benchmark::State &state, gr_suite *suite, gr_job *job, double *total) {
    double start = gr_seconds();
    while (state.KeepRunning())
        if (!job->run(job, &suite->failure))
            return false;
    *total = gr_seconds() - start;
    return true;
}

bool time_on_device(benchmark::State &state, gr_suite *suite, gr_result *result, double *total) {
    gr_meter *meter = result->job->meter;
    if (!meter)
        return gr_fail(&suite->failure, GR_UNSUPPORTED, "a rung on a GPU needs a meter");
    if (!result->batch && !gr_time_transfers(meter, result, &suite->failure))
        return false;
    if (!gr_warm_up(meter, &result->batch, &suite->failure))
        return false;
    while (state.KeepRunningBatch(result->batch)) {
        double seconds = 0;
        if (!meter->time(meter, result->batch, &seconds, &suite->failure))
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
bool count_emulated(benchmark::State &state, gr_suite *suite, const gr_case *item) {
    gr_result *result = gr_suite_result(suite, item);
    auto *count = item->target.device.count;
    uint64_t before[GR_COUNTERS] = {};
    double total = 0;
    if (count)
        count(before);
    if (!time_on_host(state, suite, result->job, &total))
        return false;
    state.SetLabel("emulated");
    result->counted = count ? count(result->counters) : 0;
    for (int i = 0; i < GR_COUNTERS; i++) {
        result->counters[i] -= before[i];
        if (result->counted >> i & 1)
            state.counters[gr_counter_names[i]] = static_cast<double>(result->counters[i]);
    }
    return true;
}

void report_rates(benchmark::State &state, const gr_suite *suite, const gr_case *item) {
    if (item->flops > 0)
        state.counters["FLOP/s"] = {item->flops, benchmark::Counter::kIsIterationInvariantRate};
    if (item->bytes > 0)
        state.counters["bytes/s"] = {item->bytes, benchmark::Counter::kIsIterationInvariantRate};
    if (item->is_baseline)
        state.SetLabel("yardstick");
    else if (double share = gr_suite_share(suite, item); share > 0)
        state.counters["share"] = share;
}

bool time_real(benchmark::State &state, gr_suite *suite, const gr_case *item) {
    gr_result *result = gr_suite_result(suite, item);
    double sharing = gr_has_device_clock(item) ? 0 : gr_time_sharing();
    double total = 0, before = gr_time_reference(suite, item);
    if (!(item->once                  ? time_from_check(state, result->job, &total)
          : gr_has_device_clock(item) ? time_on_device(state, suite, result, &total)
                                      : time_on_host(state, suite, result->job, &total)))
        return false;
    if (before > 0)
        state.counters["reference_seconds"] = (before + gr_time_reference(suite, item)) / 2;
    if (sharing > 0)
        state.counters["sharing_seconds"] = (sharing + gr_time_sharing()) / 2;
    double seconds = total / static_cast<double>(state.iterations());
    if (result->seconds == 0 || seconds < result->seconds)
        result->seconds = seconds;
    report_rates(state, suite, item);
    return suite->failure.status == GR_OK;
}

void measure(benchmark::State &state, gr_suite *suite, const gr_case *item) {
    gr_result *result = gr_suite_result(suite, item);
    if (gr_suite_prepare(suite, item) &&
        (item->target.device.emulated ? count_emulated : time_real)(state, suite, item)) {
        state.counters["max_error"] = result->max_error;
        return;
    }
    suite->failures++;
    result->seconds = result->counted = 0;
    state.SkipWithError(suite->failure.message);
}

void add(gr_suite *suite, const gr_case *item, const gr_bench_options *chosen, int rounds) {
    auto *entry = benchmark::RegisterBenchmark(item->name, measure, suite, item);
    entry->Unit(benchmark::kMicrosecond);
    if (item->once || gr_has_device_clock(item))
        entry->UseManualTime();
    else // the main thread's CPU time misses other threads and the wait for a GPU
        entry->UseRealTime();
    if (item->once || item->target.device.emulated)
        entry->Iterations(1);
    else if (!chosen->has_min_time)
        entry->MinTime(gr_has_device_clock(item) ? DEVICE_CLOCK_SECONDS
                       : rounds == 1             ? ONLY_SAMPLE_SECONDS
                                                 : SAMPLE_SECONDS);
}

bool takes_part(const gr_suite *suite, const gr_case *item, int round) {
    const gr_result *result = gr_suite_result(suite, item);
    return result->wanted && (round == 0 || (result->seconds > 0 && !item->once &&
                                             (result->seconds < SLOW_SECONDS || round % 3 == 0)));
}

// ---- Reporting. All rounds go into one JSON object.

class Recorder : public benchmark::BenchmarkReporter {
  public:
    explicit Recorder(bool shown) : shown_(shown) {
        json_.SetOutputStream(&text_);
    }

    bool ReportContext(const Context &context) override {
        if (rounds_++ > 0)
            return true;
        return json_.ReportContext(context) && (!shown_ || console_.ReportContext(context));
    }

    void ReportRuns(const std::vector<Run> &runs) override {
        json_.ReportRuns(runs);
        if (!shown_ || rounds_ > 1)
            return;
        std::vector<Run> brief = runs;
        for (Run &run : brief) {
            run.counters.erase("reference_seconds");
            run.counters.erase("sharing_seconds");
        }
        console_.ReportRuns(brief);
    }

    std::string text() {
        if (rounds_ > 0)
            json_.Finalize();
        return text_.str();
    }

  private:
    bool shown_;
    int rounds_ = 0;
    std::ostringstream text_;
    benchmark::JSONReporter json_;
    benchmark::ConsoleReporter console_{isatty(STDOUT_FILENO)
                                            ? benchmark::ConsoleReporter::OO_Color
                                            : benchmark::ConsoleReporter::OO_None};
};

// A new thread has new workers and new scratch memory, whose place can be worth a sixth of a
// product's time. The spacer keeps the system from handing out the same pages again.
size_t run_round(Recorder *recorder) {
    static std::vector<std::unique_ptr<void, decltype(&gr_free)>> spacers;
    size_t count = 0;
    std::thread([&] { count = benchmark::RunSpecifiedBenchmarks(recorder); }).join();
    if (void *spacer = spacers.size() < MOST_SPACERS ? gr_alloc_aligned(SPACER_BYTES, 1) : nullptr)
        spacers.emplace_back(std::memset(spacer, 1, SPACER_BYTES), gr_free);
    return count;
}

void print_usage() {
    gr_print_bench_usage();
    benchmark::PrintDefaultHelp();
}

} // namespace

void gr_driver_start(int *argc, char **argv) {
    benchmark::Initialize(argc, argv, print_usage);
}

void gr_driver_stop() {
    benchmark::Shutdown();
}

void gr_driver_describe(const char *key, const char *value) {
    benchmark::AddCustomContext(key, value);
}

char *gr_driver_run(gr_suite *suite, const gr_bench_options *chosen, int rounds, bool quiet,
                    gr_error *error) {
    Recorder recorder(!quiet);
    gr_progress progress = gr_progress_start(stderr, "timing", rounds - 1, "rounds");
    for (int round = 0; round < rounds && !suite->failures; round++) {
        benchmark::ClearRegisteredBenchmarks();
        size_t count = 0;
        for (size_t i = 0; i < suite->cases.count; i++)
            if (takes_part(suite, &suite->cases.items[i], round))
                add(suite, &suite->cases.items[i], chosen, rounds), count++;
        if (count > 0)
            count = run_round(&recorder);
        gr_suite_end_round(suite);
        if (round == 0 && count == 0) {
            gr_fail(error, GR_INVALID, "no benchmark matches the filter%s",
                    chosen->sweep ? "" : "; --sweep adds more sizes");
            return nullptr;
        }
        if (round == 0)
            progress = gr_progress_start(stderr, "timing", rounds - 1, "rounds");
        gr_progress_update(&progress, round);
    }
    gr_progress_finish(&progress);
    char *text = gr_copy_string(recorder.text().c_str());
    if (!text)
        gr_no_memory(error);
    return text;
}
