// Proves that the conformance suite can fail: `ref` is wrapped in one planted fault after another,
// and the test that should notice must pass without the fault and fail with it.
#include "conformance/conformance.h"

#include "base/alloc.h"
#include "ref/ref.h"

#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

// Edits an instruction on its way to `ref`. False drops it.
typedef bool fault(gr_instruction *work);

static bool is_map(const gr_instruction *work, gr_map_op op) {
    return work->kind == GR_MAP && work->map == op;
}

static bool is_dense_vector(const gr_instruction *work) {
    return is_map(work, GR_MAP_EXP) && work->out.shape.rank == 1 && work->out.strides[0] == 1;
}

static float *first_output(const gr_instruction *work) {
    return (float *)gr_host_memory(work->out.buffer) + work->out.offset;
}

static void run_now(const gr_instruction *work) {
    gr_ref_run(NULL, work, &(gr_error){0});
}

static bool writes_nothing(gr_instruction *work) {
    return !is_map(work, GR_MAP_ERF);
}

static bool writes_nan(gr_instruction *work) {
    if (is_map(work, GR_MAP_TANH))
        work->in[0] = (gr_view){.dtype = GR_F32, .constant = NAN};
    return true;
}

static bool writes_one_too_many(gr_instruction *work) {
    work->out.shape.sizes[0] += is_dense_vector(work);
    return true;
}

static bool skips_the_tail(gr_instruction *work) {
    if (is_dense_vector(work) && work->out.shape.sizes[0] > 8)
        work->out.shape.sizes[0] &= ~7;
    return true;
}

static bool assumes_alignment(gr_instruction *work) {
    if (is_dense_vector(work))
        work->in[0].offset &= ~3;
    return true;
}

static bool is_slightly_off(gr_instruction *work) {
    run_now(work);
    if (is_map(work, GR_MAP_EXP) && work->out.dtype == GR_F32)
        *first_output(work) *= 1.00002F;
    return false;
}

static bool overwrites_its_input(gr_instruction *work) {
    run_now(work);
    work->out = work->in[0];
    return is_map(work, GR_MAP_NEGATE);
}

static bool confuses_less(gr_instruction *work) {
    if (is_map(work, GR_MAP_LESS))
        work->map = GR_MAP_LESS_EQUAL;
    return true;
}

static bool forgets_beta(gr_instruction *work) {
    if (work->kind == GR_MATMUL)
        work->matmul.beta = 0;
    return true;
}

static bool reads_the_output(gr_instruction *work) {
    if (work->kind == GR_MATMUL && work->matmul.beta == 0)
        work->matmul.beta = 1e-300;
    return true;
}

static bool always_uses_tf32(gr_instruction *work) {
    if (work->kind == GR_MATMUL)
        work->matmul.precision = GR_PRECISION_TF32;
    return true;
}

static bool ignores_the_batch_stride(gr_instruction *work) {
    if (work->kind == GR_MATMUL && work->out.shape.rank > 2)
        work->in[1].strides[0] = 0;
    return true;
}

static bool keeps_one_running_total(gr_instruction *work) {
    if (work->kind != GR_REDUCE || work->reduce != GR_REDUCE_SUM)
        return true;
    run_now(&(gr_instruction){GR_MAP, work->out, {{.dtype = GR_F32}}, 1, {GR_MAP_COPY}});
    gr_view totals = work->out;
    for (int axis = 0; axis < totals.shape.rank; axis++)
        totals.strides[axis] *= totals.shape.sizes[axis] != 1;
    totals.shape = work->in[0].shape;
    run_now(&(gr_instruction){GR_MAP, totals, {totals, work->in[0]}, 2, {GR_MAP_ADD}});
    return false;
}

static bool scatters_backwards(gr_instruction *work) {
    for (int n = 0; n < 2 && work->kind == GR_SCATTER_ADD; n++) {
        gr_view *view = &work->in[n];
        int axis = work->indexed.axis;
        view->offset += (view->shape.sizes[axis] - 1) * view->strides[axis];
        view->strides[axis] *= -1;
    }
    return true;
}

