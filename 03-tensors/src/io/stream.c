// Cutting a tensor into pieces, and reading or writing one piece.
#include "io/stream.h"

#include "base/alloc.h"
#include "tensor/narrow.h"

#include <string.h>

// A multiple of every block, and small enough that a piece stays in the cache between its steps.
enum { PIECE_ELEMENTS = 1 << 16 };

typedef struct transfer transfer;
typedef bool piece_mover(transfer *self, gr_tensor *piece);
struct transfer {
    piece_mover *move;
    void *front, *back; // each step of a piece reads the one and writes the other
    gr_file *file;      // coming in
    const gr_encoding *encoding;
    FILE *stream; // going out
    gr_dtype dtype;
    gr_weight_format format; // going out as weights
    gr_byte_sink *sink;
    void *target;
};

// Visits x in row-major order, as views of at most PIECE_ELEMENTS. Axes before `axis` have size 1.
static bool move_pieces(transfer *self, gr_tensor *x, int axis) {
    if (gr_count(x) <= PIECE_ELEMENTS)
        return x && self->move(self, x);
    int64_t size = x->view.shape.sizes[axis], row = gr_count(x) / size;
    int64_t step = row < PIECE_ELEMENTS ? PIECE_ELEMENTS / row : 1;
    bool moved = true;
    for (int64_t start = 0; moved && start < size; start += step) {
        gr_scope scope = gr_scope_begin(x->context);
        int64_t count = step < size - start ? step : size - start;
        moved = move_pieces(self, gr_view_slice(x, axis, start, count, 1), axis + 1);
        gr_scope_end(scope);
    }
    return moved;
}

static bool move_tensor(transfer *self, gr_tensor *x) {
    if (gr_count(x) == 0 || !x)
        return x != NULL;
    size_t most = gr_count(x) < PIECE_ELEMENTS ? (size_t)gr_count(x) : PIECE_ELEMENTS;
    double *buffers = gr_alloc_aligned(2 * most, sizeof(double));
    if (!buffers)
        return gr_out_of_memory(x->context) != NULL;
    self->front = buffers;
    self->back = buffers + most;
    bool moved = move_pieces(self, x, 0);
    gr_free(buffers);
    return moved;
}

static void flip_buffers(transfer *self) {
    void *written = self->back;
    self->back = self->front;
    self->front = written;
}

static void convert_reals(transfer *self, gr_dtype from, gr_dtype to, int64_t count) {
    if (from == to)
        return;
    for (int64_t i = 0; i < count; i++)
        gr_store_real(self->back, to, i, gr_load_real(self->front, from, i));
    flip_buffers(self);
}

// The next `count` elements of the file end up in front, as the type that is wanted.
static bool read_elements(transfer *self, int64_t count) {
    const gr_encoding *encoding = self->encoding;
    if (!gr_file_read(self->file, self->front, gr_stored_bytes(encoding, count)))
        return false;
    if (self->file->big_endian)
        gr_swap_byte_order(encoding, self->front, count);
    if (encoding->decode) {
        encoding->decode(self->front, self->back, count);
        flip_buffers(self);
    } else if (encoding->block_elements > 1) {
        gr_decode_weights(gr_weight_format_named(encoding->name), self->front, 0, count,
                          self->back);
        flip_buffers(self);
    }
    convert_reals(self, encoding->dtype, self->dtype, count);
    return true;
}

static size_t bytes_of(const gr_tensor *piece) {
    return (size_t)gr_count(piece) * gr_element_size(piece->view.dtype);
}

static bool read_piece(transfer *self, gr_tensor *piece) {
    // A device that defers the copy into a strided piece would hold on to every piece's source.
    return read_elements(self, gr_count(piece)) &&
           gr_write(piece, self->front, bytes_of(piece)) == GR_OK && gr_flush(piece->context);
}

static bool compare_piece(transfer *self, gr_tensor *piece) {
    return read_elements(self, gr_count(piece)) &&
           gr_read(piece, self->back, bytes_of(piece)) == GR_OK &&
           memcmp(self->front, self->back, bytes_of(piece)) == 0;
}

