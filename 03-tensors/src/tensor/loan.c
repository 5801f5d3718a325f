// Counting the holders of shared memory, and keeping writes to it honest.
#include "tensor/loan.h"

#include "base/alloc.h"

#include <stdatomic.h>

struct gr_loan {
    atomic_int_fast64_t holders;
    void (*release)(void *owner);
    void *owner;
};

// One storage's hold on a loan.
typedef struct gr_share {
    gr_owned owned; // on the context's list of shares
    gr_storage *storage;
    gr_loan *loan;
    uintptr_t start, end;
} gr_share;

gr_loan *gr_loan_create(void (*release)(void *owner), void *owner) {
    gr_loan *loan = gr_alloc(1, sizeof *loan);
    if (!loan) {
        release(owner);
        return NULL;
    }
    atomic_init(&loan->holders, 1);
    loan->release = release;
    loan->owner = owner;
    return loan;
}

static gr_loan *hold(gr_loan *loan) {
    atomic_fetch_add(&loan->holders, 1);
    return loan;
}

void gr_loan_release(gr_loan *loan) {
    if (loan && atomic_fetch_sub(&loan->holders, 1) == 1) {
        loan->release(loan->owner);
        gr_free(loan);
    }
}

static void destroy_share(gr_owned *owned) {
    gr_loan_release(((gr_share *)owned)->loan);
    gr_free(owned);
}

static bool attach_share(gr_storage *storage, gr_loan *loan, const void *memory) {
    gr_share *share = loan ? gr_alloc(1, sizeof *share) : NULL;
    if (!share) {
        gr_out_of_memory(storage->context);
        return false;
    }
    uintptr_t start = (uintptr_t)memory;
    *share = (gr_share){
        .storage = storage, .loan = hold(loan), .start = start, .end = start + storage->bytes};
    gr_own(&storage->context->shares, &share->owned, destroy_share);
    storage->share = &share->owned;
    return true;
}

static const gr_share *share_of(const gr_storage *storage) {
    return storage ? (const gr_share *)storage->share : NULL;
}

bool gr_borrow(gr_storage *storage, void *memory, gr_loan *loan) {
    gr_backend *backend = storage->context->backend;
    storage->buffer = backend->ops->wrap(backend, memory, storage->bytes, &storage->context->error);
    return storage->buffer && attach_share(storage, loan, memory);
}

gr_loan *gr_lend(gr_storage *storage) {
    if (storage->share)
        return hold(share_of(storage)->loan);

    // The pool ends with the context, so the memory leaves it: from now on the storage is only one
    // of the borrowers. That step comes last, since it cannot fail and cannot be undone.
    gr_backend *backend = storage->context->backend;
    if (backend->ops->synchronize && !backend->ops->synchronize(backend, &storage->context->error))
        return NULL;
    void *memory = backend->ops->address(backend, storage->buffer);
    if (!memory)
        return gr_out_of_memory(storage->context);
    gr_loan *loan = gr_loan_create(gr_free, NULL);
    if (!attach_share(storage, loan, memory)) {
        gr_loan_release(loan);
        return NULL;
    }
    backend->ops->surrender(backend, storage->buffer);
    loan->owner = memory;
    return loan;
}

bool gr_storages_overlap(const gr_storage *a, const gr_storage *b) {
    const gr_share *first = share_of(a), *second = share_of(b);
    return a != b && first && second && first->start < second->end && second->start < first->end;
}

bool gr_begin_write(gr_tensor *tensor) {
    gr_storage *storage = tensor->storage;
    if (storage->read_only)
        return gr_fail(&tensor->context->error, GR_INVALID,
                       "cannot write to a read-only tensor (%s); write to a copy",
                       storage->read_only);
    storage->version++;
    for (gr_owned *item = storage->share ? tensor->context->shares : NULL; item;
         item = item->next) {
        gr_storage *other = ((gr_share *)item)->storage;
        if (gr_storages_overlap(storage, other))
            other->version++;
    }
    return true;
}
