// Filling a file's tables, and the checks that hold for every format.
#include "io/directory.h"

#include "base/alloc.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// ---- Reading

static bool fail_to_read(gr_file *file) {
    return gr_fail(file->error, GR_IO, "cannot read it: %s", strerror(errno));
}

bool gr_file_seek(gr_file *file, uint64_t position) {
    file->position = position;
    clearerr(file->stream);
    return fseeko(file->stream, (off_t)position, SEEK_SET) == 0 || fail_to_read(file);
}

bool gr_file_read(gr_file *file, void *target, size_t bytes) {
    size_t got = fread(target, 1, bytes, file->stream);
    file->position += got;
    if (got == bytes)
        return true;
    if (ferror(file->stream))
        return fail_to_read(file);
    return gr_fail(file->error, GR_FORMAT, "the file is cut short: there is no byte %" PRIu64,
                   file->position);
}

static uint64_t bytes_between(uint64_t from, uint64_t to) {
    return from < to ? to - from : 0;
}

bool gr_header_has_room(gr_file *file, uint64_t count, size_t size) {
    if (count > bytes_between(file->position, file->size) / size)
        return gr_fail(file->error, GR_FORMAT,
                       "the file is cut short or damaged: its header runs past its %" PRIu64
                       " bytes",
                       file->size);
    return count <= bytes_between(file->position, GR_MAX_HEADER_BYTES) / size ||
           gr_fail(file->error, GR_FORMAT, "the header is longer than the limit of 100 MB");
}

// ---- Memory. A tokenizer is 100,000 short strings that all end together, so they share blocks.

typedef struct gr_arena_block {
    struct gr_arena_block *previous;
    size_t used, capacity; // in words
    uint64_t words[];
} gr_arena_block;

enum { ARENA_BLOCK_WORDS = 4096 };

void *gr_file_memory(gr_file *file, size_t bytes) {
    size_t words = (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    gr_arena_block *block = file->arena;
    if (!block || words > block->capacity - block->used) {
        size_t capacity = words > ARENA_BLOCK_WORDS ? words : ARENA_BLOCK_WORDS;
        block = gr_alloc(1, sizeof *block + capacity * sizeof(uint64_t));
        if (!block)
            return gr_out_of_memory(file->context);
        block->previous = file->arena;
        block->capacity = capacity;
        file->arena = block;
    }
    block->used += words;
    return block->words + block->used - words;
}

char *gr_file_copy_text(gr_file *file, const char *text, size_t length) {
    char *copy = gr_file_memory(file, length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void gr_file_free_directory(gr_file *file) {
    gr_free(file->entries);
    gr_free(file->metadata);
    while (file->arena) {
        gr_arena_block *block = file->arena;
        file->arena = block->previous;
        gr_free(block);
    }
}

// ---- Rows

gr_entry *gr_file_add_entry(gr_file *file, const char *name) {
    gr_entry *rows =
        gr_grow(file->entries, &file->entry_capacity, file->entry_count + 1, sizeof *rows);
    if (!rows)
        return gr_out_of_memory(file->context);
    file->entries = rows;
    rows[file->entry_count] = (gr_entry){.name = name};
    return &rows[file->entry_count++];
}

gr_metadata *gr_file_add_metadata(gr_file *file, const char *key) {
    gr_metadata *rows =
        gr_grow(file->metadata, &file->metadata_capacity, file->metadata_count + 1, sizeof *rows);
    if (!rows)
        return gr_out_of_memory(file->context);
    file->metadata = rows;
    rows[file->metadata_count] = (gr_metadata){.key = key};
    return &rows[file->metadata_count++];
}

bool gr_entry_set_rank(gr_file *file, gr_entry *entry, uint64_t rank) {
    if (rank > GR_MAX_RANK)
        return gr_fail(file->error, GR_UNSUPPORTED, "it has more axes than the limit of %d",
                       GR_MAX_RANK);
    entry->shape.rank = (int)rank;
    return true;
}

bool gr_entry_measure(gr_file *file, gr_entry *entry) {
    const gr_shape *shape = &entry->shape;
    if (!gr_check_shape(file->context, shape)) {
        file->error->status = GR_FORMAT; // the fault is the file's, not the caller's
        return false;
    }
    if (!entry->encoding)
        return true;
    int64_t row = shape->rank > 0 ? shape->sizes[shape->rank - 1] : 1;
    if (row % entry->encoding->block_elements != 0)
        return gr_fail(file->error, GR_FORMAT,
                       "a row of %" PRId64 " does not fill blocks of %d, as %s must", row,
                       entry->encoding->block_elements, entry->type);
    entry->bytes = gr_stored_bytes(entry->encoding, gr_shape_count(shape));
    return true;
}

// ---- Names. Sorting finds the duplicates, and then any name, in O(n log n) whatever they are.

typedef struct gr_indexed_name {
    const char *name;
    size_t row;
} gr_indexed_name;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const gr_indexed_name *)a)->name, ((const gr_indexed_name *)b)->name);
}

