// Transactions: instructions that run all together or not at all. They are only listed at first,
// so a failure on the way to the last of them leaves every tensor as it was.
#include "base/alloc.h"
#include "tensor/compute.h"

void gr_begin_transaction(gr_context *context) {
    context->transaction.is_open = true;
    context->transaction.count = context->transaction.compound_count = 0;
}

static bool keep_compound(gr_transaction *open, const gr_compound *compound) {
    gr_compound *kept =
        gr_grow(open->compounds, &open->compound_capacity, open->compound_count + 1, sizeof *kept);
    if (!kept)
        return false;
    open->compounds = kept;
    kept[open->compound_count++] = *compound;
    return true;
}

// The copies move while their array grows, so the instructions learn their addresses last.
static void point_to_compounds(gr_transaction *open) {
    for (size_t i = 0, found = 0; found < open->compound_count; i++)
        if (open->list[i].kind == GR_COMPOUND)
            open->list[i].compound = &open->compounds[found++];
}

bool gr_add_to_transaction(gr_context *context, const gr_instruction *instruction) {
    gr_transaction *open = &context->transaction;
    gr_instruction *list = gr_grow(open->list, &open->capacity, open->count + 1, sizeof *list);
    if (!list)
        return gr_no_memory(&context->error);
    open->list = list;
    list[open->count++] = *instruction;
    return instruction->kind != GR_COMPOUND || keep_compound(open, instruction->compound) ||
           gr_no_memory(&context->error);
}

static bool run_each(gr_context *context) {
    gr_backend *backend = context->backend;
    for (size_t i = 0; i < context->transaction.count; i++)
        if (!backend->ops->run(backend, &context->transaction.list[i], &context->error))
            return false;
    return true;
}

// A map needs no memory of its own, but a GPU may still have to load its kernel.
static bool load_kernels(gr_context *context) {
    gr_backend *backend = context->backend;
    if (!backend->ops->rehearse)
        return true;
    backend->ops->rehearse(backend, true);
    bool loaded = run_each(context);
    backend->ops->rehearse(backend, false);
    return loaded;
}

bool gr_commit_transaction(gr_context *context) {
    gr_transaction *open = &context->transaction;
    open->is_open = false;
    if (!gr_ok(context))
        return false;
    point_to_compounds(open);
    gr_backend *backend = context->backend;
    if (backend->ops->run_together)
        return backend->ops->run_together(backend, open->list, open->count, &context->error);
    return load_kernels(context) && run_each(context);
}
