// A compound operation that exists only to be tested, and a device that may run it.
//
// Of a to f [2, 3], g [3] and h [], with the attributes s and t, `blend` makes
//     s · (a · b + c),   d · e − f + t   and   g · h.
#pragma once

#include "support.h"
#include "tensor/compute.h"

typedef struct blend_device {
    bool accepts;
    bool cannot_load; // its kernel, for lack of memory
    int runs;         // of the compound instruction
} blend_device;

extern blend_device blender;

// Opens `context`, and teaches its device the instruction. The device's buffers must be the host's.
void open_blender(const char *device, bool accepts);

typedef struct operands {
    gr_tensor *in[GR_COMPOUND_INPUTS], *out[GR_COMPOUND_OUTPUTS];
} operands;

operands example_operands(void);
void assert_example_results(const operands *o);

// With s = 2 and t = 10, as a public function would do it. Only the last output has a gradient.
void blend(const operands *o);

// The tests that hold on any such device, whether it accepts or declines. Returns how many failed.
int run_blend_tests(const char *device);
