// A file of tensors in the format GR_FUZZED_FORMAT. One that opens has no surprise left: what it
// calls loadable loads, in the listed shape, and if it is real it maps to the same values.
#include "base/alloc.h"
#include "fuzz/fuzz.h"
#include "io/directory.h"
#include "tensor/core.h"

#include <gradus/ops.h>

#include <math.h>
#include <string.h>

static void read_items(const gr_metadata *value) {
    for (int64_t i = 0; i < gr_metadata_count(value); i++) {
        size_t length;
        double real;
        const char *text = gr_metadata_string(value, i, &length);
        const gr_metadata *inner = gr_metadata_array(value, i);
        GR_HOLDS(text ? strlen(text) <= length : inner || gr_metadata_real(value, i, &real));
        read_items(inner);
    }
}

static void map(gr_file *file, const char *name, gr_tensor *loaded) {
    size_t count = (size_t)gr_count(loaded), bytes = count * sizeof(float);
    float *values = gr_alloc(2, bytes);
    GR_HOLDS(gr_read(gr_cast(loaded, GR_F32), values, bytes) == GR_OK);
    GR_HOLDS(gr_read(gr_file_map(file, name), values + count, bytes) == GR_OK);
    for (size_t i = 0; values && i < count; i++)
        GR_HOLDS(isnan(values[i]) ? isnan(values[count + i]) : values[i] == values[count + i]);
    gr_free(values);
}

static void load(gr_context *context, gr_file *file, int64_t index) {
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *tensor = gr_file_load(file, gr_file_name(file, index));
    gr_shape listed = gr_file_shape(file, index), loaded = gr_shape_of(tensor);
    if (gr_file_dtype(file, index, NULL))
        GR_HOLDS(tensor && gr_same_shape(&listed, &loaded));
    else
        gr_fuzz_refused(&context->error, "is not supported");
    if (tensor && gr_is_real(gr_dtype_of(tensor)))
        map(file, gr_file_name(file, index), tensor);
    gr_scope_end(scope);
}

bool gr_fuzz_one(const char *input, size_t size) {
    uint8_t start[16] = {0};
    if (!GR_FUZZED_FORMAT.recognizes(memcpy(start, input, size < 16 ? size : 16)))
        return false;
    gr_fuzz_write("tensors", input, size);
    static gr_context *context;
    context = context ? context : gr_open("ref");
    gr_file *file = gr_file_open(context, "tensors");
    if (!file)
        gr_fuzz_refused(&context->error, "tensors");
    for (int64_t i = 0; i < gr_file_key_count(file); i++)
        read_items(gr_file_metadata(file, gr_file_key(file, i)));
    for (int64_t i = 0; i < gr_file_count(file); i++)
        load(context, file, i);
    gr_file_close(file);
    GR_HOLDS(!context->modules);
    return file != NULL;
}
