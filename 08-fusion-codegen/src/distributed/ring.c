// Collectives from plain copies: each rank only ever sends to the next one. They serve any mix of
// devices.
#include "distributed/group.h"
#include "tensor/compute.h"
#include "threads.h"

static gr_group *neighbour(const gr_group *self, int places) {
    int count = self->team->count;
    return &self->team->ranks[(self->number + places + count) % count];
}

// All ranks send and receive at once. An empty or missing tensor is left out.
static bool pass_on(gr_group *self, gr_tensor *outgoing, gr_tensor *incoming) {
    if (gr_count(outgoing) > 0 && gr_pack(&self->transfer, outgoing, neighbour(self, 1)->context))
        self->bytes_sent += (int64_t)self->transfer.bytes;
    if (!gr_barrier(self)) // every transfer buffer is packed
        return false;
    if (gr_count(incoming) > 0)
        gr_unpack(&neighbour(self, -1)->transfer, incoming);
    return gr_barrier(self); // every transfer buffer has been read
}

// The piece has a chunk for each rank. This is that of the one `back` places before this rank.
static gr_tensor *chunk_of(const gr_group *self, gr_tensor *piece, int back) {
    gr_range range =
        gr_share(gr_count(piece), 1, neighbour(self, -back)->number, self->team->count);
    return gr_view_slice(piece, 0, range.begin, range.end - range.begin, 1);
}

static bool all_reduce_piece(gr_group *self, gr_tensor *piece) {
    int count = self->team->count;
    bool ok = true;
    // Each chunk goes round once, and each rank that it comes to adds its own part.
    for (int step = 0; ok && step < count - 1; step++) {
        gr_scope scope = gr_scope_begin(self->context);
        gr_tensor *own = chunk_of(self, piece, step + 1), *arrived = gr_empty_like(own);
        ok = pass_on(self, chunk_of(self, piece, step), arrived);
        gr_map_into(own, GR_MAP_ADD, own, arrived);
        gr_scope_end(scope);
    }
    // Now each rank has one finished chunk, and those go round once more.
    for (int step = 0; ok && step < count - 1; step++)
        ok = pass_on(self, chunk_of(self, piece, step - 1), chunk_of(self, piece, step));
    return ok;
}

static bool hand_down_piece(gr_group *self, gr_tensor *piece) {
    bool ok = true;
    for (int holder = 0; ok && holder < self->team->count - 1; holder++)
        ok = pass_on(self, self->number == holder ? piece : NULL,
                     self->number == holder + 1 ? piece : NULL);
    return ok;
}

static bool in_pieces(gr_group *self, gr_tensor *run, int transfers,
                      bool (*work)(gr_group *self, gr_tensor *piece)) {
    bool ok = true;
    for (int64_t first = 0; ok && first < gr_count(run);) {
        gr_tensor *piece = gr_piece_of(run, first, transfers);
        ok = work(self, piece);
        first += gr_count(piece);
    }
    return ok;
}

static bool all_reduce(gr_group *self, gr_tensor *run) {
    return in_pieces(self, run, self->team->count, all_reduce_piece);
}

static bool broadcast(gr_group *self, gr_tensor *run) {
    return in_pieces(self, run, 1, hand_down_piece);
}

const gr_collective gr_ring = {"a ring", broadcast, all_reduce};
