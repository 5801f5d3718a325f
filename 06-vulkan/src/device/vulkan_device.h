// One open Vulkan device: its queue, its memory and its pipelines. It fills in the table of
// gpu/device.h. What is declared here is for code that knows it has Vulkan.
//
// Work is recorded into a command buffer, with a barrier wherever it depends on earlier work, and
// is submitted only when a result is needed, the buffer is full, or its budget is spent
// (gpu/cost.h).
//
// The environment is read when a device is opened:
//     GRADUS_VULKAN_LOADER=PATH    the library to open in place of libvulkan.so.1
//     GRADUS_VULKAN_VALIDATE=1     turns on the validation layer, with synchronization validation.
//                                  A message fails the next call that waits; one that is left when
//                                  the device is closed is printed and aborts the program.
// and, so that tests on one device take the paths of every other:
//     GRADUS_VULKAN_TRANSFERS=staged|direct
//     GRADUS_VULKAN_FAR=1          every shader reaches its arrays through addresses
//     GRADUS_VULKAN_RANGE=BYTES    lowers the limit on a descriptor's range
//     GRADUS_VULKAN_GROUPS=COUNT   lowers the limit on the groups of one dispatch
//     GRADUS_VULKAN_BUDGET=COST    lowers the budget of one submission
#pragma once

#include "gpu/device.h"

// ---- The devices of this machine, numbered in this order of kinds.

typedef enum gr_vulkan_kind {
    GR_VULKAN_DISCRETE,
    GR_VULKAN_INTEGRATED,
    GR_VULKAN_OTHER,
    GR_VULKAN_CPU,
} gr_vulkan_kind;

typedef struct gr_vulkan_description {
    gr_vulkan_kind kind;
    char model[96], driver[64];
    const char *lacks; // NULL, or a feature for want of which it will not open
} gr_vulkan_description;

enum { GR_VULKAN_MOST_DEVICES = 32 };

// Describes the devices without opening them, and returns how many there are. If there are none,
// `error` says why.
int gr_vulkan_survey(gr_vulkan_description found[GR_VULKAN_MOST_DEVICES], gr_error *error);

// ---- An open device.

// Of all devices, for a harness that does not know which ones the engine has opened.
extern _Atomic uint64_t gr_vulkan_all_dispatches, gr_vulkan_all_barriers;

// A subgroup can multiply m × k by k × n in f16, and add up in f32.
typedef struct gr_vulkan_shape {
    uint32_t m, n, k;
} gr_vulkan_shape;

enum { GR_VULKAN_MOST_SHAPES = 8 };

typedef struct gr_vulkan_device {
    gr_gpu_device gpu; // emulated if it runs on the CPU
    char driver[64];   // its name and version

    // All read from the device.
    int64_t most_threads; // in a workgroup
    int64_t shared_bytes; // likewise
    int64_t subgroup_size;
    gr_vulkan_shape shapes[GR_VULKAN_MOST_SHAPES]; // of its matrix units
    int shape_count;
} gr_vulkan_device;

extern const gr_gpu_calls gr_vulkan_calls;

gr_vulkan_device *gr_vulkan_open(int number, gr_error *error);
void gr_vulkan_close(gr_vulkan_device *device);

// ---- Shaders. kernels/arrays.glsl is their side of this. A grid has groups along x only: any
// number below 2³², whatever the device's limit.

// Defines `static const gr_gpu_kernel gemm_naive` for kernels/gemm/naive.comp. Each shader is
// compiled twice: to reach its arrays through descriptors, and through 64-bit addresses. The second
// is used when an array is larger than a descriptor may be.
#define GR_VULKAN_SHADER(file)                                              \
    extern const unsigned char gr_spirv_##file[], gr_spirv_##file##_far[];  \
    extern const size_t gr_spirv_##file##_size, gr_spirv_##file##_far_size; \
    static const gr_gpu_kernel file = {                                     \
        .name = #file,                                                      \
        .code = {gr_spirv_##file, gr_spirv_##file##_far},                   \
        .bytes = {&gr_spirv_##file##_size, &gr_spirv_##file##_far_size}}

enum { GR_VULKAN_ARGUMENT_BYTES = 4096, GR_VULKAN_MOST_ADDRESSED = GR_VULKAN_ARGUMENT_BYTES / 8 };
