// The host's half of the map instruction.
#include "backend/instructions.h"

GR_VULKAN_SHADER(backend_map_integers);
GR_VULKAN_SHADER(backend_map_reals);
GR_VULKAN_SHADER(backend_map_vectors);

enum { CONSTANT = 255 };

#define MARK(name, inputs, expression) [GR_MAP_##name] = true,
static const bool is_long_row[GR_MAP_OP_COUNT] = {GR_MAP_OPS_REAL(MARK)};

// kernels/backend/map.glsl's.
typedef struct arguments {
    gr_walk walk;
    int64_t integer_constants[GR_MAX_INPUTS];
    float real_constants[GR_MAX_INPUTS];
    uint32_t dtypes[GR_WALK_VIEWS], op;
} arguments;

static bool dispatch(gr_vulkan_device *device, const gr_vulkan_shader *shader, gr_vulkan_work work,
                     const arguments *p, gr_error *error) {
    work.shader = shader;
    work.groups = gr_divide_up(p->walk.count, GR_VULKAN_THREADS);
    work.arguments = p;
    work.argument_bytes = sizeof *p;
    return gr_vulkan_dispatch(device, &work, error);
}

// The last elements of a single row, which make no whole vector.
static bool map_remainder(gr_vulkan_device *device, gr_vulkan_work work, arguments p,
                          gr_error *error) {
    int64_t done = p.walk.count / 4 * 4;
    p.walk.count -= done;
    for (int n = 0; n < GR_WALK_VIEWS; n++)
        gr_vulkan_skip(&work.arrays[n], done * p.walk.axes[0].strides[n], GR_F32);
    return dispatch(device, &backend_map_reals, work, &p, error);
}

bool gr_vulkan_map(gr_vulkan_device *device, const gr_instruction *map, gr_error *error) {
    gr_map_plan plan = gr_plan_map(map);
    arguments p = {.walk = plan.walk,
                   .dtypes = {map->out.dtype, CONSTANT, CONSTANT, CONSTANT},
                   .op = map->map};
    bool own_pipeline = plan.vectors || is_long_row[map->map];
    gr_vulkan_work work = {.constants = {gr_vulkan_is_long(&plan.walk), own_pipeline ? p.op : 0},
                           .arrays = {gr_vulkan_array_of(&map->out, true)}};
    for (int n = 0; n < map->inputs; n++) {
        const gr_view *in = &map->in[n];
        work.arrays[1 + n] = gr_vulkan_array_of(in, false);
        p.dtypes[1 + n] = in->buffer ? (uint32_t)in->dtype : CONSTANT;
        p.real_constants[n] = (float)in->constant;
        p.integer_constants[n] = gr_real_to_integer(in->constant);
    }
    if (!plan.vectors)
        return dispatch(device, plan.real ? &backend_map_reals : &backend_map_integers, work, &p,
                        error);
    if (p.walk.count % 4 != 0 && !map_remainder(device, work, p, error))
        return false;
    gr_walk_by_fours(&p.walk);
    return dispatch(device, &backend_map_vectors, work, &p, error);
}
