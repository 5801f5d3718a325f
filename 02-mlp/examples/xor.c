// Learns XOR, which no single neuron can: no straight line parts its ones from its zeros.
#include <gradus/mlp.h>

#include <stdio.h>

static const double inputs[4][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 1}};
static const double targets[4] = {0, 1, 1, 0};

int main(void) {
    gr_tape *tape = gr_tape_create();
    gr_mlp *mlp = gr_mlp_create(tape, (size_t[]){2, 4, 1}, 3, GR_NEURON_TANH, 1);
    size_t mark = gr_tape_mark(tape);
    gr_value output;

    for (int step = 0; step < 500; step++) {
        gr_tape_zero_grads(tape);
        for (int i = 0; i < 4; i++) {
            gr_mlp_forward(mlp, inputs[i], 2, &output, 1);
            gr_value_backward(gr_value_scale(gr_value_mse(tape, &output, &targets[i], 1), 0.25));
            gr_tape_rewind(tape, mark);
        }
        gr_value_sgd(tape, gr_mlp_parameters(mlp), gr_mlp_parameter_count(mlp), 0.1);
    }

    int right = 0;
    for (int i = 0; i < 4; i++) {
        gr_mlp_forward(mlp, inputs[i], 2, &output, 1);
        printf("%g xor %g = %.3f\n", inputs[i][0], inputs[i][1], gr_value_data(output));
        right += (gr_value_data(output) > 0.5) == (targets[i] > 0.5);
    }
    printf("accuracy %d%%\n", right * 25);

    if (gr_tape_status(tape) != GR_OK)
        fprintf(stderr, "%s\n", gr_tape_error(tape));
    gr_mlp_destroy(mlp);
    gr_tape_destroy(tape);
    return right == 4 ? 0 : 1;
}
