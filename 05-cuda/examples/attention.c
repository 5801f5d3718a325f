// One head of causal attention on a GPU: forward, backward, and then the last query alone, as a GPT
// would decode it. The two ways must agree on that query's output.
#include <gradus/autograd.h>
#include <gradus/ops.h>

#include <stdio.h>

enum { LENGTH = 256, HEAD_SIZE = 64 };

static gr_tensor *random_head(gr_context *context) {
    return gr_require_grad(gr_normal(context, GR_F32, GR_SHAPE(1, 1, LENGTH, HEAD_SIZE), 0, 1));
}

static gr_tensor *last_row(gr_tensor *x) {
    return gr_slice(x, 2, LENGTH - 1, LENGTH, 1);
}

static gr_tensor *attend(gr_tensor *queries, gr_tensor *keys, gr_tensor *values) {
    return gr_scaled_dot_product_attention(queries, keys, values, NULL, 0, GR_CAUSAL_LOWER_RIGHT, 0,
                                           NULL);
}

int main(int argc, char **argv) {
    if (argc != 2 || argv[1][0] == '-') {
        fprintf(stderr, "Usage: %s DEVICE\nDEVICE is cuda:0, or gpusim:0 without a GPU.\n",
                argv[0]);
        return 2;
    }
    gr_context *context = gr_open(argv[1]);
    gr_tensor *queries = random_head(context), *keys = random_head(context);
    gr_tensor *values = random_head(context);
    gr_tensor *all = attend(queries, keys, values);
    gr_tensor *error = gr_sub(attend(last_row(queries), keys, values), last_row(all));
    double squared_error = gr_item(gr_sum(gr_mul(error, error), GR_ALL_AXES));
    gr_backward(gr_sum(all, GR_ALL_AXES));

    bool ran = gr_synchronize(context) == GR_OK, agrees = ran && squared_error < 1e-10;
    if (ran)
        printf("Decoding %s with the full pass.\n", agrees ? "agrees" : "disagrees");
    else
        fprintf(stderr, "%s\n", gr_error_message(context));
    gr_close(context);
    return agrees ? 0 : 1;
}
