// Views share their storage, and gradients find their way back through them.
#include <gradus/autograd.h>
#include <gradus/ops.h>

int main(void) {
    gr_context *context = gr_open("ref");
    gr_tensor *x = gr_reshape(gr_arange(context, GR_F32, 6), GR_SHAPE(2, 3));

    puts("x, transposed:");
    gr_print(gr_transpose(x, 0, 1), stdout);

    puts("x, after writing 9 to a slice of it:");
    gr_assign(gr_slice(x, 1, 1, 2, 1), gr_full(context, GR_F32, GR_SCALAR, 9));
    gr_print(x, stdout);

    puts("the gradient of sum(x * row), for a row that is broadcast:");
    gr_tensor *row = gr_require_grad(gr_full(context, GR_F32, GR_SHAPE(3), 1));
    gr_backward(gr_sum(gr_mul(x, row), GR_ALL_AXES));
    gr_print(gr_grad(row), stdout);

    bool worked = gr_synchronize(context) == GR_OK;
    puts("and a mistake:");
    gr_relu(gr_matmul(x, x));
    puts(gr_error_message(context));
    gr_close(context);
    return worked ? 0 : 1;
}
