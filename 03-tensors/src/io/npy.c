// NumPy's .npy: a signature, a version, the length of a header, the header, and one array.
// The header is a Python literal:
//
//     {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#include "io/stream.h"
#include "tensor/call.h"

#include <inttypes.h>
#include <string.h>

static const char signature[] = "\x93NUMPY";
enum { SIGNATURE_BYTES = sizeof signature - 1, MAX_HEADER_BYTES = 65535 };

// A `descr` is a byte order and one of these codes.
static const struct {
    const char *code, *encoding;
} types[] = {
    {"f2", "f16"}, {"f4", "f32"}, {"f8", "f64"},  {"i1", "i8"},  {"i2", "i16"},
    {"i4", "i32"}, {"i8", "i64"}, {"u1", "u8"},   {"u2", "u16"}, {"u4", "u32"},
    {"u8", "u64"}, {"c8", "c64"}, {"b1", "bool"},
};
enum { TYPE_COUNT = sizeof types / sizeof types[0] };

// ---- Reading

typedef struct parser {
    gr_file *file;
    gr_entry *entry;
    char *start, *next; // in the header, which ends in a zero byte
} parser;

static bool accept(parser *self, const char *token) {
    self->next += strspn(self->next, " \t\r\n");
    bool found = strncmp(self->next, token, strlen(token)) == 0;
    self->next += found ? strlen(token) : 0;
    return found;
}

static bool expected(parser *self, const char *what) {
    return gr_fail(self->file->error, GR_FORMAT, "expected %s at byte %td of the header", what,
                   self->next - self->start);
}

static bool expect(parser *self, const char *token) {
    return accept(self, token) || expected(self, token);
}

// Ends the string in place, on its closing quote.
static const char *parse_string(parser *self) {
    char *end = accept(self, "'") || accept(self, "\"") ? strchr(self->next, self->next[-1]) : NULL;
    if (!end) {
        expected(self, "a string");
        return NULL;
    }
    const char *text = self->next;
    *end = '\0';
    self->next = end + 1;
    return text;
}

static bool parse_descr(parser *self) {
    gr_error *error = self->file->error;
    if (accept(self, "["))
        return gr_fail(error, GR_UNSUPPORTED, "it has named fields; save each as its own array");
    const char *descr = parse_string(self);
    if (!descr)
        return false;
    self->file->big_endian = descr[0] == '>';
    const char *code = descr + (descr[0] != '\0' && strchr("<>=|", descr[0]));
    for (int i = 0; i < TYPE_COUNT; i++) {
        if (strcmp(code, types[i].code) == 0) {
            self->entry->type = types[i].encoding;
            self->entry->encoding = gr_encoding_named(types[i].encoding);
            return true;
        }
    }
    return gr_fail(error, GR_UNSUPPORTED,
                   "its type, %s%s, is not supported; convert it with astype",
                   gr_printable_name(descr).text, code[0] == 'O' ? " (pickled objects)" : "");
}

static bool parse_order(parser *self) {
    self->entry->column_major = accept(self, "True");
    return self->entry->column_major || accept(self, "False") || expected(self, "True or False");
}

static bool parse_size(parser *self, int64_t *size) {
    size_t digits = strspn(self->next, "0123456789");
    if (digits == 0 || digits > 18)
        return expected(self, "a size of 1 to 18 digits");
    for (*size = 0; digits > 0; digits--)
        *size = 10 * *size + (*self->next++ - '0');
    accept(self, "L"); // Python 2 wrote (2L, 3L)
    return true;
}

static bool parse_shape(parser *self) {
    gr_shape *shape = &self->entry->shape;
    if (!expect(self, "("))
        return false;
    while (!accept(self, ")")) {
        if (!gr_entry_set_rank(self->file, self->entry, (uint64_t)shape->rank + 1) ||
            !parse_size(self, &shape->sizes[shape->rank - 1]))
            return false;
        if (!accept(self, ","))
            return expect(self, ")");
    }
    return true;
}

static const struct {
    const char *key;
    bool (*parse)(parser *self);
} fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};
enum { FIELD_COUNT = sizeof fields / sizeof fields[0] };

