// The header grows in memory, in the bytes that the file will have. The tensors follow it to the
// disk one piece at a time.
#include "io/gguf_writer.h"

#include "base/alloc.h"
#include "io/gguf.h"
#include "io/stream.h"
#include "tensor/call.h"
#include "tensor/formatted.h"

#include <math.h>
#include <string.h>

enum { VERSION = 3, MOST_AXES = 4, LONGEST_NAME = 63 };

typedef struct gr_gguf_item {
    char *name;
    gr_tensor *tensor; // NULL for a key
    gr_weight_format format;
} gr_gguf_item;

// ---- The header's bytes. After a failure these do nothing.

static void put_bytes(gr_gguf_writer *writer, gr_gguf_bytes *out, const void *bytes, size_t count) {
    if (!gr_ok(writer->context) || count == 0)
        return;
    uint8_t *data = gr_grow(out->data, &out->capacity, out->count + count, 1);
    if (!data) {
        gr_out_of_memory(writer->context);
        return;
    }
    out->data = data;
    memcpy(data + out->count, bytes, count);
    out->count += count;
}

static void put_integer(gr_gguf_writer *writer, gr_gguf_bytes *out, uint64_t value, size_t size) {
    put_bytes(writer, out, &value, size);
}

static void put_string(gr_gguf_writer *writer, gr_gguf_bytes *out, gr_string string) {
    put_integer(writer, out, string.length, 8);
    put_bytes(writer, out, string.text, string.length);
}

static int find_type(const char *const *types, int count, const char *name) {
    for (int type = 0; type < count; type++)
        if (types[type] && strcmp(types[type], name) == 0)
            return type;
    return -1;
}

// Lists a key or a tensor, and writes its name.
static bool add_item(gr_gguf_writer *writer, const char *name, gr_tensor *tensor,
                     gr_weight_format format) {
    if (!gr_ok(writer->context))
        return false;
    gr_error *error = &writer->context->error;
    for (size_t i = 0; i < writer->item_count; i++)
        if (!writer->items[i].tensor == !tensor && strcmp(writer->items[i].name, name) == 0)
            return gr_fail(error, GR_INVALID, "%s '%s' appears twice", tensor ? "tensor" : "key",
                           gr_printable_name(name).text);
    gr_gguf_item *items =
        gr_grow(writer->items, &writer->item_capacity, writer->item_count + 1, sizeof *items);
    if (items)
        writer->items = items;
    char *copy = items ? gr_copy_string(name) : NULL;
    if (!copy)
        return gr_no_memory(error);
    items[writer->item_count++] = (gr_gguf_item){copy, gr_keep(tensor), format};
    put_string(writer, tensor ? &writer->directory : &writer->pairs,
               (gr_string){name, strlen(name)});
    return true;
}

// ---- Metadata

static void refuse_key(gr_gguf_writer *writer, const char *key, const char *cause) {
    if (gr_ok(writer->context))
        gr_refuse(writer->context, "key '%s': %s", gr_printable_name(key).text, cause);
}

static uint64_t type_of_items(const gr_metadata *value) {
    if (value->kind != GR_ITEM_NUMBER)
        return value->kind == GR_ITEM_STRING ? GR_GGUF_STRING : GR_GGUF_ARRAY;
    return (uint64_t)find_type(gr_gguf_number_types, GR_GGUF_VALUE_TYPES, value->encoding->name);
}

// The items' type, their count if they are an array, and the items.
static void put_items(gr_gguf_writer *writer, const gr_metadata *value) {
    gr_gguf_bytes *out = &writer->pairs;
    put_integer(writer, out, type_of_items(value), 4);
    if (value->is_array)
        put_integer(writer, out, (uint64_t)value->count, 8);
    if (value->kind == GR_ITEM_NUMBER)
        put_bytes(writer, out, value->items, gr_stored_bytes(value->encoding, value->count));
    for (int64_t i = 0; value->kind == GR_ITEM_STRING && i < value->count; i++)
        put_string(writer, out, ((const gr_string *)value->items)[i]);
    for (int64_t i = 0; value->kind == GR_ITEM_ARRAY && i < value->count; i++)
        put_items(writer, (const gr_metadata *)value->items + i);
}

