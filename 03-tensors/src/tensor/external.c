// Counting the holders of shared memory, and keeping writes to it honest.
#include "tensor/external.h"

#include "base/alloc.h"

#include <stdatomic.h>

struct gr_external_storage {
    atomic_int_fast64_t holders;
    void (*release)(void *owner);
    void *owner;
};

// What makes one storage a holder of external storage.
typedef struct gr_external_link {
    gr_owned owned; // on the context's list of links
    gr_storage *storage;
    gr_external_storage *external;
    uintptr_t start, end;
} gr_external_link;

gr_external_storage *gr_create_external(void (*release)(void *owner), void *owner) {
    gr_external_storage *external = gr_alloc(1, sizeof *external);
    if (!external) {
        release(owner);
        return NULL;
    }
    atomic_init(&external->holders, 1);
    external->release = release;
    external->owner = owner;
    return external;
}

gr_external_storage *gr_hold_external(gr_external_storage *external) {
    atomic_fetch_add(&external->holders, 1);
    return external;
}

void gr_release_external(gr_external_storage *external) {
    if (external && atomic_fetch_sub(&external->holders, 1) == 1) {
        external->release(external->owner);
        gr_free(external);
    }
}

static void destroy_link(gr_owned *owned) {
    gr_release_external(((gr_external_link *)owned)->external);
    gr_free(owned);
}

static bool attach_link(gr_storage *storage, gr_external_storage *external, const void *memory) {
    gr_external_link *link = external ? gr_alloc(1, sizeof *link) : NULL;
    if (!link) {
        gr_out_of_memory(storage->context);
        return false;
    }
    uintptr_t start = (uintptr_t)memory;
    *link = (gr_external_link){.storage = storage,
                               .external = gr_hold_external(external),
                               .start = start,
                               .end = start + storage->bytes};
    gr_own(&storage->context->external_links, &link->owned, destroy_link);
    storage->external_link = &link->owned;
    return true;
}

static const gr_external_link *link_of(const gr_storage *storage) {
    return storage ? (const gr_external_link *)storage->external_link : NULL;
}

bool gr_import_storage(gr_storage *storage, void *memory, gr_external_storage *external) {
    gr_backend *backend = storage->context->backend;
    storage->buffer = backend->ops->wrap(backend, memory, storage->bytes, &storage->context->error);
    return storage->buffer && attach_link(storage, external, memory);
}

gr_external_storage *gr_export_storage(gr_storage *storage) {
    if (storage->external_link)
        return gr_hold_external(link_of(storage)->external);
    if (storage->constant_memory)
        return gr_hold_external(storage->constant_memory);

    // The pool ends with the context, so the memory leaves it: the storage becomes only one of
    // its holders. That step comes last, since it cannot fail and cannot be undone.
    gr_backend *backend = storage->context->backend;
    if (backend->ops->synchronize && !backend->ops->synchronize(backend, &storage->context->error))
        return NULL;
    void *memory = backend->ops->address(backend, storage->buffer);
    if (!memory)
        return gr_out_of_memory(storage->context);
    gr_external_storage *external = gr_create_external(gr_free, NULL);
    if (!attach_link(storage, external, memory)) {
        gr_release_external(external);
        return NULL;
    }
    backend->ops->surrender(backend, storage->buffer);
    external->owner = memory;
    return external;
}

bool gr_storages_overlap(const gr_storage *a, const gr_storage *b) {
    const gr_external_link *first = link_of(a), *second = link_of(b);
    return a != b && first && second && first->start < second->end && second->start < first->end;
}

bool gr_begin_write(gr_tensor *tensor) {
    gr_storage *storage = tensor->storage;
    if (storage->read_only)
        return gr_fail(&tensor->context->error, GR_INVALID,
                       "cannot write to a read-only tensor (%s); write to a copy",
                       storage->read_only);
    storage->version++;
    for (int i = 0; i < GR_HALF_TYPES; i++)
        storage->casts[i].is_current = false;
    for (gr_owned *item = storage->external_link ? tensor->context->external_links : NULL; item;
         item = item->next) {
        gr_storage *other = ((gr_external_link *)item)->storage;
        if (gr_storages_overlap(storage, other))
            other->version++;
    }
    return true;
}
