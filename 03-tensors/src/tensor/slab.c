// A free list threaded through the spare records themselves.
#include "tensor/slab.h"

#include "base/alloc.h"

enum { RECORDS_PER_CHUNK = 256 };

typedef struct gr_slab_link {
    struct gr_slab_link *next;
} gr_slab_link;

static void push(gr_slab_link **list, void *record) {
    gr_slab_link *link = record;
    link->next = *list;
    *list = link;
}

static bool add_chunk(gr_slab *slab) {
    char *chunk = gr_alloc_aligned(RECORDS_PER_CHUNK, slab->record_size);
    if (!chunk)
        return false;
    push(&slab->chunks, chunk); // its first record links the chunks
    for (size_t i = RECORDS_PER_CHUNK - 1; i > 0; i--)
        push(&slab->spare, chunk + i * slab->record_size);
    return true;
}

void *gr_slab_take(gr_slab *slab) {
    if (!slab->spare && !add_chunk(slab))
        return NULL;
    gr_slab_link *record = slab->spare;
    slab->spare = record->next;
    return record;
}

void gr_slab_give(gr_slab *slab, void *record) {
    push(&slab->spare, record);
}

void gr_slab_destroy(gr_slab *slab) {
    while (slab->chunks) {
        gr_slab_link *chunk = slab->chunks;
        slab->chunks = chunk->next;
        gr_free(chunk);
    }
    slab->spare = NULL;
}