void gr_gguf_add_value(gr_gguf_writer *writer, const char *key, const gr_metadata *value) {
    if (!value) {
        refuse_key(writer, key, "it has no value");
    } else if (strcmp(key, "general.alignment") == 0) {
        refuse_key(writer, key, "the writer chooses the alignment");
    } else if (add_item(writer, key, NULL, GR_WEIGHTS_PLAIN)) {
        if (value->is_array)
            put_integer(writer, &writer->pairs, GR_GGUF_ARRAY, 4);
        put_items(writer, value);
    }
}

void gr_gguf_add_string(gr_gguf_writer *writer, const char *key, const char *text) {
    gr_string string = {text, text ? strlen(text) : 0};
    gr_metadata value = {.kind = GR_ITEM_STRING, .count = 1, .items = &string};
    gr_gguf_add_value(writer, key, text ? &value : NULL);
}

void gr_gguf_add_strings(gr_gguf_writer *writer, const char *key, const char *const *texts,
                         const size_t *lengths, size_t count) {
    gr_string *strings = gr_alloc(count, sizeof *strings);
    if (!strings) {
        gr_out_of_memory(writer->context);
        return;
    }
    for (size_t i = 0; i < count; i++)
        strings[i] = (gr_string){texts[i], lengths ? lengths[i] : strlen(texts[i])};
    gr_gguf_add_value(
        writer, key,
        &(gr_metadata){
            .kind = GR_ITEM_STRING, .is_array = true, .count = (int64_t)count, .items = strings});
    gr_free(strings);
}

static void add_numbers(gr_gguf_writer *writer, const char *key, const char *type,
                        gr_metadata value) {
    value.kind = GR_ITEM_NUMBER;
    value.encoding = gr_encoding_named(type);
    if (find_type(gr_gguf_number_types, GR_GGUF_VALUE_TYPES, type) < 0)
        refuse_key(writer, key, "GGUF has no such type of number");
    else
        gr_gguf_add_value(writer, key, &value);
}

void gr_gguf_add_number(gr_gguf_writer *writer, const char *key, const char *type,
                        const void *number) {
    add_numbers(writer, key, type, (gr_metadata){.count = 1, .items = (void *)number});
}

void gr_gguf_add_numbers(gr_gguf_writer *writer, const char *key, const char *type,
                         const void *numbers, size_t count) {
    add_numbers(writer, key, type,
                (gr_metadata){.is_array = true, .count = (int64_t)count, .items = (void *)numbers});
}

void gr_gguf_add_u32(gr_gguf_writer *writer, const char *key, int64_t value) {
    if (value < 0 || value > UINT32_MAX)
        refuse_key(writer, key, "its value does not fit in u32");
    gr_gguf_add_number(writer, key, "u32", &(uint32_t){(uint32_t)value});
}

void gr_gguf_add_f32(gr_gguf_writer *writer, const char *key, double value) {
    if (isfinite(value) && !isfinite((float)value))
        refuse_key(writer, key, "its value does not fit in f32");
    gr_gguf_add_number(writer, key, "f32", &(float){(float)value});
}

void gr_gguf_add_bool(gr_gguf_writer *writer, const char *key, bool value) {
    gr_gguf_add_number(writer, key, "bool", &(uint8_t){value});
}

// ---- Tensors

static uint64_t padding_after(uint64_t bytes) {
    return (GR_GGUF_ALIGNMENT - bytes % GR_GGUF_ALIGNMENT) % GR_GGUF_ALIGNMENT;
}

static bool check_tensor(gr_context *context, const char *name, const gr_tensor *tensor,
                         gr_weight_format format, const char *format_name) {
    gr_error *error = &context->error;
    if (!tensor || tensor->context != context)
        return gr_fail(error, GR_INVALID, "it is NULL, or belongs to another context");
    if (strlen(name) > LONGEST_NAME)
        return gr_fail(error, GR_INVALID, "its name is longer than %d bytes", LONGEST_NAME);
    if (tensor->view.shape.rank < 1 || tensor->view.shape.rank > MOST_AXES)
        return gr_fail(error, GR_INVALID, "it must have 1 to %d axes", MOST_AXES);
    if (!gr_can_encode_weights(format) && !gr_keeps_its_blocks(tensor, format))
        return gr_fail(error, GR_UNSUPPORTED, "it cannot be written as %s",
                       gr_printable_name(format_name).text);
    return gr_check_real(tensor) && gr_check_blocks(context, format, &tensor->view.shape);
}

