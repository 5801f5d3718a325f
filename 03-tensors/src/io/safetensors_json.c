// Between a safetensors header and the tables, through Jansson. A header looks like this:
//
//     {"__metadata__": {"format": "pt"},
//      "bias": {"dtype": "F32", "shape": [3], "data_offsets": [0, 12]}}
#include "base/alloc.h"
#include "io/safetensors.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

static const char metadata_key[] = "__metadata__";

// tolower would follow the locale, and in Turkish the lower case of "I32" is not "i32".
static void change_case(char *text, char from, char to) {
    for (; *text; text++)
        if (*text >= from && *text < from + 26)
            *text = (char)(*text - from + to);
}

// ---- Reading

static char *copy_string(gr_file *file, const json_t *string) {
    return gr_file_copy_text(file, json_string_value(string), json_string_length(string));
}

static bool is_list_of_sizes(const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (!json_is_integer(item) || json_integer_value(item) < 0)
            return false;
    }
    return json_is_array(list);
}

static int64_t size_at(const json_t *list, size_t index) {
    return json_integer_value(json_array_get(list, index));
}

static bool parse_tensor(gr_file *file, const char *name, const json_t *fields) {
    const json_t *dtype = json_object_get(fields, "dtype");
    const json_t *shape = json_object_get(fields, "shape");
    const json_t *offsets = json_object_get(fields, "data_offsets");
    if (!json_is_string(dtype) || strlen(json_string_value(dtype)) != json_string_length(dtype))
        return gr_fail(file->error, GR_FORMAT, "\"dtype\" must be the name of a type");
    if (!is_list_of_sizes(shape))
        return gr_fail(file->error, GR_FORMAT, "\"shape\" must be a list of sizes");
    if (!is_list_of_sizes(offsets) || json_array_size(offsets) != 2 ||
        size_at(offsets, 0) > size_at(offsets, 1))
        return gr_fail(file->error, GR_FORMAT, "\"data_offsets\" must be a start and an end");

    gr_entry *entry = gr_file_add_entry(file, name);
    char *type = copy_string(file, dtype);
    if (!entry || !type || !gr_entry_set_rank(file, entry, json_array_size(shape)))
        return false;
    change_case(type, 'A', 'a');
    entry->type = type;
    entry->encoding = gr_encoding_named(type);
    for (int axis = 0; axis < entry->shape.rank; axis++)
        entry->shape.sizes[axis] = size_at(shape, (size_t)axis);

    uint64_t stated = (uint64_t)(size_at(offsets, 1) - size_at(offsets, 0));
    entry->offset = (uint64_t)size_at(offsets, 0);
    entry->bytes = stated;
    if (!gr_entry_measure(file, entry))
        return false;
    return entry->bytes == stated ||
           gr_fail(file->error, GR_FORMAT,
                   "%s %s takes %" PRIu64 " bytes, but its offsets span %" PRIu64, type,
                   gr_describe_shape(entry->shape).text, entry->bytes, stated);
}

static bool parse_metadata(gr_file *file, json_t *pairs) {
    if (!json_is_object(pairs) && !json_is_null(pairs))
        return gr_fail(file->error, GR_FORMAT, "%s must be an object", metadata_key);
    const char *key;
    json_t *text;
    json_object_foreach (pairs, key, text) {
        if (!json_is_string(text))
            return gr_fail(file->error, GR_FORMAT, "key '%s': its value must be a string",
                           gr_printable_name(key).text);
        gr_metadata *value = gr_file_add_metadata(file, gr_file_copy_text(file, key, strlen(key)));
        gr_string *string = gr_file_memory(file, sizeof *string);
        if (!value || !string)
            return false;
        *string = (gr_string){copy_string(file, text), json_string_length(text)};
        value->kind = GR_ITEM_STRING;
        value->count = 1;
        value->items = string;
    }
    return gr_ok(file->context);
}

static bool parse_header(gr_file *file, json_t *header) {
    if (!json_is_object(header))
        return gr_fail(file->error, GR_FORMAT, "the header is not a JSON object");
    const char *key;
    json_t *value;
    json_object_foreach (header, key, value) {
        if (strcmp(key, metadata_key) == 0) {
            if (!parse_metadata(file, value))
                return false;
            continue;
        }
        const char *name = gr_file_copy_text(file, key, strlen(key));
        if (!name || !parse_tensor(file, name, value))
            return gr_blame_tensor(file->error, key);
    }
    return true;
}

