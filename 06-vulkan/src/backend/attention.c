// Attention's shaders: which one serves a pass, and with the largest tiles that the device holds.
#include "backend/vulkan_backend.h"

GR_VULKAN_SHADER(attention_forward);
GR_VULKAN_SHADER(attention_query_grads);
GR_VULKAN_SHADER(attention_key_grads);
GR_VULKAN_SHADER(attention_parts);
GR_VULKAN_SHADER(attention_merge);

_Static_assert(sizeof(gr_gpu_attention) <= GR_VULKAN_ARGUMENT_BYTES, "a dispatch carries them");

// As kernels/attention/tiles.glsl names them.
typedef struct shader {
    const gr_gpu_kernel *kernel;
    int64_t own_tiles, results;
} shader;

typedef struct shape {
    uint32_t rows, step_rows, across, thread_rows;
} shape;

static const shader shaders[] = {[GR_PASS_FORWARD] = {&attention_forward, 1, 1},
                                 [GR_PASS_QUERY_GRADS] = {&attention_query_grads, 2, 1},
                                 [GR_PASS_KEY_GRADS] = {&attention_key_grads, 2, 2},
                                 [GR_PASS_PARTS] = {&attention_parts, 1, 1}};

// The best first. The last of each fits the 16 KiB that every device has, at any head size.
static const shape for_tiles[] = {{64, 32, 8, 4}, {32, 32, 8, 4}, {32, 16, 8, 4},
                                  {16, 16, 8, 2}, {16, 8, 8, 2},  {8, 4, 4, 1}};
static const shape for_parts[] = {{GR_DECODED_ROWS, 32, 16, 1},
                                  {GR_DECODED_ROWS, 16, 16, 1},
                                  {GR_DECODED_ROWS, 32, 8, 1},
                                  {GR_DECODED_ROWS, 8, 8, 1}};

static bool fits(const gr_vulkan_device *device, const shader *code, shape s, int64_t runs) {
    int64_t floats = (code->own_tiles * s.rows + 2 * (int64_t)s.step_rows) * (runs + 1) * 4 +
                     code->results * s.rows * (s.step_rows + 8) + (int64_t)s.rows * s.across;
    return s.across <= runs && floats * (int64_t)sizeof(float) <= device->shared_bytes;
}

// A driver for the CPU takes seconds to compile large tiles, so it gets small ones.
static const shape *choose_shape(const gr_gpu_device *device, gr_attention_pass pass,
                                 int64_t runs) {
    const shape *s = pass == GR_PASS_PARTS ? for_parts : for_tiles;
    const shape *last =
        s - 1 + (pass == GR_PASS_PARTS ? sizeof for_parts : sizeof for_tiles) / sizeof *s;
    while (s < last && (!fits((const gr_vulkan_device *)device, &shaders[pass], *s, runs) ||
                        (device->emulated && s->step_rows > 8)))
        s++;
    return s;
}

static gr_attention_tiling tiling(const gr_gpu_device *device, const gr_gpu_attention *attention,
                                  gr_attention_pass pass) {
    uint32_t halves = attention->queries.dtype != GR_F32;
    if (pass == GR_PASS_MERGE)
        return (gr_attention_tiling){&attention_merge, .constants = {GR_LARGEST_HEAD / 4, halves}};

    const shader *code = &shaders[pass];
    uint32_t runs = attention->head_size > 64 ? 32 : attention->head_size > 32 ? 16 : 8;
    const shape *s = choose_shape(device, pass, runs);
    uint32_t threads = s->rows / s->thread_rows * s->across;
    int64_t thread_runs = s->thread_rows * runs / s->across;
    // Even if the driver unrolls nothing, a product loops less than four times for each vector that
    // it multiplies, and all the rest no more than one product does.
    int64_t products = code->own_tiles + code->results;
    return (gr_attention_tiling){
        code->kernel,
        s->rows,
        s->step_rows,
        .constants = {threads, halves, s->rows, s->step_rows, runs, s->across, s->thread_rows},
        .step_iterations = (products + 1) * 4 * thread_runs * s->step_rows,
        .carried_floats = 4 * (code->results * thread_runs + s->thread_rows) * threads};
}

const gr_attention_kernels gr_vulkan_attention = {tiling};