void gr_gguf_add_tensor(gr_gguf_writer *writer, const char *name, gr_tensor *tensor,
                        const char *format_name) {
    gr_weight_format format = gr_weight_format_named(format_name);
    if (!gr_ok(writer->context))
        return;
    if (!check_tensor(writer->context, name, tensor, format, format_name))
        gr_blame_tensor(&writer->context->error, name);
    if (!add_item(writer, name, tensor, format))
        return;

    gr_gguf_bytes *out = &writer->directory;
    gr_shape shape = gr_shape_of(tensor);
    put_integer(writer, out, (uint64_t)shape.rank, 4);
    for (int axis = shape.rank - 1; axis >= 0; axis--)
        put_integer(writer, out, (uint64_t)shape.sizes[axis], 8);
    put_integer(writer, out,
                (uint64_t)find_type(gr_gguf_tensor_types, GR_GGUF_TENSOR_TYPES, format_name), 4);
    put_integer(writer, out, writer->data_bytes, 8);
    writer->data_bytes += gr_weight_bytes(format, gr_count(tensor));
    writer->data_bytes += padding_after(writer->data_bytes);
}

// ---- The file

// A failed write is left in the stream's error flag, for the commit to report.
static bool write_bytes(void *stream, const void *bytes, size_t count) {
    if (count > 0)
        fwrite(bytes, 1, count, stream);
    return true;
}

static void write_padding(FILE *stream, uint64_t after) {
    write_bytes(stream, (char[GR_GGUF_ALIGNMENT]){0}, padding_after(after));
}

static bool write_header(const gr_gguf_writer *writer, FILE *stream) {
    struct {
        char signature[4];
        uint32_t version;
        uint64_t tensors, keys;
    } start = {{'G', 'G', 'U', 'F'}, VERSION, 0, 0};
    for (size_t i = 0; i < writer->item_count; i++)
        start.tensors += writer->items[i].tensor != NULL;
    start.keys = writer->item_count - start.tensors;
    size_t bytes = sizeof start + writer->pairs.count + writer->directory.count;
    if (bytes > GR_MAX_HEADER_BYTES || writer->item_count > GR_GGUF_MAX_NAMES)
        return gr_fail(&writer->context->error, GR_INVALID,
                       "the header would pass the limit of 100 MB or of %d names",
                       GR_GGUF_MAX_NAMES);
    write_bytes(stream, &start, sizeof start);
    write_bytes(stream, writer->pairs.data, writer->pairs.count);
    write_bytes(stream, writer->directory.data, writer->directory.count);
    write_padding(stream, bytes);
    return true;
}

static bool write_tensors(const gr_gguf_writer *writer, FILE *stream) {
    for (size_t i = 0; i < writer->item_count && !ferror(stream); i++) {
        const gr_gguf_item *item = &writer->items[i];
        if (!item->tensor)
            continue;
        gr_scope scope = gr_scope_begin(writer->context);
        bool written = gr_stream_weights(item->tensor, item->format, write_bytes, stream);
        gr_scope_end(scope);
        if (!written)
            return gr_blame_tensor(&writer->context->error, item->name);
        write_padding(stream, gr_weight_bytes(item->format, gr_count(item->tensor)));
    }
    return true;
}

bool gr_gguf_save(gr_gguf_writer *writer, const char *path) {
    gr_context *context = writer->context;
    gr_call call = GR_CALL_ON(context);
    if (gr_enter(&call)) {
        gr_output out;
        if (gr_save_begin(context, &out, path))
            gr_save_end(context, &out,
                        write_header(writer, out.stream) && write_tensors(writer, out.stream));
        gr_leave(&call, NULL);
    }
    gr_gguf_discard(writer);
    return gr_ok(context);
}

void gr_gguf_discard(gr_gguf_writer *writer) {
    for (size_t i = 0; i < writer->item_count; i++) {
        gr_free(writer->items[i].name);
        gr_release(writer->items[i].tensor);
    }
    gr_free(writer->items);
    gr_free(writer->pairs.data);
    gr_free(writer->directory.data);
    *writer = (gr_gguf_writer){.context = writer->context};
}
