// A run is up to 16 bytes of neighbouring elements, which move as one vector where they all exist.
#define run_bits uvec4
const bool READ_ONLY = true, WRITABLE = false; // which only CUDA has a use for

layout(buffer_reference, buffer_reference_align = 16) buffer whole_vector {
    uvec4 bits;
};
layout(buffer_reference, buffer_reference_align = 8) buffer half_vector {
    uvec2 bits;
};

// The elements are set in rising order.
void set_half(inout uvec4 to, uint e, uint bits) {
    to[e / 2] = e % 2 == 1 ? to[e / 2] | bits << 16 : bits;
}

uint half_in(uvec4 from, uint e) {
    return from[e / 2] >> e % 2 * 16 & 0xFFFFu;
}

uvec4 load_halves(array a, uint run, uint count) {
    if (count == run)
        return run == 8 ? whole_vector(uint64_t(a)).bits
                        : uvec4(half_vector(uint64_t(a)).bits, 0, 0);
    uvec4 to = uvec4(0);
    ROLLED for (uint e = 0; e < count; e++)
        set_half(to, e, uint(f16_element(uint64_t(a + 2 * e)).item));
    return to;
}

void store_halves(array a, uint run, uint count, uvec4 from) {
    if (count < run) {
        ROLLED for (uint e = 0; e < count; e++)
            f16_element(uint64_t(a + 2 * e)).item = uint16_t(half_in(from, e));
    } else if (run == 8) {
        whole_vector(uint64_t(a)).bits = from;
    } else {
        half_vector(uint64_t(a)).bits = from.xy;
    }
}

uvec4 load_run_f32(array a, int64_t i, uint run, uint count, bool read_only) {
    if (count == run)
        return whole_vector(uint64_t(a + i * 4)).bits;
    uvec4 to = uvec4(0);
    ROLLED for (uint e = 0; e < count; e++)
        to[e] = floatBitsToUint(load_f32(a, i + e));
    return to;
}

void store_run_f32(array a, int64_t i, uint run, uint count, uvec4 from) {
    if (count == run) {
        whole_vector(uint64_t(a + i * 4)).bits = from;
        return;
    }
    ROLLED for (uint e = 0; e < count; e++)
        store_f32(a, i + e, uintBitsToFloat(from[e]));
}

#define element_f32(from, e) uintBitsToFloat(from[e])
#define element_f16(from, e) f16_to_f32(half_in(from, e))
#define element_bf16(from, e) bf16_to_f32(half_in(from, e))
#define set_element_f32(to, e, x) to[e] = floatBitsToUint(x)
#define set_element_f16(to, e, x) set_half(to, e, f32_to_f16(x))
#define set_element_bf16(to, e, x) set_half(to, e, f32_to_bf16(x))
#define load_run_f16(a, i, run, count, read_only) load_halves(a + int64_t(i) * 2, run, count)
#define load_run_bf16 load_run_f16
#define store_run_f16(a, i, run, count, from) store_halves(a + int64_t(i) * 2, run, count, from)
#define store_run_bf16 store_run_f16
