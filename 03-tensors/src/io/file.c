// Opening a file of any format, and listing its tensors.
#include "base/alloc.h"
#include "io/directory.h"
#include "tensor/call.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// safetensors has no signature, so it comes last.
static const gr_format *const formats[] = {&gr_gguf_format, &gr_npy_format, &gr_safetensors_format};

// What people give by mistake.
static const struct {
    const char *signature, *advice;
} lookalikes[] = {
    {"PK\x03\x04", "it is a zip archive; unpack a .npz, or save a PyTorch model as safetensors"},
    {"\x1f\x8b\x08", "it is gzipped; unpack it first"},
    {"version https:", "it is a Git LFS pointer; fetch the real file with `git lfs pull`"},
};

static bool recognize(gr_file *file) {
    uint8_t start[16] = {0};
    if (file->size == 0)
        return gr_fail(file->error, GR_FORMAT, "the file is empty");
    if (!gr_file_read(file, start, file->size < sizeof start ? file->size : sizeof start))
        return false;
    for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++) {
        file->format = formats[i];
        if (file->format->recognizes(start))
            return gr_file_seek(file, 0);
    }
    for (size_t i = 0; i < sizeof lookalikes / sizeof lookalikes[0]; i++)
        if (memcmp(start, lookalikes[i].signature, strlen(lookalikes[i].signature)) == 0)
            return gr_fail(file->error, GR_FORMAT, "%s", lookalikes[i].advice);
    return gr_fail(file->error, GR_FORMAT, "it is not a safetensors, .npy or GGUF file%s",
                   file->size < sizeof start ? ", or is cut short" : "");
}

static bool open_stream(gr_file *file) {
    // Without O_NONBLOCK, a named pipe would wait for a writer before it could be refused.
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
        !(file->stream = fdopen(descriptor, "rb"))) {
        gr_fail(file->error, GR_IO, "cannot open it: %s", strerror(errno));
        if (descriptor >= 0)
            close(descriptor);
        return false;
    }
    file->size = (uint64_t)status.st_size;
    return S_ISREG(status.st_mode) ||
           gr_fail(file->error, GR_IO, "it is a %s, not a file",
                   S_ISDIR(status.st_mode) ? "folder" : "pipe or a device");
}

static void destroy_file(gr_owned *owned) {
    gr_file *file = (gr_file *)owned;
    if (file->stream)
        fclose(file->stream);
    gr_release_external(file->mapping);
    gr_file_free_directory(file);
    gr_free(file);
}

static gr_file *open_file(gr_context *context, const char *path) {
    gr_file *file = gr_alloc(1, sizeof *file);
    if (!file)
        return gr_out_of_memory(context);
    file->context = context;
    file->error = &context->error;
    gr_own(&context->modules, &file->owned, destroy_file);

    file->path = gr_file_copy_text(file, path, strlen(path));
    if (file->path && open_stream(file) && recognize(file) && file->format->read_header(file) &&
        gr_file_check_directory(file))
        return file;
    gr_error_prefix(file->error, "%s", path);
    gr_file_close(file);
    return NULL;
}

gr_file *gr_file_open(gr_context *context, const char *path) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return NULL;
    gr_file *file = path ? open_file(context, path) : gr_refuse(context, "the path is NULL");
    gr_leave(&call, NULL);
    return file;
}

void gr_file_close(gr_file *file) {
    if (file)
        gr_destroy_in(file->context, &file->owned);
}

const char *gr_file_format(const gr_file *file) {
    return file ? file->format->name : NULL;
}

int64_t gr_file_count(const gr_file *file) {
    return file ? (int64_t)file->entry_count : 0;
}

int64_t gr_file_find(const gr_file *file, const char *name) {
    return file && name ? gr_name_index_find(&file->entry_index, name) : -1;
}

static const gr_entry *entry_at(const gr_file *file, int64_t index) {
    static const gr_entry none = {0};
    return index >= 0 && index < gr_file_count(file) ? &file->entries[index] : &none;
}

const char *gr_file_name(const gr_file *file, int64_t index) {
    return entry_at(file, index)->name;
}

gr_shape gr_file_shape(const gr_file *file, int64_t index) {
    return entry_at(file, index)->shape;
}

const char *gr_file_stored_type(const gr_file *file, int64_t index) {
    return entry_at(file, index)->type;
}

bool gr_file_dtype(const gr_file *file, int64_t index, gr_dtype *dtype) {
    const gr_encoding *encoding = entry_at(file, index)->encoding;
    bool loadable = encoding && encoding->loadable;
    if (loadable && dtype)
        *dtype = encoding->dtype;
    return loadable;
}