static bool parse_field(parser *self, bool *seen) {
    const char *key = parse_string(self);
    if (!key || !expect(self, ":"))
        return false;
    for (int i = 0; i < FIELD_COUNT; i++) {
        if (strcmp(key, fields[i].key) == 0 && !seen[i]) {
            seen[i] = true;
            return fields[i].parse(self);
        }
    }
    return gr_fail(self->file->error, GR_FORMAT, "the header's key '%s' is unknown or repeated",
                   gr_printable_name(key).text);
}

static bool parse_header(parser *self, size_t length) {
    bool seen[FIELD_COUNT] = {false};
    if (!expect(self, "{"))
        return false;
    for (bool more = !accept(self, "}"); more;) {
        if (!parse_field(self, seen))
            return false;
        bool comma = accept(self, ",");
        more = !accept(self, "}");
        if (more && !comma)
            return expected(self, ", or }");
    }
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!seen[i])
            return gr_fail(self->file->error, GR_FORMAT, "the header has no '%s'", fields[i].key);
    accept(self, "");
    return self->next == self->start + length || expected(self, "only spaces");
}

static bool recognizes(const uint8_t *start) {
    return memcmp(start, signature, SIGNATURE_BYTES) == 0;
}

static bool read_header(gr_file *file) {
    uint8_t version[2];
    if (!gr_file_seek(file, SIGNATURE_BYTES) || !gr_file_read(file, version, sizeof version))
        return false;
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return gr_fail(file->error, GR_UNSUPPORTED,
                       "it is version %d.%d of .npy; 1.0, 2.0 and 3.0 are read", version[0],
                       version[1]);
    uint32_t length = 0;
    if (!gr_file_read(file, &length, version[0] == 1 ? 2 : 4) ||
        !gr_header_has_room(file, length, 1))
        return false;
    if (length > MAX_HEADER_BYTES)
        return gr_fail(file->error, GR_FORMAT, "the header is longer than the limit of %d bytes",
                       MAX_HEADER_BYTES);

    char *header = gr_file_memory(file, length + 1);
    gr_entry *entry = gr_file_add_entry(file, "array");
    if (!header || !entry || !gr_file_read(file, header, length))
        return false;
    file->data_start = file->position;
    return (parse_header(&(parser){file, entry, header, header}, length) &&
            gr_entry_measure(file, entry)) ||
           gr_blame_tensor(file->error, entry->name);
}

const gr_format gr_npy_format = {"npy", recognizes, read_header};

// ---- Writing

static const char *code_of(gr_dtype dtype) {
    int i = 0;
    while (i < TYPE_COUNT - 1 && strcmp(types[i].encoding, gr_element_name(dtype)) != 0)
        i++;
    return types[i].code;
}

static bool write_array(gr_tensor *tensor, FILE *stream) {
    gr_dtype dtype = tensor->view.dtype == GR_BF16 ? GR_F32 : tensor->view.dtype;
    char header[64 + sizeof(gr_shape_text)];
    int used =
        snprintf(header, sizeof header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                 dtype == GR_U8 ? '|' : '<', code_of(dtype));
    for (int axis = 0; axis < tensor->view.shape.rank; axis++)
        used += snprintf(header + used, sizeof header - (size_t)used, "%" PRId64 ",",
                         tensor->view.shape.sizes[axis]);
    used += snprintf(header + used, sizeof header - (size_t)used, ")}");

    // Spaces and a line end pad the header, so that the data starts at a multiple of 64 bytes.
    int prefix = SIGNATURE_BYTES + 4;
    int length = (prefix + used + 1 + 63) / 64 * 64 - prefix;
    fprintf(stream, "%s%c%c%c%c%-*s\n", signature, 1, 0, length & 255, length >> 8, length - 1,
            header);
    return gr_stream_out(tensor, dtype, stream);
}

gr_status gr_save_npy(gr_tensor *tensor, const char *path) {
    gr_call call = GR_CALL(tensor);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    gr_output out;
    if (gr_save_begin(call.context, &out, path))
        gr_save_end(call.context, &out, write_array(tensor, out.stream));
    return gr_leave_status(&call);
}
