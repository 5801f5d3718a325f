// External storage: host memory that a context shares with other code. It knows nothing of any
// context, so it can outlive one, and its last holder, on whatever thread, gives the memory back.
#pragma once

#include "tensor/core.h"

typedef struct gr_external_storage gr_external_storage;

// It starts with one holder. When the last lets go, `release(owner)` is called; if memory is short,
// that happens at once and the result is NULL.
gr_external_storage *gr_create_external(void (*release)(void *owner), void *owner);
gr_external_storage *gr_hold_external(gr_external_storage *external);
void gr_release_external(gr_external_storage *external);

// Gives a storage that has no buffer its bytes at `memory`, and makes it a holder of `external`.
bool gr_import_storage(gr_storage *storage, void *memory, gr_external_storage *external);

// Makes the storage's memory external, if it is not yet, and makes the caller one more holder.
gr_external_storage *gr_export_storage(gr_storage *storage);

// Do two different storages have bytes in common? Only shared ones can.
bool gr_storages_overlap(const gr_storage *a, const gr_storage *b);

// Every write starts here. It is refused if the tensor is read-only, and otherwise counted on its
// storage and on every other that overlaps it.
bool gr_begin_write(gr_tensor *tensor);
