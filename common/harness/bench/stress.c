// Sustained load. A card that is too hot slows down, and one that is unstable gives wrong results.
//
// A round is a burst of the top GEMM rung, one more product that is checked, and a training run
// from fixed weights. The run's first steps were held to f64 at the start, and since a back end's
// results repeat, each of its losses must equal the first round's to the bit.
#include "harness/bench/suite.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "harness/check.h"
#include "harness/workloads/gemm.h"
#include "harness/workloads/mlp.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_STEPS = 200, INTERVALS = 10 };

typedef struct load {
    int64_t size; // of the GEMM
    double burst; // seconds of it in a round
    int64_t rows, features, hidden;
    int steps;
} load;

static const load FULL = {4096, 0.5, 128, 784, 256, MOST_STEPS};
static const load LIGHT = {64, 0, 8, 12, 16, 3};

typedef struct stress {
    const gr_target *target;
    const load *load;
    gr_case gemm;
    gr_job *product;
    int64_t runs_at_once;
    gr_mlp_problem network;
    float *parameters, *inputs;
    int32_t *labels;
    gr_batch batch;
    int64_t rounds;
    float losses[MOST_STEPS]; // of the first round
} stress;

typedef struct tally {
    double products, product_seconds, steps, step_seconds;
} tally;

static bool set_up_product(stress *self, gr_error *error) {
    const gr_target *target = self->target;
    int rung = gr_top_gemm_rung(target);
    gr_rung_info info = {0};
    target->stage->rung(target->device.name, rung, &info);
    int64_t size = self->load->size < info.largest_size ? self->load->size : info.largest_size;
    self->gemm = gr_gemm_case(target, rung, size);
    double max_error = 0;
    self->product = gr_gemm_workload.prepare(&self->gemm, &max_error, error);
    self->runs_at_once = 1;
    return self->product && (!self->product->meter || target->device.emulated ||
                             gr_warm_up(self->product->meter, &self->runs_at_once, error));
}

static bool set_up_training(stress *self, gr_error *error) {
    enum { CLASSES = 10, CHECKED_STEPS = 2 };
    const load *size = self->load;
    gr_random random = {9};
    self->network = (gr_mlp_problem){
        .layers = 2, .widths = {size->features, size->hidden, CLASSES}, .learning_rate = 0.1};
    self->network.parameters = self->parameters =
        gr_mlp_initial_parameters(&self->network, &random, error);
    self->inputs = gr_check_alloc(size->rows * size->features, sizeof(float), error);
    self->labels = gr_check_alloc(size->rows, sizeof(int32_t), error);
    if (!self->parameters || !self->inputs || !self->labels)
        return false;
    gr_random_fill(&random, self->inputs, (size_t)(size->rows * size->features), -1, 1);
    for (int64_t row = 0; row < size->rows; row++)
        self->labels[row] = (int32_t)gr_random_below(&random, CLASSES);
    self->batch = (gr_batch){size->rows, self->inputs, self->labels};

    const gr_batch batches[CHECKED_STEPS] = {self->batch, self->batch};
    double max_error = 0;
    gr_job *job = gr_checked_mlp(self->target, &self->network, batches, CHECKED_STEPS, self->losses,
                                 &max_error, error);
    if (job)
        job->destroy(job);
    return job != NULL;
}

static bool multiply(stress *self, tally *sum, gr_error *error) {
    gr_job *job = self->product;
    gr_meter *meter = self->target->device.emulated ? NULL : job->meter;
    double end = gr_seconds() + self->load->burst;
    do {
        double start = gr_seconds(), seconds = 0;
        if (meter ? !meter->time(meter, self->runs_at_once, &seconds, error)
                  : !job->run(job, error))
            return false;
        sum->product_seconds += meter ? seconds : gr_seconds() - start;
        sum->products += (double)self->runs_at_once;
    } while (gr_seconds() < end);
    return gr_recheck_gemm(job, error);
}

