// GGUF, versions 2 and 3: two counts, typed metadata, a list of tensors, and their aligned data.
#include "io/gguf.h"

#include "io/directory.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_NESTING = 8 };

const char *const gr_gguf_number_types[GR_GGUF_VALUE_TYPES] = {
    "u8", "i8", "u16", "i16", "u32", "i32", "f32", "bool", NULL, NULL, "u64", "i64", "f64"};
const char *const gr_gguf_tensor_types[GR_GGUF_TENSOR_TYPES] = {
    [0] = "f32",     [1] = "f16",      [2] = "q4_0",   [3] = "q4_1",    [6] = "q5_0",
    [7] = "q5_1",    [8] = "q8_0",     [9] = "q8_1",   [10] = "q2_k",   [11] = "q3_k",
    [12] = "q4_k",   [13] = "q5_k",    [14] = "q6_k",  [15] = "q8_k",   [16] = "iq2_xxs",
    [17] = "iq2_xs", [18] = "iq3_xxs", [19] = "iq1_s", [20] = "iq4_nl", [21] = "iq3_s",
    [22] = "iq2_s",  [23] = "iq4_xs",  [24] = "i8",    [25] = "i16",    [26] = "i32",
    [27] = "i64",    [28] = "f64",     [29] = "iq1_m", [30] = "bf16",   [34] = "tq1_0",
    [35] = "tq2_0",  [39] = "mxfp4",   [40] = "nvfp4", [41] = "q1_0",
};

// ---- Numbers and strings

static bool read_integer(gr_file *file, size_t size, uint64_t *integer) {
    *integer = 0;
    if (!gr_header_has_room(file, 1, size) || !gr_file_read(file, integer, size))
        return false;
    if (file->big_endian)
        gr_reverse_bytes(integer, size);
    return true;
}

static bool read_string(gr_file *file, gr_string *string) {
    uint64_t length;
    if (!read_integer(file, 8, &length) || !gr_header_has_room(file, length, 1))
        return false;
    char *text = gr_file_memory(file, length + 1);
    *string = (gr_string){text, length};
    return text && gr_file_read(file, text, length);
}

static const char *read_name(gr_file *file) {
    gr_string name;
    if (!read_string(file, &name))
        return NULL;
    if (strlen(name.text) == name.length)
        return name.text;
    gr_fail(file->error, GR_FORMAT, "the name that starts '%s' holds a zero byte",
            gr_printable_name(name.text).text);
    return NULL;
}

// ---- Metadata

static bool read_array(gr_file *file, gr_metadata *value, int depth);

// Takes memory for `count` items only if the file has the `least` bytes that each one needs.
static bool reserve_items(gr_file *file, gr_metadata *value, uint64_t count, size_t least,
                          size_t size) {
    if (!gr_header_has_room(file, count, least))
        return false;
    value->count = (int64_t)count;
    value->items = gr_file_memory(file, count * size);
    return value->items != NULL;
}

static bool read_numbers(gr_file *file, gr_metadata *value, uint64_t type, uint64_t count) {
    if (type >= GR_GGUF_VALUE_TYPES)
        return gr_fail(file->error, GR_FORMAT, "%" PRIu64 " is not a type of value", type);
    value->kind = GR_ITEM_NUMBER;
    value->encoding = gr_encoding_named(gr_gguf_number_types[type]);
    size_t size = (size_t)value->encoding->block_bytes;
    if (!reserve_items(file, value, count, size, size) ||
        !gr_file_read(file, value->items, count * size))
        return false;
    if (file->big_endian)
        gr_swap_byte_order(value->encoding, value->items, value->count);
    return true;
}

static bool read_items(gr_file *file, gr_metadata *value, uint64_t type, uint64_t count,
                       int depth) {
    if (type != GR_GGUF_STRING && type != GR_GGUF_ARRAY)
        return read_numbers(file, value, type, count);
    bool strings = type == GR_GGUF_STRING;
    value->kind = strings ? GR_ITEM_STRING : GR_ITEM_ARRAY;
    bool sound = strings ? reserve_items(file, value, count, 8, sizeof(gr_string))
                         : reserve_items(file, value, count, 12, sizeof(gr_metadata));
    for (uint64_t i = 0; sound && i < count; i++)
        sound = strings ? read_string(file, (gr_string *)value->items + i)
                        : read_array(file, (gr_metadata *)value->items + i, depth + 1);
    return sound;
}

static bool read_array(gr_file *file, gr_metadata *value, int depth) {
    if (depth > MAX_NESTING)
        return gr_fail(file->error, GR_FORMAT, "its arrays nest deeper than the limit of %d",
                       MAX_NESTING);
    uint64_t type, count;
    value->is_array = true;
    return read_integer(file, 4, &type) && read_integer(file, 8, &count) &&
           read_items(file, value, type, count, depth);
}

