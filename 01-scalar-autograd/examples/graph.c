// Differentiates y = u + u², where u = x², and draws the graph.
#include <gradus/value.h>

#include <stdbool.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        fprintf(stderr, "usage: %s [FILE]\nDraws the graph in FILE (graph.dot).\n", argv[0]);
        return 2;
    }
    const char *path = argc == 2 ? argv[1] : "graph.dot";

    gr_tape *tape = gr_tape_create();
    gr_value x = gr_value_new(tape, 3);
    gr_value u = gr_value_pow(x, 2);
    gr_value y = gr_value_add(u, gr_value_pow(u, 2));
    gr_value_backward(y);
    printf("y = %g, dy/du = %g, dy/dx = %g\n", gr_value_data(y), gr_value_grad(u),
           gr_value_grad(x));

    gr_value_name names[] = {{x, "x"}, {u, "u"}, {y, "y"}};
    bool drawn = gr_value_write_dot(y, names, 3, path) == GR_OK;
    if (drawn)
        printf("wrote %s; to see it: dot -Tsvg -O %s\n", path, path);
    else
        fprintf(stderr, "%s\n", gr_tape_error(tape));

    bool right = gr_value_grad(x) == 114;
    gr_tape_destroy(tape);
    return drawn && right ? 0 : 1;
}
