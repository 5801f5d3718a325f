// Tensors that cross from one device to another, and one product that is spread over several.
#include "distributed/together.h"
#include "distributed/transfer.h"
#include "tensor/call.h"
#include "tensor/compute.h"

#include <gradus/ops.h>
#include <gradus/parallel.h>

#include <math.h>

// A failure of the source's context is passed on to the target's.
static gr_tensor *copy_to(gr_context *target, gr_tensor *tensor) {
    if (!tensor)
        return NULL;
    gr_context *source = tensor->context;
    if (source == target)
        return gr_map(GR_MAP_COPY, tensor);
    gr_tensor *copy = gr_empty(target, tensor->view.dtype, tensor->view.shape);
    gr_scope scope = gr_scope_begin(source);
    gr_tensor *from = gr_as_run(gr_decoded(tensor)), *to = gr_as_run(copy);
    gr_transfer_buffer transfer = {0};
    for (int64_t first = 0; from && to && first < gr_count(from);) {
        gr_tensor *piece = gr_piece_of(from, first, 1);
        if (!gr_pack(&transfer, piece, target) || !gr_unpack(&transfer, gr_piece_of(to, first, 1)))
            break;
        first += gr_count(piece);
    }
    gr_free_transfer_buffer(&transfer);
    gr_scope_end(scope);
    return gr_pass_on_failure(source, &target->error) && gr_ok(target) ? copy : NULL;
}

static bool check_no_gradient(const gr_tensor *tensor, gr_error *error) {
    return !tensor->node || !tensor->context->recording ||
           gr_fail(error, GR_INVALID,
                   "no gradient passes between devices; use gr_detach, or turn off "
                   "gr_record_gradients");
}

gr_tensor *gr_to(gr_context *target, gr_tensor *tensor) {
    gr_call call = GR_CALL_ON(target);
    if (!gr_enter(&call))
        return NULL;
    if (!tensor)
        return gr_leave(&call, gr_refuse(target, "the tensor is NULL"));
    bool ready = gr_pass_on_failure(tensor->context, &target->error) &&
                 check_no_gradient(tensor, &target->error);
    return gr_leave(&call, ready ? copy_to(target, tensor) : NULL);
}

// ---- A product. Rows of the result need only the same rows of a, and all of b.

typedef struct part {
    gr_context *device;
    gr_scope scope;
    int64_t first, rows;
    gr_tensor *a, *b, *product;
    gr_precision precision;
} part;

static void multiply_part(void *parts, int number) {
    part *self = (part *)parts + number;
    gr_precision own = self->device->precision;
    self->device->precision = self->precision;
    self->product = self->rows > 0 ? gr_matmul(self->a, self->b) : NULL;
    self->device->precision = own;
    gr_synchronize(self->device);
}

// Each border is rounded, not each part, so that no row is lost or taken twice.
static bool deal_rows(part *parts, const double *shares, int count, int64_t rows, gr_error *error) {
    double total = 0, before = 0;
    for (int i = 0; shares && i < count; i++)
        total += shares[i] >= 0 ? shares[i] : NAN;
    if (!(shares && total > 0 && isfinite(total)))
        return gr_fail(error, GR_INVALID, "the shares must be finite, at least 0, and not all 0");
    for (int i = 0; i < count; i++) {
        parts[i].first = llround(before / total * (double)rows);
        before += shares[i];
        parts[i].rows = llround(before / total * (double)rows) - parts[i].first;
    }
    return true;
}

static gr_tensor *rows_of(gr_tensor *matrix, const part *p) {
    return gr_view_slice(matrix, matrix->view.shape.rank - 2, p->first, p->rows, 1);
}

static gr_tensor *bring(gr_context *target, gr_tensor *tensor) {
    return tensor && tensor->context == target ? tensor : copy_to(target, tensor);
}

static void multiply_across(gr_tensor *out, gr_tensor *a, gr_tensor *b, gr_context *const *devices,
                            part *parts, int count) {
    gr_context *home = out->context;
    for (part *p = parts; p < parts + count; p++) {
        p->device = devices[p - parts];
        p->scope = gr_scope_begin(p->device);
        p->precision = home->precision;
        if (p->rows > 0)
            p->a = bring(p->device, rows_of(a, p)), p->b = bring(p->device, b);
    }
    gr_run_together(devices, count, multiply_part, parts, &home->error);
    for (part *p = parts; p < parts + count; p++)
        if (gr_pass_on_failure(p->device, &home->error) && p->product)
            gr_map_into(rows_of(out, p), GR_MAP_COPY, bring(home, p->product));
    for (part *p = parts; p < parts + count; p++)
        gr_scope_end(p->scope);
}

gr_tensor *gr_matmul_across(gr_tensor *a, gr_tensor *b, gr_context *const *devices,
                            const double *shares, int count) {
    gr_call call = GR_CALL(a, b);
    if (!gr_enter_real(&call))
        return NULL;
    gr_error *error = &call.context->error;
    part parts[GR_MOST_RANKS] = {0};
    gr_shape shape;
    if (a->view.shape.rank < 2 || b->view.shape.rank < 2)
        return gr_leave(&call, gr_refuse(call.context, "both operands need two axes or more"));
    if (!check_no_gradient(a, error) || !check_no_gradient(b, error) || !gr_check_same_type(a, b) ||
        !gr_product_shape(a, b, &shape) || !gr_check_contexts(devices, count, error) ||
        !deal_rows(parts, shares, count, shape.sizes[shape.rank - 2], error))
        return gr_leave(&call, NULL);
    gr_tensor *out = gr_empty(call.context, a->view.dtype, shape);
    if (out)
        multiply_across(out, a, b, devices, parts, count);
    return gr_leave(&call, out);
}
