// The toy stage's three workloads.
#include "toy_stage.h"

#include "base/alloc.h"
#include "harness/workloads/gradient.h"

#include <math.h>
#include <string.h>

const char *toy_fault = "";
float toy_relu_threshold;

static bool fault(const char *name) {
    return *toy_fault && strcmp(toy_fault, name) == 0;
}

// ---- gradient

typedef struct toy_job {
    gr_job job;
    gr_gradient_problem problem;
    int runs;
} toy_job;

static bool run_gradient(gr_job *job, gr_error *error) {
    (void)error;
    toy_job *self = (toy_job *)job;
    double *result = self->problem.result;
    if (fault("no result"))
        return true;
    gr_gradient_reference(self->problem.a, self->problem.b, result);
    if (fault("accumulates"))
        result[1] *= ++self->runs;
    if (fault("four results"))
        result[3] = 0;
    if (fault("slightly off"))
        result[2] *= 1.00001;
    return true;
}

static void destroy_job(gr_job *job) {
    gr_free(job);
}

static gr_job *start_gradient(const char *device, const gr_gradient_problem *problem,
                              gr_error *error) {
    (void)device, (void)error;
    toy_job *self = gr_alloc(1, sizeof *self);
    *self = (toy_job){{.run = run_gradient, .destroy = destroy_job}, *problem, 0};
    return &self->job;
}

// ---- gemm

static float to_eleven_bits(float value) {
    float split = value * 8193;
    return split - (split - value);
}

static float dot(const gr_gemm_problem *p, int64_t i, int64_t j) {
    int64_t k = fault("drops the tail") ? p->k / 4 * 4 : p->k;
    bool coarse = fault("half precision");
    float sum = 0;
    for (int64_t inner = 0; inner < k; inner++) {
        float a = p->a[i * p->k + inner];
        sum += (coarse ? to_eleven_bits(a) : a) * p->b[inner * p->n + j];
    }
    return sum;
}

bool toy_multiply(const gr_gemm_problem *p, gr_error *error) {
    if (fault("refuses"))
        return gr_fail(error, GR_DEVICE, "the toy is broken");
    int64_t count = p->m * p->n;
    for (int64_t at = 0; at < count && !fault("writes nothing"); at++) {
        float value = 0;
        if (p->alpha != 0 || fault("reads A"))
            value = (fault("ignores alpha") ? 1 : p->alpha) * dot(p, at / p->n, at % p->n);
        if (p->beta == 0 ? fault("reads C") : !fault("ignores beta"))
            value += p->beta * p->c[at];
        p->c[at] = value;
    }
    if (count == 0 || p->k == 0)
        return true;
    if (fault("writes NaN"))
        p->c[count / 2] = NAN;
    if (fault("writes infinity"))
        p->c[count / 2] = INFINITY;
    if (fault("one too many"))
        p->c[count] = 0;
    if (fault("adds to a guard"))
        p->c[count] += p->c[0];
    if (fault("one too early"))
        p->c[-1] = 0;
    if (fault("reads past B"))
        p->c[0] += 0 * p->b[p->k * p->n];
    if (fault("changes A"))
        *(float *)p->a = 2;
    if (fault("one element off"))
        p->c[count - p->n / 2 - 1] += 0.002F;
    return true;
}

static bool describe_rung(const char *device, int index, gr_rung_info *info) {
    (void)device;
    *info = (gr_rung_info){.name = "dot", .largest_size = 64};
    return index == 0;
}

static gr_job *start_gemm(const char *device, int rung, const gr_gemm_problem *problem,
                          gr_error *error) {
    (void)device, (void)rung;
    return gr_host_gemm_job(toy_multiply, problem, error);
}

// ---- mlp

enum { WIDEST = 1024 };

typedef struct toy_trainer {
    gr_trainer trainer;
    gr_mlp_problem problem;
    int64_t offsets[GR_MAX_MLP_LAYERS + 1], count, first_rows;
    int steps;
    float *parameters, *gradients, *mean, *variance;
    float sums[GR_MAX_MLP_LAYERS + 1][WIDEST], deltas[GR_MAX_MLP_LAYERS + 1][WIDEST];
} toy_trainer;

static float activation(const toy_trainer *self, int layer, int64_t i) {
    float sum = self->sums[layer][i];
    return layer == 0 || sum > 0 ? sum : 0;
}

// Returns the likeliest class.
static int32_t forward(toy_trainer *self, const gr_batch *batch, int64_t row) {
    const int64_t *widths = self->problem.widths;
    memcpy(self->sums[0], batch->inputs + row * widths[0], (size_t)widths[0] * sizeof(float));
    for (int layer = 0; layer < self->problem.layers; layer++) {
        const float *weights = self->parameters + self->offsets[layer];
        for (int64_t o = 0; o < widths[layer + 1]; o++) {
            float sum = weights[widths[layer] * widths[layer + 1] + o];
            for (int64_t i = 0; i < widths[layer]; i++)
                sum += weights[o * widths[layer] + i] * activation(self, layer, i);
            self->sums[layer + 1][o] = sum;
        }
    }
    const float *logits = self->sums[self->problem.layers];
    int32_t best = 0;
    for (int32_t c = 1; c < widths[self->problem.layers]; c++)
        best = logits[c] > logits[best] ? c : best;
    return best;
}