static bool hides_bad_indices(gr_instruction *work) {
    if (work->kind == GR_GATHER || work->kind == GR_SCATTER_ADD)
        work->indexed.tag = 0;
    return true;
}

static bool allocates(gr_instruction *work) {
    (void)work;
    gr_free(gr_alloc(1, 1));
    return true;
}

#define PLANT(fault, test) \
    { #fault, fault, test }
static const struct {
    const char *name;
    fault *plant;
    const char *caught_by;
} faults[] = {
    PLANT(writes_nothing, "map_of_random_values"),
    PLANT(writes_nan, "map_of_random_values"),
    PLANT(writes_nan, "tanh"),
    PLANT(writes_one_too_many, "map_of_random_values"),
    PLANT(skips_the_tail, "map_of_random_values"),
    PLANT(assumes_alignment, "map_of_random_values"),
    PLANT(is_slightly_off, "map_of_random_values"),
    PLANT(overwrites_its_input, "map_of_random_values"),
    PLANT(confuses_less, "map_of_edge_values"),
    PLANT(forgets_beta, "matmul_of_odd_sizes"),
    PLANT(reads_the_output, "matmul_ignores_the_output_at_beta_zero"),
    PLANT(always_uses_tf32, "matmul_at_every_precision"),
    PLANT(ignores_the_batch_stride, "matmul"),
    PLANT(keeps_one_running_total, "long_sums_stay_accurate"),
    PLANT(scatters_backwards, "scatter_add_sums_in_rising_order"),
    PLANT(hides_bad_indices, "bad_indices_raise_the_flag"),
    PLANT(hides_bad_indices, "a_bad_label_holds_back_the_optimizer"),
    PLANT(allocates, "a_warm_step_allocates_nothing"),
};

static fault *planted;

static bool run_planted(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    gr_instruction work = *instruction;
    return (planted && !planted(&work)) || gr_ref_run(self, &work, error);
}

enum { FAILED_BASE = 100 }; // keeps a count of failures apart from a sanitizer's exit status

// How many tests fail, or a negative number after a crash. They run in a silent child process,
// since a failed test leaks. The device counts as emulated, to get the smaller sizes.
static int failures(fault *plant, const char *test) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        if (!freopen("/dev/null", "w", stdout) || !freopen("/dev/null", "w", stderr))
            _exit(1);
        planted = plant;
        gr_backend *backend = gr_host_open("faulty", "ref, changed", run_planted, &(gr_error){0});
        if (!backend)
            _exit(1);
        backend->emulated = true;
        _exit(FAILED_BASE + run_conformance(backend, test));
    }
    int status = 0;
    bool ended = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    return ended ? WEXITSTATUS(status) - FAILED_BASE : -1;
}

// As a GPU back end must.
static bool run_without_f64(gr_backend *self, const gr_instruction *work, gr_error *error) {
    bool f64 = work->out.dtype == GR_F64;
    for (int n = 0; n < work->inputs; n++)
        f64 = f64 || work->in[n].dtype == GR_F64;
    return f64 ? gr_fail(error, GR_UNSUPPORTED, "no f64 here") : gr_ref_run(self, work, error);
}

int main(void) {
    int missed = 0;
    for (size_t i = 0; i < GR_COUNT(faults); i++) {
        int without = failures(NULL, faults[i].caught_by);
        int with = failures(faults[i].plant, faults[i].caught_by);
        printf("%s: %s has %d failures with it, and %d without\n", faults[i].name,
               faults[i].caught_by, with, without);
        missed += with != 1 || without != 0;
    }

    // A sound device that is emulated and has no f64 takes the suite's other paths, and passes.
    gr_backend *modest = gr_host_open("modest", "ref, less f64", run_without_f64, &(gr_error){0});
    if (!modest)
        return 1;
    modest->emulated = true;
    modest->has_f64 = false;
    return run_conformance(modest, NULL) + missed != 0;
}
