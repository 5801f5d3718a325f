// `08-speed`: times GPT-2's step, its decoding and its kernels on one device. Each is first checked
// against the same work in f32 without fusion, and then timed as a replay.
#include "base/clock.h"
#include "base/options.h"
#include "jit/recorder.h"
#include "speed/workloads.h"
#include "tensor/core.h"

#include <gradus/autograd.h>
#include <gradus/fusion.h>
#include <gradus/ops.h>

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLES = 4096,
    PEER_SAMPLES = 64,
    ROUNDS = 5,
    USUAL_BATCH = 8,
    WRONG_USAGE = 2,
    SKIPPED = 77
};
static const double ROUND_SECONDS = 0.05;
static const gr_gpt_sizes small_model = {
    .vocabulary = 131, .context = 64, .width = 64, .heads = 1, .layers = 1};

typedef struct options {
    const char *device, *only;
    bool small, json, help;
} options;

// Elements from all over each output.
typedef struct samples {
    int outputs;
    float values[MOST_OUTPUTS][SAMPLES];
} samples;

typedef struct result {
    int64_t batch;
    double seconds, operations, error;
    bool has_no_compiler;
    samples exact;
} result;

static job start(const options *chosen, const workload *w, int64_t batch, bool exact) {
    char device[80];
    snprintf(device, sizeof device, "fused:%s", chosen->device);
    gr_precision precision = exact ? GR_PRECISION_F32 : w->precision;
    job self = {gr_open(device), chosen->small ? small_model : gr_gpt2_presets[0], batch,
                precision == GR_PRECISION_F32 ? GR_F32 : GR_BF16, .workload = w};
    gr_set_fusion(self.context, false); // which would only compile kernels for the inputs
    w->prepare(&self);
    gr_set_fusion(self.context, !exact);
    gr_set_precision(self.context, precision);
    return self;
}

static void finish(job *self, gr_error *error) {
    if (!gr_ok(self->context))
        gr_fail(error, gr_status_of(self->context), "%s", gr_error_message(self->context));
    gr_close(self->context);
}

static void restart(job *self) {
    if (self->workload->restart)
        self->workload->restart(self);
    gr_synchronize(self->context);
}

static void run(job *self) {
    for (int i = 0; i < MOST_OUTPUTS; i++)
        gr_release(self->outputs[i]);
    gr_scope scope = gr_scope_begin(self->context);
    self->workload->run(self);
    for (int i = 0; i < MOST_OUTPUTS; i++)
        gr_keep(self->outputs[i]);
    gr_scope_end(scope);
}

// ---- Checking

static void take_samples(job *self, samples *taken) {
    gr_set_fusion(self->context, false);
    gr_scope scope = gr_scope_begin(self->context);
    for (taken->outputs = 0; taken->outputs < MOST_OUTPUTS && self->outputs[taken->outputs];
         taken->outputs++) {
        gr_tensor *output = gr_detach(self->outputs[taken->outputs]);
        int32_t places[SAMPLES];
        for (uint32_t i = 0; output && i < SAMPLES; i++)
            places[i] = (int32_t)(scramble(0, i) % gr_count(output));
        gr_tensor *indices =
            output ? gr_from(self->context, GR_I32, GR_SHAPE(SAMPLES), places) : NULL;
        gr_read(gr_cast(gr_gather_rows(gr_reshape(output, GR_SHAPE(-1, 1)), indices), GR_F32),
                taken->values[taken->outputs], sizeof *taken->values);
    }
    gr_scope_end(scope);
}

// The worst output's distance from the exact one, as a share of that one's length. NaN is the
// worst.
static double relative_error(const samples *got, const samples *exact) {
    double worst = 0;
    for (int output = 0; output < exact->outputs; output++) {
        double distance = 0, length = 0;
        for (int i = 0; i < SAMPLES; i++) {
            double wanted = exact->values[output][i];
            distance += pow(got->values[output][i] - wanted, 2);
            length += wanted * wanted;
        }
        double error = sqrt(distance / length);
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    return worst;
}

// ---- Timing

// Of each of `runs` replays that are queued back to back.
static double time_round(job *self, gr_replay *replay, int64_t runs) {
    restart(self);
    double began = gr_seconds();
    for (int64_t i = 0; i < runs; i++)
        gr_replay_run(replay);
    gr_synchronize(self->context);
    return (gr_seconds() - began) / (double)runs;
}

// The rounds that find how many runs to time at once also warm the device up.
static double time_best(job *self, gr_replay *replay) {
    if (self->context->backend->emulated)
        return time_round(self, replay, 1);
    int64_t runs = self->most_runs ? self->most_runs : 1;
    while (time_round(self, replay, runs) * (double)runs < ROUND_SECONDS && !self->most_runs &&
           gr_ok(self->context))
        runs *= 2;
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++)
        best = fmin(best, time_round(self, replay, runs));
    return best;
}

static bool measure(const options *chosen, const workload *w, result *found, gr_error *error) {
    job self = start(chosen, w, found->batch, true);
    restart(&self);
    run(&self);
    take_samples(&self, &found->exact);
    finish(&self, error);
    if (error->status != GR_OK)
        return false;

    self = start(chosen, w, found->batch, false);
    restart(&self);
    run(&self);
    restart(&self);
    gr_capture_begin(self.context);
    run(&self);
    gr_replay *replay = gr_capture_end(self.context);
    time_round(&self, replay, 1);
    samples got = {0};
    take_samples(&self, &got);
    found->error = relative_error(&got, &found->exact);
    found->operations = self.operations;
    found->has_no_compiler =
        gr_ok(self.context) && gr_recorder_of(self.context->backend)->has_no_compiler;
    if (found->has_no_compiler)
        gr_fail(error, GR_UNSUPPORTED, "there is no compiler for fused kernels");
    else if (gr_ok(self.context) && found->error > w->tolerance)
        gr_fail(error, GR_INVALID, "it is off by %.2g of the result in f32, where %.2g is allowed",
                found->error, w->tolerance);
    else if (gr_ok(self.context))
        found->seconds = time_best(&self, replay);
    finish(&self, error);
    return error->status == GR_OK;
}

