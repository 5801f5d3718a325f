// A tensor as text: nested brackets, one row to a line.
#include "tensor/call.h"

#include <inttypes.h>

// Past MOST_SHOWN elements, a long axis shows only EDGE of them at each end.
enum { MOST_SHOWN = 1000, EDGE = 3 };

static void print_element(const gr_tensor *tensor, const int64_t *position, FILE *stream) {
    gr_scope scope = gr_scope_begin(tensor->context);
    gr_tensor *element = gr_alias(tensor);
    if (element) {
        element->view.offset = gr_view_offset(&tensor->view, position);
        element->view.shape = GR_SCALAR;
    }
    int64_t integer = 0;
    if (tensor->view.dtype != GR_I64)
        fprintf(stream, gr_is_real(tensor->view.dtype) ? "%g" : "%.0f", gr_item(element));
    else if (gr_read(element, &integer, sizeof integer) == GR_OK) // a double would round it
        fprintf(stream, "%" PRId64, integer);
    gr_scope_end(scope);
}

static void print_axis(const gr_tensor *tensor, int axis, int64_t *position, FILE *stream) {
    const gr_shape *shape = &tensor->view.shape;
    if (axis == shape->rank) {
        print_element(tensor, position, stream);
        return;
    }
    int64_t size = shape->sizes[axis];
    bool shorten = gr_count(tensor) > MOST_SHOWN && size > 2 * (int64_t)EDGE;
    fputc('[', stream);
    for (int64_t i = 0; i < size && gr_ok(tensor->context); i++) {
        if (i > 0 && axis == shape->rank - 1)
            fputs(", ", stream);
        else if (i > 0)
            fprintf(stream, ",\n%*s", axis + 1, "");
        position[axis] = i;
        if (shorten && i == EDGE) {
            fputs("...", stream);
            i = size - EDGE - 1;
        } else {
            print_axis(tensor, axis + 1, position, stream);
        }
    }
    fputc(']', stream);
}

gr_status gr_print(gr_tensor *tensor, FILE *stream) {
    gr_call call = GR_CALL(tensor);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (!stream) {
        gr_refuse(call.context, "the stream is NULL");
        return gr_leave_status(&call);
    }
    fprintf(stream, "%s %s\n", gr_element_name(tensor->view.dtype),
            gr_describe_shape(tensor->view.shape).text);
    if (gr_count(tensor) == 0)
        fputs("[]", stream);
    else
        print_axis(tensor, 0, (int64_t[GR_MAX_RANK]){0}, stream);
    if (fputc('\n', stream) == EOF || ferror(stream))
        gr_fail(&call.context->error, GR_IO, "the stream cannot be written");
    return gr_leave_status(&call);
}
