// A stage's calls for the three ladders of a GPU API, with their baselines.
#pragma once

#include "harness/gpu/job.h"
#include "harness/gpu/ladder.h"

typedef struct gr_gpu_stage {
    gr_gpu_opener *open;
    const gr_gpu_ladders *ladders;
    int64_t largest_size, largest_top_size; // to time a rung of one kernel at, and the others
    // The vendor's GEMM, if the API has one. It is the rung after the last, and its k is above 0.
    const char *blas_name;
    bool (*has_blas)(const char *device);
    bool (*blas)(gr_gpu *gpu, const gr_gpu_product *product, gr_error *error);
} gr_gpu_stage;

bool gr_gpu_describe_gemm(const gr_gpu_stage *stage, const char *device, int index,
                          gr_rung_info *info);
gr_job *gr_gpu_start_gemm(const gr_gpu_stage *stage, const char *device, int rung,
                          const gr_gemm_problem *problem, gr_error *error);
bool gr_gpu_describe_reduce(const gr_gpu_stage *stage, int index, gr_rung_info *info);
gr_job *gr_gpu_start_reduce(const gr_gpu_stage *stage, const char *device, int rung,
                            const gr_reduce_problem *problem, gr_error *error);
bool gr_gpu_describe_attention(const gr_gpu_stage *stage, int index, gr_rung_info *info);
gr_job *gr_gpu_start_attention(const gr_gpu_stage *stage, const char *device, int rung,
                               const gr_attention_problem *problem, gr_error *error);

// Defines those six for one gr_gpu_stage, in the form that a gr_stage takes. GR_GPU_LADDERS then
// lists them among its members.
#define GR_DEFINE_GPU_LADDERS(stage)                                                            \
    static bool describe_gemm(const char *device, int index, gr_rung_info *info) {              \
        return gr_gpu_describe_gemm(stage, device, index, info);                                \
    }                                                                                           \
    static gr_job *start_gemm(const char *device, int rung, const gr_gemm_problem *problem,     \
                              gr_error *error) {                                                \
        return gr_gpu_start_gemm(stage, device, rung, problem, error);                          \
    }                                                                                           \
    static bool describe_reduce(const char *device, int index, gr_rung_info *info) {            \
        (void)device;                                                                           \
        return gr_gpu_describe_reduce(stage, index, info);                                      \
    }                                                                                           \
    static gr_job *start_reduce(const char *device, int rung, const gr_reduce_problem *problem, \
                                gr_error *error) {                                              \
        return gr_gpu_start_reduce(stage, device, rung, problem, error);                        \
    }                                                                                           \
    static bool describe_attention(const char *device, int index, gr_rung_info *info) {         \
        (void)device;                                                                           \
        return gr_gpu_describe_attention(stage, index, info);                                   \
    }                                                                                           \
    static gr_job *start_attention(const char *device, int rung,                                \
                                   const gr_attention_problem *problem, gr_error *error) {      \
        return gr_gpu_start_attention(stage, device, rung, problem, error);                     \
    }
#define GR_GPU_LADDERS                                                               \
    .rung = describe_gemm, .start_gemm = start_gemm, .reduce_rung = describe_reduce, \
    .start_reduce = start_reduce, .attention_rung = describe_attention,              \
    .start_attention = start_attention
