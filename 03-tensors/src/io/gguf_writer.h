// Writing a GGUF file, in version 3: first describe all of it, and then save it.
//
//     gr_gguf_writer writer = {.context = context};
//     gr_gguf_add_string(&writer, "general.architecture", "llama");
//     gr_gguf_add_tensor(&writer, "token_embd.weight", table, "q8_0");
//     gr_gguf_save(&writer, "model.gguf");
//
// Failures stick to the context, so only the last call needs a check. Keys, names and values are
// copied. Everything is written in the order in which it was added.
#pragma once

#include <gradus/file.h>

#include <stdint.h>

typedef struct gr_gguf_bytes {
    uint8_t *data;
    size_t count, capacity;
} gr_gguf_bytes;

// Set `context` and zero the rest.
typedef struct gr_gguf_writer {
    gr_context *context;
    gr_gguf_bytes pairs, directory; // the two parts of the header, as they will stand in the file
    struct gr_gguf_item *items;     // the keys and the tensors
    size_t item_count, item_capacity;
    uint64_t data_bytes;
} gr_gguf_writer;

// ---- Metadata. A key may be added once. "general.alignment" is the writer's own, and is refused.

void gr_gguf_add_string(gr_gguf_writer *writer, const char *key, const char *text);
void gr_gguf_add_u32(gr_gguf_writer *writer, const char *key, int64_t value); // refused if too big
void gr_gguf_add_f32(gr_gguf_writer *writer, const char *key, double value);
void gr_gguf_add_bool(gr_gguf_writer *writer, const char *key, bool value);

// One number, or an array, of a type as gr_metadata_type names it: "bool", "u8" to "i64", "f32"...
void gr_gguf_add_number(gr_gguf_writer *writer, const char *key, const char *type,
                        const void *number);
void gr_gguf_add_numbers(gr_gguf_writer *writer, const char *key, const char *type,
                         const void *numbers, size_t count);

// If `lengths` is NULL, each text ends at its zero byte.
void gr_gguf_add_strings(gr_gguf_writer *writer, const char *key, const char *const *texts,
                         const size_t *lengths, size_t count);

// A value of any type from a file that is open.
void gr_gguf_add_value(gr_gguf_writer *writer, const char *key, const gr_metadata *value);

// ---- Tensors

// Any view of a real tensor with one to four axes, under a name of at most 63 bytes: llama.cpp
// reads no others. It is kept, and read only while the file is saved, a piece at a time.
// `format` is "f32" or one that gr_quantize takes. Or it is the tensor's own, whichever that is:
// then rows that are whole blocks keep their bytes, in whatever order the view has them.
void gr_gguf_add_tensor(gr_gguf_writer *writer, const char *name, gr_tensor *tensor,
                        const char *format);

// Replaces the file whole or not at all, and empties the writer, also after a failure.
bool gr_gguf_save(gr_gguf_writer *writer, const char *path);

// Empties a writer that will not be saved. Harmless on one that is empty.
void gr_gguf_discard(gr_gguf_writer *writer);
