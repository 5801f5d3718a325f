// One open Vulkan device: its queue, its memory and its pipelines. The back end, the ladders and
// later chapters all work through this. A call that fails returns false or NULL and says why in
// `error`.
//
// Work is recorded into a command buffer, with a barrier wherever it depends on earlier work, and
// is submitted only when a result is needed or the buffer is full. A device serves one thread at a
// time. Once it is lost, every call fails.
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
#pragma once

#include "base/error.h"
#include "tensor/pool.h"

#include <stdint.h>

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

// All zero just after opening.
typedef struct gr_vulkan_counts {
    int64_t submissions, dispatches; // a replay counts as one dispatch
    int64_t barriers; // for hazards; the one that ends each submission is not counted
    int64_t objects;  // Vulkan objects created
} gr_vulkan_counts;

// Of all devices, for a harness that does not know which ones the engine has opened.
extern _Atomic uint64_t gr_vulkan_all_dispatches, gr_vulkan_all_barriers;

// A subgroup can multiply m × k by k × n in f16, and add up in f32.
typedef struct gr_vulkan_shape {
    uint32_t m, n, k;
} gr_vulkan_shape;

enum { GR_VULKAN_MOST_SHAPES = 8 };

typedef struct gr_vulkan_device {
    char name[32];   // "vulkan:0"
    char model[96];  // "AMD Radeon RX 7800 XT"
    char driver[64]; // its name and version
    bool emulated;   // it runs on the CPU

    // All read from the device.
    int64_t most_threads; // in a workgroup
    int64_t shared_bytes; // likewise
    int64_t subgroup_size;
    gr_vulkan_shape shapes[GR_VULKAN_MOST_SHAPES]; // of its matrix units
    int shape_count;
    // How many loop iterations one thread may run, all its loops together. Some drivers cut loops
    // off without a word, so this is measured. INT64_MAX where they do not.
    int64_t most_iterations;

    gr_vulkan_counts counts;
    const struct gr_vulkan_epilogue *epilogue; // of the next products: see vulkan_gemm/product.h
} gr_vulkan_device;

gr_vulkan_device *gr_vulkan_open(int number, gr_error *error);
void gr_vulkan_close(gr_vulkan_device *device);

bool gr_vulkan_synchronize(gr_vulkan_device *device, gr_error *error);

// ---- Memory. It is pooled, and may be released as soon as the last work that uses it is recorded.

typedef struct gr_vulkan_buffer gr_vulkan_buffer;

gr_vulkan_buffer *gr_vulkan_allocate(gr_vulkan_device *device, size_t bytes, gr_error *error);
void gr_vulkan_release(gr_vulkan_device *device, gr_vulkan_buffer *buffer); // NULL is fine
uint64_t gr_vulkan_buffer_address(const gr_vulkan_buffer *buffer);

// An upload has read its source when it returns, and a download has filled its target. An upload
// takes its turn among the recorded work and waits for none of it. A download waits for all.
bool gr_vulkan_upload(gr_vulkan_device *device, gr_vulkan_buffer *buffer, size_t offset,
                      const void *source, size_t bytes, gr_error *error);
bool gr_vulkan_download(gr_vulkan_device *device, gr_vulkan_buffer *buffer, size_t offset,
                        void *target, size_t bytes, gr_error *error);
bool gr_vulkan_copy(gr_vulkan_device *device, gr_vulkan_buffer *target, size_t target_offset,
                    gr_vulkan_buffer *source, size_t source_offset, size_t bytes, gr_error *error);

// ---- Shaders. kernels/arrays.glsl is their side of this.

// Each is compiled twice: to reach its arrays through descriptors, and through 64-bit addresses.
// The second is used when an array is larger than a descriptor may be.
typedef struct gr_vulkan_shader {
    const char *name;
    const unsigned char *spirv[2];
    const size_t *bytes[2];
} gr_vulkan_shader;

// Defines `static const gr_vulkan_shader gemm_naive` for kernels/gemm/naive.comp.
#define GR_VULKAN_SHADER(name)                                                      \
    extern const unsigned char gr_spirv_##name[], gr_spirv_##name##_far[];          \
    extern const size_t gr_spirv_##name##_size, gr_spirv_##name##_far_size;         \
    static const gr_vulkan_shader name = {#name,                                    \
                                          {gr_spirv_##name, gr_spirv_##name##_far}, \
                                          {&gr_spirv_##name##_size, &gr_spirv_##name##_far_size}}

enum {
    GR_VULKAN_ARRAYS = 4,
    GR_VULKAN_CONSTANTS = 12,
    GR_VULKAN_ARGUMENT_BYTES = 1024,
    GR_VULKAN_MOST_ADDRESSED = GR_VULKAN_ARGUMENT_BYTES / 8
};

// The part of a buffer that a shader touches. The shader's element 0 is at `offset`, which needs
// only the element's alignment. A buffer starts on a multiple of 16 bytes or more.
typedef struct gr_vulkan_array {
    gr_vulkan_buffer *buffer; // NULL for one that this dispatch does not use
    size_t offset, bytes;
    bool written;
} gr_vulkan_array;

typedef struct gr_vulkan_work {
    const gr_vulkan_shader *shader;
    uint32_t
        constants[GR_VULKAN_CONSTANTS]; // specialization constants, by id; each set is a pipeline
    bool whole_subgroups; // each has `subgroup_size` threads; only on a device with shapes
    int64_t groups;       // any number below 2³², whatever the device's limit
    gr_vulkan_array arrays[GR_VULKAN_ARRAYS];
    const gr_vulkan_array *addressed; // any more, whose addresses are among the arguments
    int addressed_count;
    const void *arguments; // copied, for the shader's ARGUMENTS block
    size_t argument_bytes;
} gr_vulkan_work;

bool gr_vulkan_dispatch(gr_vulkan_device *device, const gr_vulkan_work *work, gr_error *error);

// Which of the shader's two forms that would use.
bool gr_vulkan_is_far(gr_vulkan_device *device, const gr_vulkan_work *work);

// ---- The device's own clock, around the work that is recorded between the two. Stopping waits.

bool gr_vulkan_start_clock(gr_vulkan_device *device, gr_error *error);
bool gr_vulkan_stop_clock(gr_vulkan_device *device, double *seconds, gr_error *error);
