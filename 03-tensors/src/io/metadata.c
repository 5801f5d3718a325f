// Looking up a file's metadata.
#include "io/directory.h"

int64_t gr_file_key_count(const gr_file *file) {
    return file ? (int64_t)file->metadata_count : 0;
}

const char *gr_file_key(const gr_file *file, int64_t index) {
    return index >= 0 && index < gr_file_key_count(file) ? file->metadata[index].key : NULL;
}

const gr_metadata *gr_file_metadata(const gr_file *file, const char *key) {
    int64_t row = file && key ? gr_name_index_find(&file->metadata_index, key) : -1;
    return row < 0 ? NULL : &file->metadata[row];
}

const char *gr_metadata_type(const gr_metadata *value) {
    if (!value)
        return NULL;
    if (value->kind == GR_ITEM_NUMBER)
        return value->encoding->name;
    return value->kind == GR_ITEM_STRING ? "string" : "array";
}

bool gr_metadata_is_array(const gr_metadata *value) {
    return value && value->is_array;
}

int64_t gr_metadata_count(const gr_metadata *value) {
    return value ? value->count : 0;
}

static bool has_item(const gr_metadata *value, int64_t index, gr_item_kind kind) {
    return index >= 0 && index < gr_metadata_count(value) && value->kind == kind;
}

const char *gr_metadata_string(const gr_metadata *value, int64_t index, size_t *length) {
    gr_string string = {NULL, 0};
    if (has_item(value, index, GR_ITEM_STRING))
        string = ((const gr_string *)value->items)[index];
    if (length)
        *length = string.length;
    return string.text;
}

const gr_metadata *gr_metadata_array(const gr_metadata *value, int64_t index) {
    return has_item(value, index, GR_ITEM_ARRAY) ? (const gr_metadata *)value->items + index : NULL;
}

// The one type of metadata that no tensor can hold.
static bool is_u64(const gr_metadata *value) {
    return !value->encoding->loadable;
}

static int64_t integer_at(const gr_metadata *value, int64_t index) {
    const gr_encoding *encoding = value->encoding;
    if (!encoding->decode)
        return gr_load_integer(value->items, is_u64(value) ? GR_I64 : encoding->dtype, index);
    union {
        int64_t i64;
        int32_t i32;
    } decoded = {0};
    encoding->decode((const char *)value->items + index * encoding->block_bytes, &decoded, 1);
    return gr_load_integer(&decoded, encoding->dtype, 0);
}

static bool is_real(const gr_metadata *value) {
    return !is_u64(value) && gr_is_real(value->encoding->dtype);
}

bool gr_metadata_integer(const gr_metadata *value, int64_t index, int64_t *integer) {
    if (!has_item(value, index, GR_ITEM_NUMBER) || is_real(value))
        return false;
    int64_t found = integer_at(value, index);
    if (is_u64(value) && found < 0)
        return false;
    if (integer)
        *integer = found;
    return true;
}

bool gr_metadata_real(const gr_metadata *value, int64_t index, double *real) {
    if (!has_item(value, index, GR_ITEM_NUMBER))
        return false;
    if (real)
        *real = is_real(value)  ? gr_load_real(value->items, value->encoding->dtype, index)
                : is_u64(value) ? (double)(uint64_t)integer_at(value, index)
                                : (double)integer_at(value, index);
    return true;
}