static bool train(stress *self, tally *sum, gr_error *error) {
    const gr_target *target = self->target;
    gr_trainer *trainer = target->stage->start_mlp(target->device.name, &self->network, error);
    bool ok = trainer != NULL;
    for (int step = 0; ok && step < self->load->steps; step++) {
        float loss = NAN;
        double start = gr_seconds();
        ok = trainer->step(trainer, &self->batch, &loss, error);
        if (step > 0) { // the first loads the kernels
            sum->step_seconds += gr_seconds() - start;
            sum->steps++;
        }
        if (self->rounds == 0)
            self->losses[step] = loss;
        if (ok && loss != self->losses[step])
            ok = gr_fail(error, GR_INVALID, "the loss of step %d is %.9g, and was %.9g at first",
                         step + 1, loss, self->losses[step]);
    }
    if (trainer)
        trainer->destroy(trainer);
    return ok;
}

static bool run_intervals(FILE *out, stress *self, double seconds, gr_error *error) {
    bool timed = !self->target->device.emulated;
    double start = gr_seconds(), length = fmax(seconds / INTERVALS, fmin(1, seconds / 2));
    double first[2] = {0}, last[2] = {0}; // GFLOP/s and steps a second
    for (int interval = 0; interval < 2 || gr_seconds() < start + seconds; interval++) {
        tally sum = {0};
        do {
            if (!multiply(self, &sum, error) || !train(self, &sum, error))
                return gr_error_prefix(error, "after %.1f s", gr_seconds() - start);
            self->rounds++;
        } while (gr_seconds() < start + (interval + 1) * length);
        last[0] = self->gemm.flops * sum.products / sum.product_seconds / 1e9;
        last[1] = sum.steps / sum.step_seconds;
        for (int i = 0; interval == 0 && i < 2; i++)
            first[i] = last[i];
        fprintf(out, "%7.1f s  right", gr_seconds() - start);
        if (timed)
            fprintf(out, "  %10.1f GFLOP/s  %9.1f steps/s", last[0], last[1]);
        fputc('\n', out);
        fflush(out);
    }
    fprintf(out, "All %" PRId64 " rounds were right. ", self->rounds);
    if (timed)
        fprintf(out, "Drift from the first interval to the last: GEMM %+.1f%%, training %+.1f%%\n",
                100 * (last[0] / first[0] - 1), 100 * (last[1] / first[1] - 1));
    else
        fputs("The device is emulated, so it has no speed and no drift.\n", out);
    return true;
}

static bool stress_target(FILE *out, const gr_target *target, double seconds, gr_error *error) {
    stress self = {.target = target, .load = gr_target_is_fast(target) ? &FULL : &LIGHT};
    bool ok = set_up_product(&self, error) && set_up_training(&self, error);
    if (ok) {
        fprintf(out, "Stressing %s on %s for %g s: rung %s at %" PRId64 ", and training steps\n",
                target->stage->chapter, target->device.name, seconds, self.gemm.rung,
                self.gemm.size);
        ok = run_intervals(out, &self, seconds, error);
    }
    if (self.product)
        self.product->destroy(self.product);
    gr_free(self.parameters);
    gr_free(self.inputs);
    gr_free(self.labels);
    return ok || gr_error_prefix(error, "%s on %s", target->stage->chapter, target->device.name);
}

static bool can_be_stressed(const gr_target *target) {
    return gr_gemm_workload.offered(target->stage) && gr_mlp_workload.offered(target->stage) &&
           target->stage->rung(target->device.name, 0, &(gr_rung_info){0});
}

static bool is_last_that_can_be(const gr_suite *suite, const gr_target *target) {
    for (const gr_target *later = target + 1; later < suite->targets + suite->target_count; later++)
        if (strcmp(later->device.name, target->device.name) == 0 && can_be_stressed(later))
            return false;
    return can_be_stressed(target);
}

bool gr_stress(FILE *out, const gr_suite *suite, double seconds, gr_error *error) {
    bool any = false;
    for (int emulated = 0; emulated <= 1 && !any; emulated++)
        for (size_t i = 0; i < suite->target_count; i++) {
            const gr_target *target = &suite->targets[i];
            if (!(suite->device ? gr_suite_wants(suite, target) : target->device.gpu) ||
                target->device.emulated != emulated || !is_last_that_can_be(suite, target))
                continue;
            if (!stress_target(out, target, seconds, error))
                return false;
            any = true;
        }
    return any || gr_fail(error, GR_DEVICE,
                          "--stress needs a GPU, or a --device whose stage has gemm and mlp");
}
