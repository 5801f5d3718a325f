// What the tests of files share: a scratch file, and the bytes of files made by hand.
#pragma once

#include "support.h"

#include <gradus/file.h>

#define SAMPLE(name) GR_SOURCE_DIR "/tests/samples/" name

// The values of the [2, 3] matrix that every sample holds.
#define SAMPLE_MATRIX 1, -2, 3, 0.5, 5, -6

// A test in a new context on `ref`, with a path of its own in the working folder.
extern char scratch[32];
#define TEST_WITH_FILE(test) TEST_WITH(test, open_scratch, close_scratch)
int open_scratch(void **state);
int close_scratch(void **state);

typedef struct draft {
    uint8_t bytes[4096];
    size_t size;
} draft;

draft draft_of_file(const char *path);
void put_bytes(draft *file, const void *bytes, size_t size);
void put_integer(draft *file, uint64_t value, size_t size); // little-endian

// Each is a header, to which the caller adds the data.
draft npy_draft(const char *dictionary);
draft safetensors_draft(const char *json);
draft gguf_draft(uint64_t tensors, uint64_t keys);
void put_gguf_string(draft *file, const char *text);
void put_gguf_matrix(draft *file, const char *name, uint64_t rows, uint64_t columns, uint32_t type,
                     uint64_t offset);
void pad_gguf(draft *file); // to the default alignment

// Writes the draft and then `zeros` zero bytes to the scratch file.
void save_draft(const draft *file, uint64_t zeros);
gr_file *open_draft(const draft *file, uint64_t zeros);

// Opening fails with a message that holds the path and `cause`.
void check_bad_draft(const draft *file, uint64_t zeros, const char *cause);
