// The `cpu` back end: host memory, vector instructions and threads.
//
// backend/instruction.h says what each of these computes. Scratch memory comes from `self`'s pool.
// The results of all but matmuls do not depend on the number of threads.
#pragma once

#include "backend/host.h"
#include "cpu/kernels.h"
#include "gemm/gemm.h"

extern const gr_driver gr_cpu_driver;

// The kernels for gr_best_isa().
const gr_cpu_kernels *gr_best_kernels(void);

bool gr_cpu_map(gr_backend *self, const gr_instruction *instruction, gr_error *error);
bool gr_cpu_reduce(gr_backend *self, const gr_instruction *instruction, gr_error *error);
bool gr_cpu_matmul(gr_backend *self, const gr_instruction *instruction, gr_error *error);
bool gr_cpu_gather(gr_backend *self, const gr_instruction *instruction, gr_error *error);
bool gr_cpu_scatter_add(gr_backend *self, const gr_instruction *instruction, gr_error *error);

// The one kind of compound instruction that it takes: attention, in any type but f64.
bool gr_cpu_supports(gr_backend *self, const gr_compound *compound);
bool gr_cpu_attention(gr_backend *self, const gr_instruction *instruction, gr_error *error);

// A matmul with an f32 output, which reports each finished tile. Its rows count on through the
// batch.
bool gr_cpu_matmul_then(gr_backend *self, const gr_instruction *instruction,
                        gr_tile_done *tile_done, void *context, gr_error *error);

// A product with few rows, whose B is of `b_type`, f16 or bf16: only its strides are the gemm's.
bool gr_multiply_in_slabs(gr_backend *self, const gr_gemm *gemm, const void *b, gr_dtype b_type,
                          gr_error *error);

// Copies a view of f32, f16 or bf16 into another of its shape, rounding to `precision` on the way.
void gr_cpu_round(const gr_view *to, const gr_view *from, gr_precision precision);