// A row of either table starts with its name.
static bool index_names(gr_file *file, gr_name_index *index, const void *rows, size_t count,
                        size_t row_size, const char *what) {
    gr_indexed_name *names = gr_file_memory(file, count * sizeof *names);
    if (!names)
        return false;
    for (size_t i = 0; i < count; i++)
        names[i] = (gr_indexed_name){*(const char *const *)((const char *)rows + i * row_size), i};
    qsort(names, count, sizeof *names, compare_names);
    *index = (gr_name_index){names, count};
    for (size_t i = 1; i < count; i++)
        if (compare_names(&names[i - 1], &names[i]) == 0)
            return gr_fail(file->error, GR_FORMAT, "%s '%s' appears twice", what,
                           gr_printable_name(names[i].name).text);
    return true;
}

int64_t gr_name_index_find(const gr_name_index *index, const char *name) {
    gr_indexed_name wanted = {name, 0};
    const gr_indexed_name *found =
        bsearch(&wanted, index->names, index->count, sizeof wanted, compare_names);
    return found ? (int64_t)found->row : -1;
}

gr_printable gr_printable_name(const char *name) {
    gr_printable result = {""};
    size_t used = 0;
    while (*name && used + 4 + sizeof "..." <= sizeof result.text) {
        size_t length = gr_printable_length(name);
        size_t step = length ? length : 1;
        memcpy(result.text + used, length ? name : "?", step);
        used += step;
        name += step;
    }
    if (*name)
        memcpy(result.text + used, "...", sizeof "...");
    return result;
}

bool gr_blame_tensor(gr_error *error, const char *name) {
    return gr_error_prefix(error, "tensor '%s'", gr_printable_name(name).text);
}

// ---- Where the tensors lie

typedef struct extent {
    uint64_t offset, bytes;
    const char *name;
    const char *type; // NULL if its size is unknown
} extent;

// An empty tensor goes before one that starts at the same byte.
static int compare_extents(const void *left, const void *right) {
    const extent *a = left, *b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static uint64_t end_of(const extent *tensor) {
    return tensor ? tensor->offset + tensor->bytes : 0;
}

// GGUF does not state a size. So a tensor that is labelled with a smaller type than it was written
// in shows only by the bytes that it leaves over.
static bool check_gap(gr_file *file, const extent *last, uint64_t bytes, const char *before,
                      const char *after) {
    if (bytes <= file->most_padding || (last && !last->type))
        return true;
    if (!last || file->most_padding == 0)
        return gr_fail(file->error, GR_FORMAT, "the %s%" PRIu64 " bytes%s belong to no tensor",
                       before, bytes, after);
    return gr_fail(file->error, GR_FORMAT,
                   "the %s%" PRIu64 " bytes%s belong to no tensor; is '%s' really %s?", before,
                   bytes, after, gr_printable_name(last->name).text, last->type);
}

// `last` is the tensor before this one, or NULL.
static bool check_extent(gr_file *file, const extent *last, const extent *next,
                         uint64_t data_bytes) {
    if (next->offset > data_bytes || next->bytes > data_bytes - next->offset)
        return gr_fail(file->error, GR_FORMAT,
                       "the file is cut short: it needs %" PRIu64 " bytes from byte %" PRIu64
                       " of the data, which has %" PRIu64,
                       next->bytes, next->offset, data_bytes);
    if (last && next->offset < end_of(last))
        return gr_fail(file->error, GR_FORMAT, "it overlaps tensor '%s'",
                       gr_printable_name(last->name).text);
    return check_gap(file, last, next->offset - end_of(last), "", " before it");
}

static bool check_extents(gr_file *file, extent *extents) {
    for (size_t i = 0; i < file->entry_count; i++) {
        const gr_entry *entry = &file->entries[i];
        extents[i] = (extent){entry->offset, entry->bytes, entry->name,
                              entry->encoding ? entry->type : NULL};
    }
    qsort(extents, file->entry_count, sizeof *extents, compare_extents);

    uint64_t data_bytes = bytes_between(file->data_start, file->size);
    const extent *last = NULL;
    for (size_t i = 0; i < file->entry_count; last = &extents[i++])
        if (!check_extent(file, last, &extents[i], data_bytes))
            return gr_blame_tensor(file->error, extents[i].name);
    return check_gap(file, last, data_bytes - end_of(last), "last ", "");
}

bool gr_file_check_directory(gr_file *file) {
    if (!index_names(file, &file->entry_index, file->entries, file->entry_count, sizeof(gr_entry),
                     "tensor") ||
        !index_names(file, &file->metadata_index, file->metadata, file->metadata_count,
                     sizeof(gr_metadata), "key"))
        return false;
    extent *extents = gr_alloc(file->entry_count, sizeof *extents);
    bool sound = extents ? check_extents(file, extents) : gr_out_of_memory(file->context) != NULL;
    gr_free(extents);
    return sound;
}
