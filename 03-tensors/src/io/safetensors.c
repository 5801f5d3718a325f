// safetensors: the length of a JSON header, the header, and the tensors' bytes with no gaps.
#include "io/safetensors.h"

#include "base/alloc.h"
#include "base/text.h"
#include "io/stream.h"
#include "tensor/call.h"

#include <string.h>

static bool check_value_count(gr_error *error, const char *json, size_t length) {
    return !gr_json_is_larger(json, length, GR_MOST_JSON_VALUES) ||
           gr_fail(error, GR_UNSUPPORTED, "the header has more values than the limit of %d",
                   GR_MOST_JSON_VALUES);
}

// ---- Reading

// After the length comes an object, or white space before one. A line of text may have a space
// there too, but not the zeros that any real length has in its high bytes.
static bool recognizes(const uint8_t *start) {
    bool blank = start[8] != '\0' && strchr(" \t\r\n", start[8]);
    return start[8] == '{' || (blank && memcmp(start + 4, "\0\0\0\0", 4) == 0);
}

static bool read_header(gr_file *file) {
    uint64_t length;
    if (!gr_file_read(file, &length, sizeof length) || !gr_header_has_room(file, length, 1))
        return false;
    file->data_start = sizeof length + length;
    char *json = gr_alloc(length, 1);
    if (!json)
        return gr_out_of_memory(file->context) != NULL;
    bool parsed = gr_file_read(file, json, length) &&
                  check_value_count(file->error, json, length) &&
                  gr_safetensors_parse(file, json, length);
    gr_free(json);
    return parsed;
}

const gr_format gr_safetensors_format = {"safetensors", recognizes, read_header};

// ---- Writing. The header is padded to a multiple of 8 bytes, and the widest elements go first,
// so every tensor is aligned for a reader that maps the file.

enum { WIDEST = 8 };

static size_t width_of(const gr_named_tensor *named) {
    return gr_element_size(named->tensor->view.dtype);
}

static void place_tensors(const gr_named_tensor *tensors, size_t count, uint64_t *offsets) {
    uint64_t end = 0;
    for (size_t width = WIDEST; width > 0; width /= 2) {
        for (size_t i = 0; i < count; i++) {
            if (width_of(&tensors[i]) == width) {
                offsets[i] = end;
                end += (uint64_t)gr_count(tensors[i].tensor) * width;
            }
        }
    }
}

static bool write_tensors(const gr_named_tensor *tensors, size_t count, FILE *stream) {
    for (size_t width = WIDEST; width > 0; width /= 2) {
        for (size_t i = 0; i < count; i++) {
            gr_tensor *tensor = tensors[i].tensor;
            if (width_of(&tensors[i]) == width &&
                !gr_stream_out(tensor, tensor->view.dtype, stream))
                return false;
        }
    }
    return true;
}

static bool write_header(gr_context *context, const gr_safetensors_contents *contents,
                         FILE *stream) {
    size_t length = 0;
    char *json = gr_safetensors_describe(context, contents, &length);
    uint64_t padded = (length + WIDEST - 1) / WIDEST * WIDEST;
    if (sizeof padded + padded > GR_MAX_HEADER_BYTES)
        gr_refuse(context, "the header would be longer than the limit of 100 MB");
    if (gr_ok(context) && check_value_count(&context->error, json, length)) {
        fwrite(&padded, sizeof padded, 1, stream);
        fwrite(json, 1, length, stream);
        fprintf(stream, "%*s", (int)(padded - length), "");
    }
    gr_free(json);
    return gr_ok(context);
}

static bool check_contents(gr_context *context, const gr_safetensors_contents *contents) {
    gr_error *error = &context->error;
    for (size_t i = 0; i < contents->count; i++) {
        if (!contents->tensors || !contents->tensors[i].name)
            return gr_fail(error, GR_INVALID, "tensor %zu has no name", i);
        gr_named_tensor named = contents->tensors[i];
        if (!named.tensor || named.tensor->context != context)
            return gr_fail(error, GR_INVALID, "tensor '%s' %s", gr_printable_name(named.name).text,
                           named.tensor ? "belongs to another context" : "is NULL");
    }
    for (size_t i = 0; i < contents->metadata_count; i++)
        if (!contents->metadata || !contents->metadata[i].name || !contents->metadata[i].text)
            return gr_fail(error, GR_INVALID, "metadata %zu has no name or no text", i);
    return true;
}

static bool write_contents(gr_context *context, gr_safetensors_contents contents, FILE *stream) {
    if (!check_contents(context, &contents))
        return false;
    uint64_t *offsets = gr_alloc(contents.count, sizeof *offsets);
    if (!offsets)
        return gr_out_of_memory(context) != NULL;
    place_tensors(contents.tensors, contents.count, offsets);
    contents.offsets = offsets;
    bool written = write_header(context, &contents, stream) &&
                   write_tensors(contents.tensors, contents.count, stream);
    gr_free(offsets);
    return written;
}

gr_status gr_save_safetensors(gr_context *context, const char *path, const gr_named_tensor *tensors,
                              size_t count, const gr_named_text *metadata, size_t metadata_count) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    gr_safetensors_contents contents = {tensors, count, NULL, metadata, metadata_count};
    gr_output out;
    if (gr_save_begin(context, &out, path))
        gr_save_end(context, &out, write_contents(context, contents, out.stream));
    return gr_leave_status(&call);
}
