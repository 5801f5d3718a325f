// A matrix product on a GPU, as the host sees it, whichever kernel will compute it.
#pragma once

#include "gpu/batch.h"
#include "gpu/device.h"
#include "gpu/walk.h"

enum { GR_GPU_EPILOGUE_WORDS = 48 };

// A map that is fused onto a product. Whichever GEMM kernel is chosen, `kernel_for` supplies that
// kernel with the map in its epilogue hook.
typedef struct gr_gpu_epilogue {
    const gr_gpu_kernel *(*kernel_for)(void *context, const gr_gpu_kernel *gemm, bool far,
                                       gr_error *error);
    void *context;
    const gr_gpu_span *arrays; // that the map reaches by address
    int array_count;
    int64_t words[GR_GPU_EPILOGUE_WORDS]; // its arguments
    gr_gpu_effort effort;                 // beyond the product's
} gr_gpu_epilogue;

// A and B are alike: each is a row of "lines" of k elements, A's rows and B's columns. C's lines
// are its rows. Strides count elements.
typedef struct gr_gpu_matrix {
    gr_gpu_buffer *buffer;
    size_t offset; // in bytes
    int64_t line_stride, depth_stride, batch_strides[GR_BATCH_AXES];
} gr_gpu_matrix;

enum { GR_A, GR_B, GR_C };

// C = alpha·A·B + beta·C for each of a batch. C is not empty.
typedef struct gr_gpu_product {
    int64_t m, n, k;
    float alpha, beta;
    gr_dtype dtype;         // of A and B
    gr_precision precision; // that f32 is rounded to
    // Unless this is plain, B is K-major, there is no batch, and B's line stride counts bytes.
    gr_weight_format b_format;
    gr_dtype c_dtype;
    gr_gpu_batch batch;
    gr_gpu_matrix matrices[3];
    int64_t part_k;  // if not 0, the batch's first axis counts parts of k this long: see split.h
    bool transposed; // C is the transpose of the caller's
    const gr_gpu_epilogue *epilogue; // or NULL
} gr_gpu_product;

gr_gpu_product gr_gpu_product_of(const gr_instruction *matmul);

// Of dense row-major f32 matrices, whose buffers and offsets are left for the caller to set.
gr_gpu_product gr_gpu_dense_product(int64_t m, int64_t n, int64_t k, float alpha, float beta);

// Cᵀ = Bᵀ·Aᵀ is the same work with the operands' roles swapped.
void gr_gpu_transpose(gr_gpu_product *product);

static inline int64_t gr_gpu_lines(const gr_gpu_product *product, int which) {
    return which == GR_B ? product->n : product->m;
}

// Neighbours in memory lie along a line: A or B is K-major, or C is row-major.
static inline bool gr_gpu_along_lines(const gr_gpu_product *product, int which) {
    return product->matrices[which].depth_stride <= product->matrices[which].line_stride ||
           (which == GR_B && product->b_format != GR_WEIGHTS_PLAIN);
}

// A and B cannot be multiplied as they are stored.
static inline bool gr_gpu_converts(const gr_gpu_product *product) {
    return product->dtype != GR_F32 || product->precision != GR_PRECISION_F32;
}

// Can each run of four elements that starts at a multiple of four move as one vector? The runs lie
// along the matrix's lines, or else across them.
bool gr_gpu_aligns_vectors(const gr_gpu_product *product, int which, bool along_lines);

// And is the matrix made of whole such runs?
bool gr_gpu_has_vectors(const gr_gpu_product *product, int which, bool along_lines);

// Of that many neighbours in A, B or C, which make whole blocks if they have a format.
size_t gr_gpu_run_bytes(const gr_gpu_product *product, int which, int64_t elements);

// From the matrix's first element to its last.
gr_gpu_span gr_gpu_matrix_span(const gr_gpu_product *product, int which);

// Of its elements. A matrix that the whole batch shares counts once.
double gr_gpu_matrix_bytes(const gr_gpu_product *product, int which);

// Of one kernel that computes all of it, without the epilogue.
gr_gpu_effort gr_gpu_product_effort(const gr_gpu_product *product);

int64_t gr_gpu_tile_count(const gr_gpu_product *product, int64_t rows, int64_t columns);

// Gives the work a group for each tile of C of that size, with its cost and the three matrices.
void gr_gpu_cover_tiles(gr_gpu_work *work, const gr_gpu_product *product, int64_t rows,
                        int64_t columns);

// The ordinary kernels take a longer k in pieces, each of which adds to C.
int64_t gr_gpu_longest_piece(const gr_gpu_device *device, const gr_gpu_product *product);

// Dispatches a GEMM kernel, with the epilogue in it if there is one. The work's arguments hold the
// epilogue's words already.
bool gr_gpu_dispatch_gemm(gr_gpu_device *device, gr_gpu_work work, const gr_gpu_epilogue *epilogue,
                          gr_error *error);
