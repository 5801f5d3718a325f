// What both rungs share: matrices of the device's shape, operands of f16, and the way out to C.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "gemm/operands.glsl"

// Four subgroups, two down and two across.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 16;
layout(constant_id = 2) const uint N = 16;
layout(constant_id = 3) const uint K = 16;

#define matrix_a coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define matrix_b coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define matrix_c coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
const int by_rows = gl_CooperativeMatrixLayoutRowMajor;
const int by_columns = gl_CooperativeMatrixLayoutColumnMajor;

// A chunk is 16 bytes, or 8 halves. A matrix is loaded from an array of them, at a place and with
// a stride that count chunks.
ARRAY(0, readonly, uvec4, 16, a_chunks)
ARRAY(1, readonly, uvec4, 16, b_chunks)

// Which element a thread holds is the driver's secret, and its store cannot stop at an edge. So the
// results take a detour through shared memory.
shared float staged[4 * M * N];

void store_matrix(uint item, uint row, uint column, matrix_c accumulators) {
    uint own = gl_SubgroupID * M * N;
    coopMatStore(accumulators, staged, own, N, by_rows);
    subgroupMemoryBarrierShared();
    subgroupBarrier();
    for (uint i = gl_SubgroupInvocationID; i < M * N; i += gl_SubgroupSize)
        store_one(item, row + i / N, column + i % N, staged[own + i]);
    subgroupBarrier();
}
