// Reduces in the order of a generated kernel, but without one.
//
// A map rounds alike wherever it runs. A sum does not: its bits depend on the order of its terms,
// and the device's own kernel has another. Were that used until a trace is compiled, a run that is
// resumed from a checkpoint would differ from one that had never stopped.
#include "jit/launcher.h"

#include <math.h>

static gr_view dense_view(gr_buffer *buffer, gr_shape shape) {
    gr_view view = {buffer, GR_F32, shape, .offset = 0};
    int64_t count = 1;
    for (int axis = shape.rank - 1; axis >= 0; count *= shape.sizes[axis--])
        view.strides[axis] = count;
    return view;
}

bool gr_allocate_view(gr_backend *device, gr_shape shape, gr_view *view, gr_error *error) {
    size_t bytes = (size_t)gr_shape_count(&shape) * sizeof(float);
    *view = dense_view(device->ops->allocate(device, bytes, error), shape);
    return view->buffer != NULL;
}

bool gr_copy_view(gr_backend *device, gr_view to, gr_view from, gr_error *error) {
    gr_instruction work = {GR_MAP, to, {from}, 1, .map = GR_MAP_COPY};
    return device->ops->run(device, &work, error);
}

// ---- A GPU's order, as maps. kernels/prelude/gpu_teams.h describes it.

// Every `step`-th row or column from `first` on, up to `end`.
static gr_view slice(gr_view matrix, int axis, int64_t first, int64_t end, int64_t step) {
    matrix.offset += first * matrix.strides[axis];
    matrix.shape.sizes[axis] = gr_divide_up(end - first, step);
    matrix.strides[axis] *= step;
    return matrix;
}

// Deals the terms out to `slots` along the axis, and then combines each `group` of neighbouring
// slots into one result. A slot that gets no term would change nothing, and is left out.
static bool reduce_in_slots(gr_backend *device, const gr_matrix_reduce *reduce, int64_t slots,
                            int64_t group, gr_error *error) {
    int axis = reduce->of_columns ? 0 : 1;
    gr_shape shape = reduce->terms.shape;
    int64_t length = shape.sizes[axis];
    slots = shape.sizes[axis] = slots < length ? slots : length;
    gr_view parts;
    if (!gr_allocate_view(device, shape, &parts, error))
        return false;
    bool sums = reduce->op == GR_REDUCE_SUM, ok = true;
    gr_view start = {.dtype = GR_F32, shape, .constant = sums ? 0 : -INFINITY};
    gr_instruction work = {GR_MAP, .inputs = 2, .map = sums ? GR_MAP_ADD : GR_MAP_MAX};
    for (int64_t first = 0; ok && first < length; first += slots) {
        int64_t count = first + slots < length ? slots : length - first;
        work.out = slice(parts, axis, 0, count, 1);
        work.in[0] = first ? work.out : start;
        work.in[1] = slice(reduce->terms, axis, first, first + count, 1);
        ok = device->ops->run(device, &work, error);
    }
    for (int64_t distance = 1; ok && distance < group && distance < slots; distance *= 2) {
        work.in[0] = work.out = slice(parts, axis, 0, slots - distance, 2 * distance);
        work.in[1] = slice(parts, axis, distance, slots, 2 * distance);
        ok = device->ops->run(device, &work, error);
    }
    ok = ok && gr_copy_view(device, reduce->results, slice(parts, axis, 0, slots, group), error);
    device->ops->release(device, parts.buffer);
    return ok;
}

bool gr_reduce_as_teams(gr_launcher *self, const gr_matrix_reduce *reduce, gr_error *error) {
    gr_backend *device = self->device;
    int64_t rows = reduce->terms.shape.sizes[0], columns = reduce->terms.shape.sizes[1];
    gr_row_team team = gr_team_for(columns, self->fusing);
    int64_t strip = (int64_t)team.threads * team.slots;
    if (!reduce->of_columns)
        return reduce_in_slots(device, reduce, strip, strip, error);

    int64_t bands = gr_count_bands(rows, columns, self->fusing), teams = team.in_a_block;
    gr_matrix_reduce first = *reduce, rest = *reduce;
    first.results.shape.sizes[0] = bands;
    if (bands == 1 || reduce->in_bands)
        return reduce_in_slots(device, &first, bands * teams, teams, error);
    if (!gr_allocate_view(device, first.results.shape, &first.results, error))
        return false;
    rest.terms = first.results;
    bool ok = reduce_in_slots(device, &first, bands * teams, teams, error) &&
              gr_reduce_as_teams(self, &rest, error);
    device->ops->release(device, first.results.buffer);
    return ok;
}

// ---- Any device

bool gr_is_plain_view(const gr_view *view) {
    gr_access access = gr_access_of(view, 0);
    return view->dtype == GR_F32 && gr_is_contiguous(&access);
}

static gr_view as_matrix(const gr_view *plain, int64_t rows, int64_t columns) {
    gr_view matrix = dense_view(plain->buffer, GR_SHAPE(rows, columns));
    matrix.offset = plain->offset;
    return matrix;
}

static bool run_reduce(gr_launcher *self, const gr_instruction *work, bool in_bands,
                       gr_error *error) {
    gr_backend *device = self->device;
    gr_view in = work->in[0], out = work->out;
    bool copies_in = !gr_is_plain_view(&in), copies_out = !gr_is_plain_view(&out);
    bool ok = !copies_in || (gr_allocate_view(device, in.shape, &in, error) &&
                             gr_copy_view(device, in, work->in[0], error));
    copies_out = copies_out && ok;
    ok = ok && (!copies_out || gr_allocate_view(device, out.shape, &out, error));

    int64_t reduced = gr_reduced_row(work), columns = reduced ? reduced : gr_kept_row(work);
    int64_t rows = gr_shape_count(&in.shape) / columns;
    gr_matrix_reduce reduce = {work->reduce, !reduced, as_matrix(&in, rows, columns),
                               reduced ? as_matrix(&out, rows, 1) : as_matrix(&out, 1, columns),
                               in_bands};
    ok = ok && self->ops->reduce(self, &reduce, error) &&
         (!copies_out || gr_copy_view(device, work->out, out, error));
    if (copies_out && out.buffer)
        device->ops->release(device, out.buffer);
    if (copies_in && in.buffer)
        device->ops->release(device, in.buffer);
    return ok;
}

bool gr_run_in_order(gr_launcher *self, const gr_instruction *work, gr_error *error) {
    return gr_is_generated_reduce(work, self->fusing)
               ? run_reduce(self, work, false, error)
               : self->device->ops->run(self->device, work, error);
}

bool gr_sum_bands(gr_launcher *self, const gr_instruction *first, gr_error *error) {
    return run_reduce(self, first, true, error);
}
