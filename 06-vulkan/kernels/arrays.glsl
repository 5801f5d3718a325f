// How every shader reaches its arguments, its arrays and its number. src/device/vulkan_device.h is the
// host's side of this.
//
//     ARGUMENTS { float factor; } p;
//     ARRAY(0, readonly, float, 4, values)    // slot, access, type, its size, name
//     ... p.factor * AT(values, i) ...
//
// A slot may be declared several times, with different types.
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

// The same for every shader, and filled in by gr_vulkan_dispatch.
layout(push_constant) uniform placement_block {
    uint64_t addresses[4]; // of each array's element 0
    uvec4 skipped;         // the bytes from where its descriptor starts to there
    uint first_group;      // work beyond the limit on groups is several dispatches
} placement;

uint group_number() {
    return placement.first_group + gl_WorkGroupID.x;
}

// Laid out as C lays out a struct.
#define ARGUMENTS layout(binding = 4, scalar) uniform arguments_block

#ifdef FAR
#extension GL_EXT_buffer_reference : require
#define index_t uint64_t
#define ARRAY(slot, access, type, size, name)                                            \
    layout(buffer_reference, buffer_reference_align = size) access buffer name##_block { \
        type item;                                                                       \
    };                                                                                   \
    name##_block name##_at(index_t i) {                                                  \
        return name##_block(placement.addresses[slot] + i * size);                       \
    }
#define AT(name, i) name##_at(index_t(i)).item
#else
#define index_t uint
#define ARRAY(slot, access, type, size, name)                  \
    layout(binding = slot, std430) access buffer name##_block { \
        type name##_items[];                                   \
    };                                                         \
    index_t name##_at(index_t i) {                             \
        return placement.skipped[slot] / size + i;             \
    }
#define AT(name, i) name##_items[name##_at(index_t(i))]
#endif
