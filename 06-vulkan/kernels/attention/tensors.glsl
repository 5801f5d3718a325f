// How attention's shaders read and write their tensors, and which keys a query may see. There are
// more tensors than slots, so all are reached by address, in the near form as in the far one.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#include "arrays.glsl"
#include "element.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const bool halves = false; // the type is f16 or bf16

// gpu/attention_arguments.h
struct tensor_t {
    uint64_t address, sample_stride, head_stride, row_stride, column_stride;
    uint dtype, vectors;
};
ARGUMENTS {
    tensor_t queries, keys, values, outs, log_totals, mask, lengths;
    tensor_t out_grad, query_grad, key_grad, value_grad;
    tensor_t row_terms, part_sums, part_statistics, carried;
    int batch, heads, key_heads, query_count, key_count, head_size;
    int causality;
    float scale;
    int parts, part_length;
    int first_step, last_step, steps;
} p;
const int CAUSAL_FROM_START = 1, CAUSAL_TO_END = 2; // gr_causality

// Defines what makes an address into a variable: at_float(address).item.
#define POINTER(name, type, size) \
    layout(buffer_reference, buffer_reference_align = size) buffer name { type item; };
POINTER(at_byte, uint8_t, 1)
POINTER(at_half, uint16_t, 2)
POINTER(at_int, int, 4)
POINTER(at_float, float, 4)
POINTER(at_vec2, vec2, 8)
POINTER(at_vec4, vec4, 16)
POINTER(at_uvec2, uvec2, 8)
POINTER(at_uvec4, uvec4, 16)

#define INFINITY uintBitsToFloat(0x7F800000u)

// The address of a row, whose elements have `size` bytes.
uint64_t row_of(tensor_t tensor, int item, int head, int row, uint size) {
    return tensor.address + size * (uint(item) * tensor.sample_stride +
                                    uint(head) * tensor.head_stride + uint(row) * tensor.row_stride);
}

// One head of one sample. It is read and written in runs of four elements along a row, and all that
// lies outside it reads as zero.
struct matrix_t {
    uint64_t start, row_bytes;
    int rows;
};

const uint element_bytes = halves ? 2 : 4;

matrix_t matrix_of(tensor_t tensor, int item, int head, int rows) {
    uint64_t start = row_of(tensor, item, head, 0, element_bytes);
    return matrix_t(start, tensor.row_stride * element_bytes, rows);
}

bool is_inside(matrix_t matrix, int row, int run) {
    return row < matrix.rows && 4 * run < p.head_size;
}

uint64_t run_of(matrix_t matrix, int row, int run) {
    return matrix.start + uint(row) * matrix.row_bytes + uint(run) * 4 * element_bytes;
}

// Starts to load a run. Nothing waits for memory until `widen` looks at the bits.
uvec4 fetch_run(matrix_t matrix, int row, int run) {
    if (!is_inside(matrix, row, run))
        return uvec4(0);
    uint64_t address = run_of(matrix, row, run);
    return halves ? uvec4(at_uvec2(address).item, 0, 0) : at_uvec4(address).item;
}

vec4 widen(uvec4 bits) {
    if (!halves)
        return uintBitsToFloat(bits);
    uvec4 each = uvec4(bits.x, bits.x >> 16, bits.y, bits.y >> 16) & 0xFFFFu;
    if (p.queries.dtype == BF16)
        return uintBitsToFloat(each << 16);
    return vec4(f16_to_f32(each.x), f16_to_f32(each.y), f16_to_f32(each.z), f16_to_f32(each.w));
}

uint narrow(float value) {
    return p.queries.dtype == F16 ? f32_to_f16(value) : f32_to_bf16(value);
}

void write_run(matrix_t matrix, int row, int run, vec4 four) {
    if (!is_inside(matrix, row, run))
        return;
    if (halves)
        at_uvec2(run_of(matrix, row, run)).item =
            uvec2(narrow(four.x) | narrow(four.y) << 16, narrow(four.z) | narrow(four.w) << 16);
    else
        at_vec4(run_of(matrix, row, run)).item = four;
}

// ---- The keys that one sample's queries see

int seen_length, lead; // query i sees no key past i + lead

void find_horizon(int item) {
    seen_length = p.key_count;
    if (p.lengths.address != 0)
        seen_length = clamp(at_int(row_of(p.lengths, item, 0, 0, 4)).item, 0, seen_length);
    lead = p.causality == CAUSAL_FROM_START ? 0
           : p.causality == CAUSAL_TO_END   ? seen_length - p.query_count
                                            : seen_length;
}

int keys_of(int query) {
    return min(query + lead + 1, seen_length);
}

// What a mask of either kind adds to a score.
float bias_at(int item, int head, int query, int key) {
    if (p.mask.address == 0 || query >= p.query_count || key >= seen_length)
        return 0;
    uint size = p.mask.dtype == U8 ? 1 : p.mask.dtype == F32 ? 4 : 2;
    uint64_t address =
        row_of(p.mask, item, head, query, size) + uint(key) * size * p.mask.column_stride;
    if (size == 1)
        return uint(at_byte(address).item) != 0 ? 0 : -INFINITY;
    if (size == 4)
        return at_float(address).item;
    uint bits = uint(at_half(address).item);
    return p.mask.dtype == F16 ? f16_to_f32(bits) : bf16_to_f32(bits);
}

// A hidden key's score is −∞, whatever its product was.
float score_of(float product, float bias, int query, int key) {
    precise float score = fma(product, p.scale, bias);
    return key < keys_of(query) && bias != -INFINITY ? score : -INFINITY;
}

// exp(score − shift), and exactly 0 for a hidden key, even while the shift is −∞ too.
float weight_of(float score, float shift) {
    return score == -INFINITY ? 0 : exp(score - shift);
}

// A query that saw no key has a total of 0. Its output is zeros, and its log_total +∞.
float inverse_of(float total) {
    return total == 0 ? 0 : 1 / total;
}

// If asked, also what the weights add up to when they are computed from that. `precise` keeps the
// driver from simplifying away the very rounding that this measures.
void write_log_total(int item, int head, int query, float largest, float total) {
    uint64_t address = row_of(p.log_totals, item, head, query, 4);
    precise float log_total = total == 0 ? INFINITY : largest + log(total);
    precise float excess = largest - log_total;
    at_float(address).item = log_total;
    if (p.log_totals.column_stride != 0)
        at_float(address + 4 * p.log_totals.column_stride).item =
            total == 0 ? 1 : total * exp(excess);
}
