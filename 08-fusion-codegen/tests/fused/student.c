#include "student.h"

#include <math.h>

student make_student(gr_context *owner) {
    gr_seed(owner, 5);
    student s = {owner, gr_module_create(owner, GR_F32), .loss = NULL};
    s.layers[0] = gr_linear_create(s.model, "hidden", STUDENT_INPUTS, 9);
    s.layers[1] = gr_linear_create(s.model, "output", 9, STUDENT_CLASSES);
    s.optimizer = gr_adamw(s.model, 0.01);
    gr_optimizer_set(s.optimizer, GR_CLIP_NORM, 0.5);
    s.x = gr_zeros(owner, GR_F32, GR_SHAPE(STUDENT_BATCH, STUDENT_INPUTS));
    s.labels = gr_zeros(owner, GR_I32, GR_SHAPE(STUDENT_BATCH));
    return s;
}

void free_student(student *s) {
    gr_release(s->loss);
    gr_module_destroy(s->model);
}

void give_batch(student *s, int number) {
    float x[STUDENT_BATCH * STUDENT_INPUTS];
    int32_t labels[STUDENT_BATCH];
    for (int i = 0; i < STUDENT_BATCH * STUDENT_INPUTS; i++)
        x[i] = sinf((float)(i * i + number));
    for (int i = 0; i < STUDENT_BATCH; i++)
        labels[i] = (i + number) % STUDENT_CLASSES;
    gr_write(s->x, x, sizeof x);
    gr_write(s->labels, labels, sizeof labels);
    gr_optimizer_set(s->optimizer, GR_LEARNING_RATE, 0.05 / (1 + number));
}

void train_student(student *s) {
    gr_release(s->loss);
    gr_scope scope = gr_scope_begin(s->context);
    gr_tensor *hidden = gr_dropout(gr_gelu(gr_linear_forward(s->layers[0], s->x)), 0.25);
    s->loss = gr_keep(gr_cross_entropy(gr_linear_forward(s->layers[1], hidden), s->labels));
    gr_module_zero_grad(s->model);
    gr_backward(s->loss);
    gr_scope_end(scope);
    gr_optimizer_step(s->optimizer);
}
