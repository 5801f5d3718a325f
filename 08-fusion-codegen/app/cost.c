// `gradus cost`: what a training step of GPT-2 asks of a card, kernel by kernel.
#include "app/session.h"
#include "base/alloc.h"
#include "cost/gpt_step.h"
#include "gpu/attention_arguments.h"

#include <gradus/fusion.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_BATCH = 8, OPS_WIDTH = 60 };

static double all_bytes(const gr_kernel_cost *kernel) {
    return (double)kernel->launches * kernel->bytes;
}

static int most_bytes_first(const void *left, const void *right) {
    const gr_kernel_cost *a = left, *b = right;
    int order = (all_bytes(a) < all_bytes(b)) - (all_bytes(a) > all_bytes(b));
    order = order ? order : strcmp(a->kernel, b->kernel);
    return order ? order : strcmp(a->ops, b->ops);
}

static void print_table(session *s, const gr_cost *cost) {
    gr_kernel_cost *sorted = take_memory(s, (int64_t)cost->kernel_count, sizeof *sorted);
    if (!sorted)
        return;
    memcpy(sorted, cost->kernels, cost->kernel_count * sizeof *sorted);
    qsort(sorted, cost->kernel_count, sizeof *sorted, most_bytes_first);
    printf("bytes launches    MB each  GFLOP each  %-32s ops\n", "kernel");
    for (const gr_kernel_cost *k = sorted; k < sorted + cost->kernel_count; k++)
        printf("%4.1f%% %8" PRId64 " %10.3f %11.3f  %-32s %.*s%s\n",
               100 * all_bytes(k) / cost->bytes, k->launches, k->bytes / 1e6, k->operations / 1e9,
               k->kernel, OPS_WIDTH, k->ops, strlen(k->ops) > OPS_WIDTH ? "..." : "");
    printf("\nCounted for the %s, and not run: %" PRId64 " launches, %.2f GB moved, %.1f GFLOP\n"
           "Memory: %.2f GiB held, of which at most %.2f GiB in use\n",
           cost->card, cost->launches, cost->bytes / 1e9, cost->operations / 1e9,
           (double)cost->peak_bytes / 0x1p30, (double)cost->peak_used_bytes / 0x1p30);
    gr_free(sorted);
}

// With all its digits, if an integer holds it.
static json_t *json_of_count(double count) {
    return count < 0x1p63 ? json_integer((json_int_t)count) : json_real(count);
}

static json_t *json_of_cost(const gr_cost *cost) {
    json_t *kernels = json_array();
    for (const gr_kernel_cost *k = cost->kernels; k < cost->kernels + cost->kernel_count; k++) {
        json_t *row = json_pack("{ss ss sI so so}", "kernel", k->kernel, "ops", k->ops, "launches",
                                (json_int_t)k->launches, "operations", json_of_count(k->operations),
                                "bytes", json_of_count(k->bytes));
        if (json_array_append_new(kernels, row) != 0) {
            json_decref(kernels);
            return NULL;
        }
    }
    return json_pack("{ss sI so so sI sI so}", "card", cost->card, "launches",
                     (json_int_t)cost->launches, "operations", json_of_count(cost->operations),
                     "bytes", json_of_count(cost->bytes), "peak_bytes",
                     (json_int_t)cost->peak_bytes, "peak_used_bytes",
                     (json_int_t)cost->peak_used_bytes, "kernels", kernels);
}

void report_cost(session *s) {
    const options *chosen = &s->chosen;
    gr_gpt_sizes sizes = gr_gpt2_presets[given_or(chosen->preset, 0)];
    int64_t length = given_or(chosen->context, sizes.context);
    if (length > GR_LONGEST_ATTENTION) {
        gr_fail(s->error, GR_INVALID,
                "--context can be at most %d, as far as attention's kernels go",
                GR_LONGEST_ATTENTION);
        return;
    }
    if (length > sizes.context)
        sizes.context = length;
    gr_set_fusion(s->context, !chosen->no_fuse);
    gr_set_precision(s->context, (gr_precision)given_or(chosen->precision, GR_PRECISION_F32));
    gr_gpt_trainer trainer =
        gr_start_gpt_trainer(s->context, sizes, given_or(chosen->batch, USUAL_BATCH), length);
    const gr_cost *cost = gr_count_gpt_step(&trainer);
    if (cost && chosen->json)
        print_json(s, json_of_cost(cost));
    else if (cost)
        print_table(s, cost);
}