// A card with too little memory gets a smaller batch.
static bool measure_what_fits(const options *chosen, const workload *w, result *found,
                              gr_error *error) {
    for (found->batch = chosen->small ? 2 : USUAL_BATCH; !measure(chosen, w, found, error);
         found->batch /= 2) {
        if (error->status != GR_NO_MEMORY || found->batch == 1)
            return false;
        *error = (gr_error){0};
    }
    return true;
}

// ---- Reporting

static json_t *json_of_result(const workload *w, const result *found) {
    json_t *outputs = json_array();
    for (int output = 0; output < found->exact.outputs; output++) {
        json_t *values = json_array();
        for (int i = 0; i < PEER_SAMPLES; i++)
            json_array_append_new(values, json_real(found->exact.values[output][i]));
        json_array_append_new(outputs, values);
    }
    return json_pack("{ss sI sf sf sf sf so}", "name", w->name, "batch", (json_int_t)found->batch,
                     "seconds", found->seconds, "operations", found->operations, "error",
                     found->error, "tolerance", w->tolerance, "samples", outputs);
}

// An emulator gets no rate, which could be taken for a GPU's.
static void print_result(FILE *out, const workload *w, const result *found, bool emulated) {
    fprintf(out, "%-32s %5" PRId64 " %9.1e %10.4f", w->name, found->batch, found->error,
            1e3 * found->seconds);
    if (emulated)
        fputs("  emulated", out);
    else if (found->operations > 0)
        fprintf(out, " %9.2f", found->operations / found->seconds / 1e12);
    fputc('\n', out);
    fflush(out);
}

// Returns the exit status. A workload that fails does not stop the others.
static int measure_all(const options *chosen, bool emulated, json_t *results) {
    FILE *out = chosen->json ? stderr : stdout;
    fprintf(out, "%-32s %5s %9s %10s %9s\n", chosen->device, "batch", "error", "ms", "TFLOP/s");
    int status = 0;
    for (const workload *w = workloads; w->name; w++) {
        result found = {0};
        gr_error error = {0};
        if (chosen->only && strncmp(w->name, chosen->only, strlen(chosen->only)) != 0)
            continue;
        if (measure_what_fits(chosen, w, &found, &error)) {
            print_result(out, w, &found, emulated);
            json_array_append_new(results, json_of_result(w, &found));
        } else if (found.has_no_compiler) {
            fprintf(stderr, "skipped: %s\n", error.message);
            return SKIPPED;
        } else {
            fprintf(stderr, "08-speed: %s failed, and was given no time: %s\n", w->name,
                    error.message);
            status = EXIT_FAILURE;
        }
    }
    if (status == 0 && json_array_size(results) == 0) {
        fprintf(stderr, "08-speed: no workload's name starts with '%s'\n", chosen->only);
        return WRONG_USAGE;
    }
    return status;
}

static int report(options *chosen, const gr_backend *device) {
    chosen->small |= device->emulated;
    gr_gpt_sizes m = chosen->small ? small_model : gr_gpt2_presets[0];
    json_t *results = json_array();
    int status = measure_all(chosen, device->emulated, results);
    json_t *all = json_pack("{ss sb s{sI sI sI si si} so}", "device", chosen->device, "emulated",
                            device->emulated, "model", "vocabulary", (json_int_t)m.vocabulary,
                            "context", (json_int_t)m.context, "width", (json_int_t)m.width, "heads",
                            m.heads, "layers", m.layers, "workloads", results);
    if (chosen->json &&
        (json_dumpf(all, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(6)) != 0 || puts("") < 0))
        status = EXIT_FAILURE;
    json_decref(all);
    return status;
}

int main(int argc, char **argv) {
    static const gr_option table[] = {
        {"device", "D", GR_OPTION_TEXT, offsetof(options, device), "cuda:0, cpu and so on (auto)"},
        {"only", "NAME", GR_OPTION_TEXT, offsetof(options, only),
         "the workloads that start with this"},
        {"small", "", GR_OPTION_FLAG, offsetof(options, small),
         "a tiny model, as an emulator gets"},
        {"json", "", GR_OPTION_FLAG, offsetof(options, json),
         "print the results as one JSON object"},
        {"help", "", GR_OPTION_FLAG, offsetof(options, help), "print this"},
        {0}};
    options chosen = {0};
    gr_error error = {0};
    if (!gr_parse_options(table, argv + (argc > 0), &chosen, NULL, &error)) {
        fprintf(stderr, "08-speed: %s\n", error.message);
        return WRONG_USAGE;
    }
    if (chosen.help) {
        puts("Usage: 08-speed [OPTION]...\n\nTimes GPT-2's step, its decoding and its kernels.\n");
        gr_print_options(table, 16, stdout);
        return 0;
    }
    setenv("GRADUS_FUSE", "always", 1); // the kernels that are checked are those that are timed
    gr_context *context = gr_open(chosen.device);
    int status = EXIT_FAILURE;
    if (gr_ok(context)) {
        chosen.device = gr_device_name(context);
        status = report(&chosen, context->backend);
    } else {
        fprintf(stderr, "08-speed: %s\n", gr_error_message(context));
    }
    gr_close(context);
    return status;
}
