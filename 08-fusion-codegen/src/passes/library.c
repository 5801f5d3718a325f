// A hash table of kernels.
#include "passes/library.h"

#include "base/alloc.h"
#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void free_kernel(gr_kernel *kernel) {
    if (kernel) {
        gr_free(kernel->ir);
        gr_free(kernel->ops);
        gr_free(kernel->code);
    }
    gr_free(kernel);
}

static gr_kernel *add_kernel(gr_library *library, const gr_kernel_ir *ir, uint64_t hash,
                             const char *ops, const int64_t *constants, uint64_t variables) {
    gr_kernel *kernel = gr_alloc(1, sizeof *kernel);
    if (kernel) {
        kernel->ir = gr_alloc(1, sizeof *ir);
        kernel->ops = gr_copy_string(ops);
    }
    if (!kernel || !kernel->ir || !kernel->ops) {
        free_kernel(kernel);
        return NULL;
    }
    memcpy(kernel->ir, ir, gr_ir_bytes(ir));
    for (int i = 0; i < ir->constant_count; i++)
        kernel->constants[i] = variables >> i & 1 ? 0 : constants[i];
    kernel->variables = variables;
    kernel->word_count = ir->word_count + __builtin_popcountll(variables);
    kernel->hash = hash;
    snprintf(kernel->name, sizeof kernel->name, "%s_%016" PRIx64,
             ir->is_epilogue    ? "epilogue"
             : ir->phases       ? "rows"
             : ir->sums_columns ? "columns"
                                : "elements",
             gr_hash(gr_hash_step(hash, variables), kernel->constants, sizeof kernel->constants));

    gr_kernel **bucket = &library->buckets[hash % GR_LIBRARY_BUCKETS],
              **last = &library->new_kernels;
    kernel->next_in_bucket = *bucket;
    while (*last)
        last = &(*last)->next_new;
    return *last = *bucket = kernel;
}

bool gr_find_kernel(gr_library *library, const gr_kernel_ir *ir, const char *ops,
                    gr_launch_arguments *arguments) {
    size_t bytes = gr_ir_bytes(ir);
    uint64_t hash = gr_hash(0, ir, bytes), variables = 0;
    // The newest kernel of an IR has the most variables, and so serves whatever an older one did.
    gr_kernel *kernel = library->buckets[hash % GR_LIBRARY_BUCKETS];
    while (kernel && (kernel->hash != hash || memcmp(kernel->ir, ir, bytes) != 0))
        kernel = kernel->next_in_bucket;
    for (int i = 0; kernel && i < ir->constant_count; i++)
        variables |= kernel->variables | (uint64_t)(kernel->constants[i] != arguments->constants[i])
                                             << i;
    if (!kernel || variables != kernel->variables)
        kernel = add_kernel(library, ir, hash, ops, arguments->constants, variables);

    for (int i = 0, word = ir->word_count; i < ir->constant_count; i++)
        if (variables >> i & 1)
            arguments->words[word++] = arguments->constants[i];
    arguments->kernel = kernel;
    return kernel != NULL;
}

int gr_count_kernels(const gr_library *library, bool only_idle) {
    int count = 0;
    for (int i = 0; i < GR_LIBRARY_BUCKETS; i++)
        for (const gr_kernel *kernel = library->buckets[i]; kernel; kernel = kernel->next_in_bucket)
            count += !only_idle || kernel->users == 0;
    return count;
}

gr_kernel *gr_take_kernels(gr_library *library, gr_which_kernels which) {
    gr_kernel *list = library->new_kernels;
    library->new_kernels = NULL;
    if (which == GR_IDLE_KERNELS) {
        list = NULL;
        for (int i = 0; i < GR_LIBRARY_BUCKETS; i++)
            for (gr_kernel *kernel = library->buckets[i]; kernel; kernel = kernel->next_in_bucket)
                if (kernel->users == 0)
                    kernel->next_new = list, list = kernel;
    }
    for (const gr_kernel *kernel = list; kernel; kernel = kernel->next_new) {
        gr_kernel **link = &library->buckets[kernel->hash % GR_LIBRARY_BUCKETS];
        while (*link != kernel)
            link = &(*link)->next_in_bucket;
        *link = kernel->next_in_bucket;
    }
    return list;
}

void gr_free_kernels(gr_kernel *list) {
    while (list) {
        gr_kernel *kernel = list;
        list = kernel->next_new;
        free_kernel(kernel);
    }
}
