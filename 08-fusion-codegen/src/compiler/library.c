// A hash table of kernels.
#include "compiler/library.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void free_kernel(gr_kernel *kernel) {
    if (kernel) {
        gr_free(kernel->form);
        gr_free(kernel->ops);
    }
    gr_free(kernel);
}

static gr_kernel *add_kernel(gr_library *library, const gr_form *form, uint64_t hash,
                             const char *ops, const int64_t *constants, uint64_t variables) {
    gr_kernel *kernel = gr_alloc(1, sizeof *kernel);
    if (kernel) {
        kernel->form = gr_alloc(1, sizeof *form);
        kernel->ops = gr_copy_string(ops);
    }
    if (!kernel || !kernel->form || !kernel->ops) {
        free_kernel(kernel);
        return NULL;
    }
    memcpy(kernel->form, form, gr_form_bytes(form));
    for (int i = 0; i < form->constant_count; i++)
        kernel->constants[i] = variables >> i & 1 ? 0 : constants[i];
    kernel->variables = variables;
    kernel->word_count = form->word_count + __builtin_popcountll(variables);
    kernel->hash = hash;
    snprintf(kernel->name, sizeof kernel->name, "%s_%016" PRIx64,
             form->is_epilogue ? "epilogue"
             : form->phases    ? "rows"
                               : "elements",
             gr_hash(hash ^ variables, kernel->constants, sizeof kernel->constants));

    gr_kernel **bucket = &library->buckets[hash % GR_LIBRARY_BUCKETS],
              **last = &library->new_kernels;
    kernel->next_in_bucket = *bucket;
    while (*last)
        last = &(*last)->next_new;
    return *last = *bucket = kernel;
}

bool gr_find_kernel(gr_library *library, const gr_form *form, const char *ops, gr_fused_job *job) {
    size_t bytes = gr_form_bytes(form);
    uint64_t hash = gr_hash(0, form, bytes), variables = 0;
    // The newest kernel of a form has the most variables, and so serves whatever an older one did.
    gr_kernel *kernel = library->buckets[hash % GR_LIBRARY_BUCKETS];
    while (kernel && (kernel->hash != hash || memcmp(kernel->form, form, bytes) != 0))
        kernel = kernel->next_in_bucket;
    for (int i = 0; kernel && i < form->constant_count; i++)
        variables |= kernel->variables | (uint64_t)(kernel->constants[i] != job->constants[i]) << i;
    if (!kernel || variables != kernel->variables)
        kernel = add_kernel(library, form, hash, ops, job->constants, variables);

    for (int i = 0, word = form->word_count; i < form->constant_count; i++)
        if (variables >> i & 1)
            job->words[word++] = job->constants[i];
    job->kernel = kernel;
    return kernel != NULL;
}

void gr_free_library(gr_library *library) {
    for (int i = 0; i < GR_LIBRARY_BUCKETS; i++) {
        while (library->buckets[i]) {
            gr_kernel *kernel = library->buckets[i];
            library->buckets[i] = kernel->next_in_bucket;
            free_kernel(kernel);
        }
    }
    library->new_kernels = NULL;
}
