// A small network, with the tensors that its training step reads and writes.
#pragma once

#include "fused.h"

typedef struct student {
    gr_context *context;
    gr_module *model;
    gr_linear *layers[2];
    gr_optimizer *optimizer;
    gr_tensor *x, *labels, *loss;
} student;

enum { STUDENT_BATCH = 6, STUDENT_INPUTS = 7, STUDENT_CLASSES = 5 };

student make_student(gr_context *owner);
void free_student(student *s);

// Writes batch `number`, and that step's learning rate.
void give_batch(student *s, int number);
void train_student(student *s);
