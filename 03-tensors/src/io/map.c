// Weights that stay as a file stores them: on the file's own pages, or else in a copy of its bytes.
#include "io/map.h"

#include "base/alloc.h"
#include "base/mapping.h"
#include "io/stream.h"
#include "tensor/formatted.h"

enum { PIECE_BYTES = 1 << 20 };

static void unmap(void *mapping) {
    gr_unmap_file(mapping);
}

// One mapping serves all of a file's tensors, and ends with the last of them.
static bool map_whole_file(gr_file *file) {
    gr_mapping *mapping = gr_map_file(file->stream, file->size, file->error);
    if (!mapping)
        return false;
    file->mapped_bytes = mapping->bytes;
    file->mapping = gr_create_external(unmap, mapping);
    return file->mapping || gr_no_memory(file->error);
}

// Read in pieces, and not from the mapping, whose pages would all count as the process's memory.
static gr_tensor *copy_bytes(gr_file *file, const gr_entry *entry, gr_tensor *weights) {
    if (!weights || !gr_file_seek(file, file->data_start + entry->offset))
        return NULL;
    const gr_encoding *encoding = entry->encoding;
    int64_t total = gr_count(weights);
    int64_t most = (int64_t)(PIECE_BYTES / encoding->block_bytes) * encoding->block_elements;
    void *piece = gr_alloc_aligned(gr_stored_bytes(encoding, total < most ? total : most), 1);
    bool ok = piece || gr_no_memory(file->error);
    for (int64_t first = 0; ok && first < total; first += most) {
        int64_t count = total - first < most ? total - first : most;
        size_t bytes = gr_stored_bytes(encoding, count);
        ok = gr_file_read(file, piece, bytes);
        if (ok && file->big_endian)
            gr_swap_byte_order(encoding, piece, count);
        ok = ok && gr_put_weights(weights, gr_stored_bytes(encoding, first), piece, bytes);
    }
    gr_free(piece);
    return ok ? weights : NULL;
}

static gr_tensor *as_stored(gr_file *file, const gr_entry *entry, gr_weight_format format,
                            gr_shape shape) {
    gr_context *context = file->context;
    uint64_t start = file->data_start + entry->offset;
    size_t alignment = format == GR_WEIGHTS_PLAIN ? sizeof(float) : sizeof(uint16_t);
    if (!context->backend->ops->wrap_constant || file->big_endian || start % alignment != 0 ||
        entry->bytes == 0)
        return copy_bytes(file, entry, gr_empty_weights(context, format, shape));
    if (!file->mapping && !map_whole_file(file))
        return NULL;
    return gr_wrap_weights(context, format, shape, file->mapped_bytes + start, file->mapping);
}

static gr_tensor *rounded_to_f32(gr_file *file, const gr_entry *entry) {
    gr_tensor *weights = gr_empty(file->context, GR_F32, entry->shape);
    if (!weights || !gr_stream_in(file, entry, weights))
        return NULL;
    weights->storage->read_only = "it came from gr_file_map";
    return weights;
}

gr_tensor *gr_map_entry(gr_file *file, const gr_entry *entry) {
    if (!gr_is_real(entry->encoding->dtype))
        return gr_refuse(file->context, "its type is %s, but weights are real numbers",
                         entry->type);
    if (entry->encoding->dtype == GR_F64)
        return rounded_to_f32(file, entry);

    gr_shape order = gr_stored_order(entry), shape = entry->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = entry->shape.sizes[order.sizes[axis]];
    gr_weight_format format = gr_weight_format_named(entry->encoding->name);
    return gr_view_permute(as_stored(file, entry, format, shape), order);
}