// Jansson reports a repeated key with the position after it, but quotes only a short one.
static bool refuse_repeated_key(gr_file *file, const char *json, size_t end) {
    size_t start = end - 2;
    while (start > 0 && (json[start] != '"' || json[start - 1] == '\\'))
        start--;
    const char *key = gr_file_copy_text(file, json + start + 1, end - start - 2);
    return key && gr_fail(file->error, GR_FORMAT, "'%s' appears twice in the header",
                          gr_printable_name(key).text);
}

bool gr_safetensors_parse(gr_file *file, const char *json, size_t length) {
    json_error_t fault;
    json_t *header = json_loadb(json, length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &fault);
    if (!header && json_error_code(&fault) == json_error_duplicate_key)
        return refuse_repeated_key(file, json, (size_t)fault.position);
    if (!header && json_error_code(&fault) == json_error_out_of_memory)
        return gr_out_of_memory(file->context) != NULL;
    if (!header)
        return gr_fail(file->error, GR_FORMAT, "the header is not valid JSON at its byte %d: %s",
                       fault.position, gr_printable_name(fault.text).text);
    bool parsed = parse_header(file, header);
    json_decref(header);
    return parsed;
}

// ---- Writing

// Takes over `value`. Jansson fails alike for text that is not UTF-8 and for want of memory.
static bool add_member(gr_error *error, json_t *object, const char *key, json_t *value) {
    if (json_object_get(object, key)) {
        json_decref(value);
        return gr_fail(error, GR_INVALID, "the name '%s' is given twice",
                       gr_printable_name(key).text);
    }
    return json_object_set_new(object, key, value) == 0 ||
           gr_fail(error, GR_INVALID, "'%s' or its text is not UTF-8, or memory is short",
                   gr_printable_name(key).text);
}

static json_t *describe_tensor(const gr_tensor *tensor, uint64_t offset) {
    char dtype[8];
    snprintf(dtype, sizeof dtype, "%s", gr_element_name(tensor->view.dtype));
    change_case(dtype, 'a', 'A');

    json_t *shape = json_array();
    for (int axis = 0; axis < tensor->view.shape.rank; axis++) {
        if (json_array_append_new(shape, json_integer(tensor->view.shape.sizes[axis])) != 0) {
            json_decref(shape);
            return NULL;
        }
    }
    json_int_t start = (json_int_t)offset;
    json_int_t end = start + gr_count(tensor) * (json_int_t)gr_element_size(tensor->view.dtype);
    return json_pack("{s:s, s:o, s:[I,I]}", "dtype", dtype, "shape", shape, "data_offsets", start,
                     end);
}

static bool build_header(gr_error *error, json_t *header, const gr_safetensors_contents *contents) {
    if (contents->metadata_count > 0 && !add_member(error, header, metadata_key, json_object()))
        return false;
    for (size_t i = 0; i < contents->metadata_count; i++) {
        gr_named_text pair = contents->metadata[i];
        if (!add_member(error, json_object_get(header, metadata_key), pair.name,
                        json_string(pair.text)))
            return false;
    }
    for (size_t i = 0; i < contents->count; i++) {
        gr_named_tensor named = contents->tensors[i];
        if (strcmp(named.name, metadata_key) == 0)
            return gr_fail(error, GR_INVALID, "a tensor cannot be named %s", metadata_key);
        if (!add_member(error, header, named.name,
                        describe_tensor(named.tensor, contents->offsets[i])))
            return false;
    }
    return true;
}

char *gr_safetensors_describe(gr_context *context, const gr_safetensors_contents *contents,
                              size_t *length) {
    json_t *header = json_object();
    char *json = NULL;
    if (header && build_header(&context->error, header, contents)) {
        *length = json_dumpb(header, NULL, 0, JSON_COMPACT);
        json = *length > 0 ? gr_alloc(*length, 1) : NULL;
    }
    if (json && json_dumpb(header, json, *length, JSON_COMPACT) != *length) {
        gr_free(json);
        json = NULL;
    }
    json_decref(header);
    return json ? json : gr_out_of_memory(context); // which keeps an earlier failure
}
