// What an open file is made of: a table of tensors and a table of metadata.
//
// A format only fills the tables from its header. Checking them against the file, finding a name
// and loading a tensor are written once. Failures go to the file's context.
#pragma once

#include "io/encoding.h"
#include "tensor/external.h"

#include <gradus/file.h>

enum { GR_MAX_HEADER_BYTES = 100000000 }; // safetensors' own limit, which GGUF is held to as well

typedef struct gr_entry {
    const char *name;
    const char *type;            // the encoding's name, or what the file calls an unknown one
    const gr_encoding *encoding; // NULL if it is unknown
    gr_shape shape;
    uint64_t offset, bytes; // counted from the start of the data
    bool column_major;
} gr_entry;

typedef struct gr_string {
    const char *text;
    size_t length;
} gr_string;

typedef enum gr_item_kind { GR_ITEM_NUMBER, GR_ITEM_STRING, GR_ITEM_ARRAY } gr_item_kind;

struct gr_metadata {
    const char *key; // NULL inside an array
    gr_item_kind kind;
    bool is_array;
    const gr_encoding *encoding; // of numbers
    int64_t count;
    void *items; // little-endian numbers, gr_string or gr_metadata
};

// The rows of a table in the order of their names.
typedef struct gr_name_index {
    struct gr_indexed_name *names;
    size_t count;
} gr_name_index;

typedef struct gr_format {
    const char *name;
    bool (*recognizes)(const uint8_t *start); // given the first 16 bytes, padded with zeros
    bool (*read_header)(gr_file *file);       // from the first byte; sets `data_start`
} gr_format;

extern const gr_format gr_safetensors_format, gr_npy_format, gr_gguf_format;

struct gr_file {
    gr_owned owned;
    gr_context *context;
    gr_error *error; // the context's
    const gr_format *format;
    const char *path;

    FILE *stream;
    uint64_t size, position, data_start;
    uint64_t most_padding; // bytes after a tensor that belong to none
    bool big_endian;
    gr_external_storage *mapping; // of all the file, once a tensor lies in it
    const uint8_t *mapped_bytes;

    gr_entry *entries;
    size_t entry_count, entry_capacity;
    gr_metadata *metadata;
    size_t metadata_count, metadata_capacity;
    gr_name_index entry_index, metadata_index;

    struct gr_arena_block *arena;
};

// ---- For a format, while it reads the header

bool gr_file_seek(gr_file *file, uint64_t position);
bool gr_file_read(gr_file *file, void *target, size_t bytes);

// Fails unless the header can go on for `count` items of `size` bytes. Every count that a file
// states passes through here before memory is taken for it.
bool gr_header_has_room(gr_file *file, uint64_t count, size_t size);

// Zeroed memory, aligned for any number, that lasts as long as the file.
void *gr_file_memory(gr_file *file, size_t bytes);
char *gr_file_copy_text(gr_file *file, const char *text, size_t length);

// A new row, valid until the next is added. The name must last as long as the file.
gr_entry *gr_file_add_entry(gr_file *file, const char *name);
gr_metadata *gr_file_add_metadata(gr_file *file, const char *key);

bool gr_entry_set_rank(gr_file *file, gr_entry *entry, uint64_t rank);

// Sets `bytes` from the shape and, if it is known, the encoding.
bool gr_entry_measure(gr_file *file, gr_entry *entry);

// ---- For the rest of the folder

// Indexes the names, and checks that the tensors fill the file without overlapping.
bool gr_file_check_directory(gr_file *file);
void gr_file_free_directory(gr_file *file);

int64_t gr_name_index_find(const gr_name_index *index, const char *name); // the row, or −1

// A name from a file, cut short and made safe to print.
typedef struct gr_printable {
    char text[128];
} gr_printable;

gr_printable gr_printable_name(const char *name);

// Puts "tensor 'name': " before the failure. Returns false.
bool gr_blame_tensor(gr_error *error, const char *name);
