// Finds √2 by walking down the gradient of (x² − 2)². Every training loop has this shape.
#include <gradus/value.h>

#include <math.h>
#include <stdio.h>

int main(void) {
    gr_tape *tape = gr_tape_create();
    gr_value x = gr_value_new(tape, 1);
    size_t mark = gr_tape_mark(tape);

    for (int step = 0; step <= 15; step++) {
        gr_tape_zero_grads(tape);
        gr_value loss = gr_value_pow(gr_value_shift(gr_value_mul(x, x), -2), 2);
        gr_value_backward(loss);
        if (step % 5 == 0)
            printf("step %2d  x %.9f  loss %.1e\n", step, gr_value_data(x), gr_value_data(loss));
        gr_tape_rewind(tape, mark);
        gr_value_set(x, gr_value_data(x) - 0.05 * gr_value_grad(x));
    }

    double miss = fabs(gr_value_data(x) - sqrt(2));
    if (gr_tape_status(tape) != GR_OK)
        fprintf(stderr, "%s\n", gr_tape_error(tape));
    gr_tape_destroy(tape);
    return miss < 1e-9 ? 0 : 1;
}