static void backward(toy_trainer *self, int layer) {
    int64_t in = self->problem.widths[layer];
    int64_t out = self->problem.widths[layer + 1];
    const float *weights = self->parameters + self->offsets[layer];
    float *gradients = self->gradients + self->offsets[layer];
    memset(self->deltas[layer], 0, (size_t)in * sizeof(float));
    for (int64_t o = 0; o < out; o++) {
        float delta = self->deltas[layer + 1][o];
        gradients[out * in + o] += fault("no bias gradient") ? 0 : delta;
        for (int64_t i = 0; i < in; i++) {
            gradients[o * in + i] += delta * activation(self, layer, i);
            if (self->sums[layer][i] > toy_relu_threshold)
                self->deltas[layer][i] += delta * weights[o * in + i];
        }
    }
}

static void update(toy_trainer *self) {
    float rate = (float)self->problem.learning_rate * (fault("long steps") ? 1.01F : 1);
    float decay = fault("no decay") ? 0 : 0.01F;
    float steps = fault("no bias correction") ? INFINITY : (float)++self->steps;
    for (int64_t i = 0; i < self->count && !fault("no update"); i++) {
        float direction = self->gradients[i];
        if (self->problem.adamw) {
            self->mean[i] = 0.9F * self->mean[i] + 0.1F * direction;
            self->variance[i] = 0.999F * self->variance[i] + 0.001F * direction * direction;
            direction = decay * self->parameters[i] +
                        self->mean[i] / (1 - powf(0.9F, steps)) /
                            (sqrtf(self->variance[i] / (1 - powf(0.999F, steps))) + 1e-8F);
        }
        self->parameters[i] -= rate * direction;
    }
}

static bool step(gr_trainer *trainer, const gr_batch *batch, float *loss, gr_error *error) {
    (void)error;
    toy_trainer *self = (toy_trainer *)trainer;
    int last = self->problem.layers;
    self->first_rows = self->first_rows ? self->first_rows : batch->rows;
    float share = 1 / (float)(fault("fixed batch size") ? self->first_rows : batch->rows);
    if (!fault("stale gradients"))
        memset(self->gradients, 0, (size_t)self->count * sizeof(float));
    float sum = 0;
    for (int64_t row = 0; row < batch->rows; row++) {
        const float *logits = self->sums[last];
        float largest = logits[forward(self, batch, row)];
        float total = 0;
        for (int64_t c = 0; c < self->problem.widths[last]; c++)
            total += expf(logits[c] - largest);
        sum += logf(total) + largest - logits[batch->labels[row]];
        for (int64_t c = 0; c < self->problem.widths[last]; c++)
            self->deltas[last][c] =
                share * (expf(logits[c] - largest) / total - (float)(c == batch->labels[row]));
        for (int layer = last - 1; layer >= 0; layer--)
            backward(self, layer);
    }
    if (fault("one gradient off"))
        self->gradients[1] *= 1.001F;
    update(self);
    if (!fault("no loss"))
        *loss = sum * share + (fault("loss off") ? 1e-5F : 0);
    return true;
}

static bool gradients(gr_trainer *trainer, float *values, gr_error *error) {
    (void)error;
    toy_trainer *self = (toy_trainer *)trainer;
    int64_t count = self->count + fault("extra gradient") - fault("missing gradient");
    memcpy(values, self->gradients, (size_t)count * sizeof(float));
    return true;
}

static bool predict(gr_trainer *trainer, const gr_batch *batch, int32_t *classes, gr_error *error) {
    (void)error;
    for (int64_t row = 0; row < batch->rows && !fault("no predictions"); row++) {
        int32_t best = forward((toy_trainer *)trainer, batch, row);
        classes[row] = fault("wrong predictions") ? !best : best;
    }
    return true;
}

static void destroy_trainer(gr_trainer *trainer) {
    gr_free(((toy_trainer *)trainer)->parameters);
    gr_free(trainer);
}

static gr_trainer *start_mlp(const char *device, const gr_mlp_problem *problem, gr_error *error) {
    (void)device, (void)error;
    toy_trainer *self = gr_alloc(1, sizeof *self);
    self->trainer = (gr_trainer){step, gradients, predict, destroy_trainer};
    self->problem = *problem;
    for (int layer = 0; layer < problem->layers; layer++) {
        self->offsets[layer] = self->count;
        self->count += (problem->widths[layer] + 1) * problem->widths[layer + 1];
    }
    self->parameters = gr_alloc(4 * (size_t)self->count, sizeof(float));
    self->gradients = self->parameters + self->count;
    self->mean = self->gradients + self->count;
    self->variance = self->mean + self->count;
    memcpy(self->parameters, problem->parameters, (size_t)self->count * sizeof(float));
    return &self->trainer;
}

const gr_stage toy_stage = {.chapter = "03-toy",
                            .devices = gr_host_devices,
                            .start_gradient = start_gradient,
                            .rung = describe_rung,
                            .start_gemm = start_gemm,
                            .start_mlp = start_mlp,
                            .has_adamw = true};
