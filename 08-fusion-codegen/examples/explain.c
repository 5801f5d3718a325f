// Shows what each pass of the compiler makes of a function and its gradient.
#include <gradus/autograd.h>
#include <gradus/fusion.h>
#include <gradus/ops.h>

#include <string.h>

static gr_tensor *softmax(gr_tensor *x) {
    return gr_softmax(x, 1);
}

// Two layers, which share their weights to keep this short.
static gr_tensor *layers(gr_tensor *x) {
    gr_tensor *w = gr_slice(x, 1, 0, 2, 1);
    return gr_matmul(w, gr_relu(gr_matmul(w, x)));
}

static const char *const function_names[] = {"log", "gelu", "softmax", "layers", NULL};
static gr_tensor *(*const functions[])(gr_tensor *) = {gr_log, gr_gelu, softmax, layers};

// In the order of gr_report.
static const char *const report_names[] = {"trace",    "graph", "groups", "dot",  "memory",
                                           "launches", "c",     "cuda",   "glsl", NULL};

static int find(const char *name, const char *const *names) {
    for (int i = 0; names[i]; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    return -1;
}

int main(int argc, char **argv) {
    int function = argc == 3 ? find(argv[1], function_names) : -1;
    int report = argc == 3 ? find(argv[2], report_names) : -1;
    if (function < 0 || report < 0) {
        fprintf(stderr,
                "Usage: %s log|gelu|softmax|layers "
                "trace|graph|groups|dot|memory|launches|c|cuda|glsl\n",
                argv[0]);
        return 2;
    }
    gr_context *context = gr_open("fused:cpu");
    const float values[] = {1, 2, 4, 0.5F, 8, 10};
    gr_tensor *x = gr_require_grad(gr_from(context, GR_F32, GR_SHAPE(2, 3), values));

    // Only y and the gradient outlive the scope. Nothing runs, since nothing is read.
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *y = functions[function](x);
    gr_backward(gr_sum(y, GR_ALL_AXES));
    gr_scope_return(scope, y);

    const char *text = gr_explain(context, (gr_report)report);
    fputs(text ? text : gr_error_message(context), text ? stdout : stderr);
    gr_close(context);
    return text ? 0 : 1;
}
