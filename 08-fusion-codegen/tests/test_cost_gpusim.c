// A small GPT's step in bf16, counted, and then run on gpusim, which sees what each kernel touches.
// The argument is the card that gpusim has been told to be.
#include "backend/cuda_backend.h"
#include "base/testing.h"
#include "cost/gpt_step.h"
#include "tensor/core.h"

#include <gradus/fusion.h>

#include <gpusim.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// Every side is a whole number of tiles, but for the vocabulary, which is odd as GPT-2's is.
// A row of it wastes some sectors at its ends, so a much shorter one would not fill 90% of them.
enum { BATCH = 2, LENGTH = 128, WIDTH = 256, HEADS = 4, VOCABULARY = 2045 };
static const gr_gpt_sizes sizes = {VOCABULARY, LENGTH, WIDTH, HEADS, 1};

static const gr_cost *cost;
static __typeof__(gpusimGetCounters) *get_counters;
static size_t peak_on_gpusim;

// All the launches of one kernel, both ways.
typedef struct kernel {
    gr_kernel_cost counted;
    gpusim_counters seen;
} kernel;

static kernel kernels[128];
static size_t kernel_count;

static gr_gpt_trainer start(gr_context *context) {
    gr_set_fusion(context, false); // which would only compile kernels for the first weights
    gr_gpt_trainer trainer = gr_start_gpt_trainer(context, sizes, BATCH, LENGTH);
    // The report takes each token for a new one, since it cannot know.
    int32_t tokens[BATCH * LENGTH];
    for (int i = 0; i < BATCH * LENGTH; i++)
        tokens[i] = i * 7 % VOCABULARY;
    gr_write(trainer.tokens, tokens, sizeof tokens);
    gr_write(trainer.targets, tokens, sizeof tokens);
    gr_set_fusion(context, true);
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_take_gpt_step(&trainer);
    gr_synchronize(context);
    return trainer;
}

static bool run_on_gpusim(void) {
    gr_context *context = gr_open("fused:gpusim:0");
    gr_gpt_trainer trainer = start(context);
    if (gr_ok(context)) {
        const gr_cuda_device *device = gr_cuda_device_of(context->backend->inner);
        get_counters = (__typeof__(get_counters))gr_cuda_symbol(device->api, "gpusimGetCounters");
        gr_cuda_symbol(device->api, "gpusimResetCounters")();
        gr_take_gpt_step(&trainer);
        peak_on_gpusim = device->gpu.pool.peak_used_bytes;
    }
    bool ran = gr_synchronize(context) == GR_OK;
    fputs(gr_error_message(context), stderr);
    gr_close(context);
    return ran;
}

static bool gather_kernels(void) {
    for (const gr_kernel_cost *row = cost->kernels; row < cost->kernels + cost->kernel_count;
         row++) {
        kernel *k = kernels;
        while (k < kernels + kernel_count && strcmp(k->counted.kernel, row->kernel) != 0)
            k++;
        if (k == kernels + GR_COUNT(kernels))
            return false;
        kernel_count += k == kernels + kernel_count;
        k->counted.kernel = row->kernel;
        k->counted.ops = row->ops;
        k->counted.launches += row->launches;
        k->counted.operations += (double)row->launches * row->operations;
        k->counted.bytes += (double)row->launches * row->bytes;
        get_counters(row->kernel, &k->seen, sizeof k->seen);
    }
    return kernel_count > 0;
}

static double distinct_bytes(const gpusim_counters *seen) {
    return (double)(seen->distinct_load_bytes + seen->distinct_store_bytes);
}

static double used_share(const gpusim_counters *seen) {
    return (double)(seen->load_bytes + seen->store_bytes) /
           (32 * (double)(seen->load_sectors + seen->store_sectors));
}

// Names each kernel that is out of its bounds, and then fails.
static void hold_each(bool (*holds)(const kernel *k)) {
    int failures = 0;
    for (const kernel *k = kernels; k < kernels + kernel_count; k++) {
        if (holds(k))
            continue;
        const gpusim_counters *seen = &k->seen;
        print_error(
            "%s (%.40s): counted %d launches, %.0f bytes and %.0f operations; gpusim saw %d, "
            "%.0f and %.0f, and %.0f%% of the sectors used\n",
            k->counted.kernel, k->counted.ops, (int)k->counted.launches, k->counted.bytes,
            k->counted.operations, (int)seen->launches, distinct_bytes(seen),
            (double)seen->matrix_operations, 100 * used_share(seen));
        failures++;
    }
    assert_int_equal(failures, 0);
}

static bool has_its_launches(const kernel *k) {
    return (uint64_t)k->counted.launches == k->seen.launches;
}

TEST(the_launches_and_the_memory_are_the_same) {
    gpusim_counters all;
    get_counters(NULL, &all, sizeof all);
    assert_int_equal(cost->launches, all.launches);
    hold_each(has_its_launches);
    assert_int_equal(cost->peak_used_bytes, peak_on_gpusim);
}

// gpusim counts whole words. That can add a half at each end of a row of the vocabulary, and one to
// each token's lone logit. The report, for its part, counts a scalar again for each array of a
// launch.
static bool has_its_bytes(const kernel *k) {
    double margin = k->counted.bytes * 2 / VOCABULARY + 2 * BATCH * LENGTH;
    return fabs(distinct_bytes(&k->seen) - k->counted.bytes) <= margin;
}

TEST(each_kernel_touches_the_bytes_that_were_counted) {
    hold_each(has_its_bytes);
}

// gpusim counts the tensor cores' operations alone. They also multiply the vocabulary's padding to
// 2,048, and a step of 64 more where it is split into three equal parts; and in attention the
// hidden half of the one tile on the diagonal. They leave out an epilogue: at most 32 operations
// for a result that has 2 · WIDTH from its product.
static bool has_its_operations(const kernel *k) {
    double ratio = (double)k->seen.matrix_operations / k->counted.operations;
    bool attends = strstr(k->counted.ops, "attention");
    return !k->seen.matrix_operations ||
           (ratio >= 1 / (1 + 16.0 / WIDTH) && ratio <= (attends ? 2 : (2048.0 + 64) / VOCABULARY));
}

TEST(the_tensor_cores_do_the_operations_that_were_counted) {
    hold_each(has_its_operations);
    gpusim_counters all;
    get_counters(NULL, &all, sizeof all);
    assert_true((double)all.matrix_operations >=
                6.0 * BATCH * LENGTH * WIDTH * (12 * WIDTH + VOCABULARY));
}

// The optimizer has a kernel of lone scalars, such as the rate, and each of those takes a sector.
static bool fills_its_sectors(const kernel *k) {
    bool of_scalars = k->counted.bytes < 1024;
    return (of_scalars || used_share(&k->seen) >= 0.9) && !strstr(k->counted.kernel, "pack");
}

TEST(each_kernel_uses_its_sectors_and_none_packs) {
    hold_each(fills_its_sectors);
}

int main(int argc, char **argv) {
    gr_context *counter = gr_open_counter(argc > 1 ? argv[1] : NULL);
    gr_gpt_trainer trainer = start(counter);
    gr_take_cost(counter);
    gr_take_gpt_step(&trainer);
    cost = gr_take_cost(counter);
    fputs(gr_error_message(counter), stderr);
    int status = cost && run_on_gpusim() && gather_kernels() ? RUN_TESTS() : 1;
    gr_close(counter);
    return status;
}