static bool read_value(gr_file *file, gr_metadata *value) {
    uint64_t type;
    if (!value || !read_integer(file, 4, &type))
        return false;
    return type == GR_GGUF_ARRAY ? read_array(file, value, 1) : read_items(file, value, type, 1, 0);
}

static bool take_alignment(gr_file *file, const gr_metadata *value, uint64_t *alignment) {
    int64_t stated = 0;
    if (value->is_array || !gr_metadata_integer(value, 0, &stated) || stated <= 0 ||
        (stated & (stated - 1)) != 0)
        return gr_fail(file->error, GR_FORMAT, "it must be a power of two");
    *alignment = (uint64_t)stated;
    return true;
}

static bool read_pair(gr_file *file, uint64_t *alignment) {
    const char *key = read_name(file);
    if (!key)
        return false;
    gr_metadata *value = gr_file_add_metadata(file, key);
    if (read_value(file, value) &&
        (strcmp(key, "general.alignment") != 0 || take_alignment(file, value, alignment)))
        return true;
    return gr_error_prefix(file->error, "key '%s'", gr_printable_name(key).text);
}

// ---- Tensors

// The file gives the innermost size first.
static bool read_shape(gr_file *file, gr_entry *entry) {
    uint64_t rank, size;
    if (!read_integer(file, 4, &rank) || !gr_entry_set_rank(file, entry, rank))
        return false;
    for (int axis = entry->shape.rank - 1; axis >= 0; axis--) {
        if (!read_integer(file, 8, &size))
            return false;
        entry->shape.sizes[axis] = (int64_t)size;
    }
    return true;
}

// A type that is unknown here leaves the tensor listed, and the others loadable.
static bool read_type(gr_file *file, gr_entry *entry) {
    uint64_t type;
    if (!read_integer(file, 4, &type))
        return false;
    if (type < GR_GGUF_TENSOR_TYPES && gr_gguf_tensor_types[type]) {
        entry->type = gr_gguf_tensor_types[type];
        entry->encoding = gr_encoding_named(entry->type);
        return true;
    }
    char name[32];
    int length = snprintf(name, sizeof name, "type %" PRIu64, type);
    entry->type = gr_file_copy_text(file, name, (size_t)length);
    return entry->type != NULL;
}

static bool read_offset(gr_file *file, gr_entry *entry, uint64_t alignment) {
    if (!read_integer(file, 8, &entry->offset))
        return false;
    return entry->offset % alignment == 0 ||
           gr_fail(file->error, GR_FORMAT,
                   "its offset, %" PRIu64 ", is not a multiple of the alignment, %" PRIu64,
                   entry->offset, alignment);
}

static bool read_tensor(gr_file *file, uint64_t alignment) {
    const char *name = read_name(file);
    gr_entry *entry = name ? gr_file_add_entry(file, name) : NULL;
    if (!entry)
        return false;
    return (read_shape(file, entry) && read_type(file, entry) &&
            read_offset(file, entry, alignment) && gr_entry_measure(file, entry)) ||
           gr_blame_tensor(file->error, name);
}

// ---- The file

static bool recognizes(const uint8_t *start) {
    return memcmp(start, "GGUF", 4) == 0;
}

// Nothing states the byte order, but a version read the wrong way round is huge.
static bool read_version(gr_file *file) {
    uint64_t version;
    if (!gr_file_seek(file, 4) || !read_integer(file, 4, &version))
        return false;
    file->big_endian = version > UINT16_MAX;
    if (file->big_endian)
        gr_reverse_bytes(&version, 4);
    return version == 2 || version == 3 ||
           gr_fail(file->error, GR_UNSUPPORTED,
                   "it is version %" PRIu64 " of GGUF; 2 and 3 are read", version);
}

static bool read_header(gr_file *file) {
    uint64_t tensors = 0, pairs = 0, alignment = GR_GGUF_ALIGNMENT;
    bool sound = read_version(file) && read_integer(file, 8, &tensors) &&
                 read_integer(file, 8, &pairs) && gr_header_has_room(file, tensors, 24) &&
                 gr_header_has_room(file, pairs, 13);
    if (sound && (tensors > GR_GGUF_MAX_NAMES || pairs > GR_GGUF_MAX_NAMES))
        return gr_fail(file->error, GR_UNSUPPORTED, "it has more %s than the limit of %d",
                       tensors > GR_GGUF_MAX_NAMES ? "tensors" : "keys", GR_GGUF_MAX_NAMES);
    for (uint64_t i = 0; sound && i < pairs; i++)
        sound = read_pair(file, &alignment);
    for (uint64_t i = 0; sound && i < tensors; i++)
        sound = read_tensor(file, alignment);
    file->data_start = (file->position + alignment - 1) / alignment * alignment;
    file->most_padding = alignment - 1;
    return sound;
}

const gr_format gr_gguf_format = {"gguf", recognizes, read_header};
