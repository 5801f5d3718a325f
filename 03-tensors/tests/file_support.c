// The scratch file, and files made by hand.
#include "file_support.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char scratch[32];

int open_scratch(void **state) {
    snprintf(scratch, sizeof scratch, "tensor-file-XXXXXX");
    int descriptor = mkstemp(scratch);
    return descriptor < 0 || close(descriptor) != 0 ? -1 : open_ref(state);
}

int close_scratch(void **state) {
    return unlink(scratch) != 0 ? -1 : close_ref(state);
}

draft draft_of_file(const char *path) {
    draft file = {0};
    FILE *stream = fopen(path, "rb");
    if (stream) {
        file.size = fread(file.bytes, 1, sizeof file.bytes, stream);
        fclose(stream);
    }
    assert_in_range(file.size, 1, sizeof file.bytes - 1);
    return file;
}

void put_bytes(draft *file, const void *bytes, size_t size) {
    assert_true(size <= sizeof file->bytes - file->size);
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

void put_integer(draft *file, uint64_t value, size_t size) {
    put_bytes(file, &value, size);
}

draft npy_draft(const char *dictionary) {
    draft file = {0};
    put_bytes(&file, "\x93NUMPY\1\0", 8);
    put_integer(&file, strlen(dictionary), 2);
    put_bytes(&file, dictionary, strlen(dictionary));
    return file;
}

// Both formats write a text as its 64-bit length and its bytes.
draft safetensors_draft(const char *json) {
    draft file = {0};
    put_gguf_string(&file, json);
    return file;
}

void put_gguf_string(draft *file, const char *text) {
    put_integer(file, strlen(text), 8);
    put_bytes(file, text, strlen(text));
}

draft gguf_draft(uint64_t tensors, uint64_t keys) {
    draft file = {0};
    put_bytes(&file, "GGUF\3\0\0\0", 8);
    put_integer(&file, tensors, 8);
    put_integer(&file, keys, 8);
    return file;
}

void put_gguf_matrix(draft *file, const char *name, uint64_t rows, uint64_t columns, uint32_t type,
                     uint64_t offset) {
    put_gguf_string(file, name);
    put_integer(file, 2, 4);
    put_integer(file, columns, 8);
    put_integer(file, rows, 8);
    put_integer(file, type, 4);
    put_integer(file, offset, 8);
}

void pad_gguf(draft *file) {
    while (file->size % 32 != 0)
        put_integer(file, 0, 1);
}

void save_draft(const draft *file, uint64_t zeros) {
    // Written over, not emptied first: some file systems sync a file that is emptied and refilled.
    FILE *stream = fopen(scratch, "r+b");
    bool saved = stream && fwrite(file->bytes, 1, file->size, stream) == file->size;
    saved = stream && fclose(stream) == 0 && saved;
    assert_true(saved && truncate(scratch, (off_t)file->size) == 0 &&
                truncate(scratch, (off_t)(file->size + zeros)) == 0);
}

gr_file *open_draft(const draft *file, uint64_t zeros) {
    save_draft(file, zeros);
    return gr_file_open(context, scratch);
}

void check_bad_draft(const draft *file, uint64_t zeros, const char *cause) {
    gr_file *opened = open_draft(file, zeros);
    assert_contains(gr_error_message(context), cause);
    assert_null(opened);
    assert_refused(opened, scratch);
}