static bool write_piece(transfer *self, gr_tensor *piece) {
    size_t count = (size_t)gr_count(piece);
    if (gr_read(piece, self->front, bytes_of(piece)) != GR_OK)
        return false;
    convert_reals(self, piece->view.dtype, self->dtype, (int64_t)count);
    fwrite(self->front, gr_element_size(self->dtype), count, self->stream);
    return true;
}

static bool encode_piece(transfer *self, gr_tensor *piece) {
    int64_t count = gr_count(piece);
    if (gr_read(piece, self->front, bytes_of(piece)) != GR_OK)
        return false;
    convert_reals(self, piece->view.dtype, GR_F32, count);
    if (!gr_encode_weights(self->format, self->front, count, self->back))
        return gr_fail(&piece->context->error, GR_INVALID,
                       "it has a value that %s cannot hold: one that is too large, or not finite",
                       gr_layout_of_weights(self->format).name);
    return self->sink(self->target, self->back, gr_weight_bytes(self->format, count));
}

static bool copy_blocks(transfer *self, gr_tensor *piece) {
    gr_view rows = gr_stored_view(piece);
    gr_backend *backend = piece->context->backend;
    size_t bytes = gr_weight_bytes(self->format, rows.shape.sizes[rows.shape.rank - 1]), done = 0;
    rows.shape.rank--;
    int64_t position[GR_MAX_RANK] = {0};
    do {
        size_t start = gr_weight_bytes(self->format, gr_view_offset(&rows, position));
        if (!backend->ops->download(backend, rows.buffer, start, (char *)self->front + done, bytes,
                                    &piece->context->error))
            return false;
        done += bytes;
    } while (gr_next_position(&rows.shape, position));
    return self->sink(self->target, self->front, done);
}

// Column-major order is the row-major order of the view with its axes reversed.
gr_shape gr_stored_order(const gr_entry *entry) {
    gr_shape order = entry->shape;
    for (int axis = 0; axis < order.rank; axis++)
        order.sizes[axis] = entry->column_major ? order.rank - 1 - axis : axis;
    return order;
}

static bool move_entry(gr_file *file, const gr_entry *entry, gr_tensor *target, piece_mover *move) {
    transfer in = {
        .move = move, .file = file, .encoding = entry->encoding, .dtype = target->view.dtype};
    return gr_file_seek(file, file->data_start + entry->offset) &&
           move_tensor(&in, gr_view_permute(target, gr_stored_order(entry)));
}

bool gr_stream_in(gr_file *file, const gr_entry *entry, gr_tensor *target) {
    return move_entry(file, entry, target, read_piece);
}

bool gr_stream_matches(gr_file *file, const gr_entry *entry, gr_tensor *target) {
    return move_entry(file, entry, target, compare_piece);
}

bool gr_stream_out(gr_tensor *tensor, gr_dtype dtype, FILE *stream) {
    return move_tensor(&(transfer){.move = write_piece, .stream = stream, .dtype = dtype}, tensor);
}

bool gr_keeps_its_blocks(const gr_tensor *tensor, gr_weight_format format) {
    gr_view view = gr_stored_view(tensor);
    return view.format == format && gr_rows_are_blocks(&view);
}

bool gr_stream_weights(gr_tensor *tensor, gr_weight_format format, gr_byte_sink *sink,
                       void *target) {
    transfer out = {.move = gr_keeps_its_blocks(tensor, format) ? copy_blocks : encode_piece,
                    .format = format,
                    .sink = sink,
                    .target = target};
    return move_tensor(&out, tensor);
}

bool gr_save_begin(gr_context *context, gr_output *out, const char *path) {
    if (!path)
        return gr_fail(&context->error, GR_INVALID, "the path is NULL");
    return gr_output_open(out, path, &context->error);
}

void gr_save_end(gr_context *context, gr_output *out, bool written) {
    if (written) {
        gr_output_commit(out, &context->error);
    } else {
        gr_error_prefix(&context->error, "%s", out->path);
        gr_output_abandon(out);
    }
}
