// Packing: the way in for an operand that the fast kernels cannot read as it is.
#include "element.cuh"
#include "gemm/product.cuh"

extern "C" __global__ void gemm_pack(gr_cuda_packing p) {
    int64_t index = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    int64_t column = index % p.padded, row = index / p.padded % p.outer;
    int64_t item = index / p.padded / p.outer;
    if (item >= p.batch.count)
        return;
    int64_t offset = batch_offset(p.batch, p.batch_strides, item) + row * p.outer_stride +
                     column * p.inner_stride;
    p.target[index] = column < p.inner
                          ? round_to_precision(load_real(p.source, p.dtype, offset), p.precision)
                          : 0;
}
