// Reads one IDX file.
#include "data/idx.h"

#include "base/alloc.h"
#include "data/stream.h"

enum { UNSIGNED_BYTE = 0x08, FIRST_BLOCK = 1 << 20 };

static const char *type_name(uint8_t type) {
    static const char *const NAMES[] = {
        [0x08] = "unsigned bytes",  [0x09] = "signed bytes",  [0x0B] = "16-bit integers",
        [0x0C] = "32-bit integers", [0x0D] = "32-bit floats", [0x0E] = "64-bit floats",
    };
    return type < sizeof NAMES / sizeof NAMES[0] ? NAMES[type] : NULL;
}

static bool read_rank(gr_idx *idx, gr_stream *stream, gr_error *error) {
    uint8_t magic[4] = {0};
    size_t got = 0;
    if (!gr_stream_read(stream, magic, sizeof magic, &got, error))
        return false;
    if (got == 0)
        return gr_fail(error, GR_FORMAT, "the file is empty");
    if (got < sizeof magic)
        return gr_fail(error, GR_FORMAT, "the file is cut short inside its header");
    if (magic[0] || magic[1] || !type_name(magic[2]))
        return gr_fail(error, GR_FORMAT,
                       "not an IDX file: it starts with %02x %02x %02x, not 00 00 08", magic[0],
                       magic[1], magic[2]);
    if (magic[2] != UNSIGNED_BYTE)
        return gr_fail(error, GR_UNSUPPORTED, "it holds %s, and only unsigned bytes are read",
                       type_name(magic[2]));
    idx->rank = magic[3];
    if (idx->rank < 1 || idx->rank > GR_IDX_MAX_RANK)
        return gr_fail(error, GR_UNSUPPORTED, "it has %d dimensions, and only 1 to %d are read",
                       idx->rank, GR_IDX_MAX_RANK);
    return true;
}

static bool read_shape(gr_idx *idx, gr_stream *stream, gr_error *error) {
    idx->count = 1;
    for (int axis = 0; axis < idx->rank; axis++) {
        uint8_t bytes[4];
        size_t got = 0;
        if (!gr_stream_read(stream, bytes, sizeof bytes, &got, error))
            return false;
        if (got < sizeof bytes)
            return gr_fail(error, GR_FORMAT, "the file is cut short inside its header");
        idx->shape[axis] = (int64_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
        idx->count *= idx->shape[axis];
        if (idx->count == 0)
            return gr_fail(error, GR_FORMAT, "it holds no values: dimension %d has size 0", axis);
        if (idx->count > GR_IDX_MAX_VALUES)
            return gr_fail(error, GR_UNSUPPORTED,
                           "its header promises more than the limit of %d values",
                           GR_IDX_MAX_VALUES);
    }
    return true;
}

static bool read_values(gr_idx *idx, gr_stream *stream, gr_error *error) {
    // Asking for one byte too many finds a longer file, and makes zlib check its checksum.
    size_t expected = (size_t)idx->count;
    size_t filled = 0;
    size_t capacity = 0;
    while (filled == capacity && filled <= expected) {
        capacity = capacity ? 2 * capacity : FIRST_BLOCK;
        if (capacity > expected)
            capacity = expected + 1;
        uint8_t *grown = gr_resize(idx->values, capacity, 1);
        if (!grown)
            return gr_fail(error, GR_NO_MEMORY, "out of memory for %zu bytes", capacity);
        idx->values = grown;
        size_t got = 0;
        if (!gr_stream_read(stream, grown + filled, capacity - filled, &got, error))
            return false;
        filled += got;
    }
    if (filled < expected)
        return gr_fail(error, GR_FORMAT,
                       "the file is cut short: its header promises %zu values and %zu follow",
                       expected, filled);
    if (filled > expected)
        return gr_fail(error, GR_FORMAT,
                       "the file goes on past the %zu values that its header promises", expected);
    return true;
}

bool gr_idx_read(gr_idx *idx, const char *path, gr_error *error) {
    *idx = (gr_idx){0};
    gr_stream *stream = gr_stream_open(path, error);
    if (!stream)
        return gr_error_prefix(error, "%s", path);
    bool ok = read_rank(idx, stream, error) && read_shape(idx, stream, error) &&
              read_values(idx, stream, error);
    gr_stream_close(stream);
    if (ok)
        return true;
    gr_free(idx->values);
    *idx = (gr_idx){0};
    return gr_error_prefix(error, "%s", path);
}
