// One head's rows in the instruction's views. Types, strides and grouped heads end here: the rest
// of the kernel sees rows of f32.
#include "cpu/attention/parts.h"

#include "cpu/tiles.h"

#include <string.h>

static int64_t clamp(int64_t value, int64_t most) {
    return value < 0 ? 0 : gr_smaller(value, most);
}

gr_head gr_head_at(const gr_attention_work *work, int64_t index) {
    gr_head head = {.work = work,
                    .sample = index / work->heads,
                    .number = index % work->heads,
                    .length = work->key_count,
                    .pitch = gr_row_pitch(work)};
    if (work->lengths) {
        const int32_t *length =
            gr_element_address(work->lengths, gr_view_offset(work->lengths, &head.sample));
        head.length = clamp(*length, work->key_count);
    }
    head.reach = work->causality == GR_CAUSAL_FROM_START ? 0
                 : work->causality == GR_CAUSAL_TO_END   ? head.length - work->query_count
                                                         : head.length;
    return head;
}

int64_t gr_keys_seen(const gr_head *head, gr_range queries) {
    return clamp(queries.end + head->reach, head->length);
}

// An odd number of cache lines, so that the rows of a tile spread over all the sets of the cache.
int64_t gr_row_pitch(const gr_attention_work *work) {
    return (gr_divide_up(work->head_size, GR_LINE_FLOATS) | 1) * GR_LINE_FLOATS;
}

float *gr_take_rows(const gr_head *head, float **scratch, int64_t rows) {
    float *taken = *scratch;
    *scratch += rows * head->pitch;
    return taken;
}

gr_tile gr_rows_of(const gr_head *head, const gr_view *view, int64_t row) {
    int64_t group = head->work->heads / view->shape.sizes[1];
    int64_t position[] = {head->sample, head->number / group, row, 0};
    return (gr_tile){gr_element_address(view, gr_view_offset(view, position)), view->strides[2],
                     view->strides[3]};
}

void gr_load_rows(const gr_head *head, const gr_view *view, gr_range rows, float *to) {
    int64_t size = head->work->head_size, count = gr_size_of(rows);
    if (size % GR_LINE_FLOATS != 0) // the products take whole vectors
        memset(to, 0, (size_t)(count * head->pitch) * sizeof *to);
    gr_tile from = gr_rows_of(head, view, rows.begin);
    gr_best_kernels()->move[view->dtype][GR_F32](&(gr_tile){to, head->pitch, 1}, &from, count,
                                                 size);
}

void gr_store_rows(const gr_head *head, const gr_view *view, gr_range rows, const float *from) {
    gr_tile to = gr_rows_of(head, view, rows.begin);
    gr_best_kernels()->move[GR_F32][view->dtype](&to, &(gr_tile){(float *)from, head->pitch, 1},
                                                 gr_size_of(rows), head->work->head_size);
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the gr_tile
void gr_load_mask(const gr_head *head, gr_range queries, gr_range keys, float *to) {
    const gr_view *mask = head->work->mask;
    int64_t position[] = {head->sample, head->number, queries.begin, keys.begin};
    gr_tile from = {gr_element_address(mask, gr_view_offset(mask, position)), mask->strides[2],
                    mask->strides[3]};
    gr_best_kernels()->move[mask->dtype][GR_F32](&(gr_tile){to, gr_size_of(keys), 1}, &from,
                                                 gr_size_of(queries), gr_size_of(keys));
}
