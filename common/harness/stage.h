// The stage interface: how a chapter offers its work to the harness, over plain float arrays.
// A function that fails returns false or NULL and says why in `error`. A workload that a chapter
// cannot run is a NULL entry. Arrays are dense and row-major, and belong to the caller.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

// ---- Devices

enum { GR_MAX_STAGE_DEVICES = 24 };

// What an emulator counts. Unlike its time, these repeat, and say why a rung is faster.
typedef enum gr_counter {
    GR_INSTRUCTIONS,       // of warps
    GR_SECTORS,            // of global memory, loaded or stored: 32 bytes each
    GR_BYTES_ASKED,        // the part of them that threads wanted
    GR_BANK_CONFLICTS,     // extra passes over shared memory
    GR_DIVERGENT_BRANCHES, // at which a warp's threads parted
    GR_LAUNCHES,           // of kernels, or dispatches of shaders
    GR_BARRIERS,           // between dispatches
    GR_OPERATIONS,         // these three are the cost report's, as <gradus/cost.h> defines them
    GR_BYTES_MOVED,
    GR_PEAK_BYTES,
    GR_COUNTERS
} gr_counter;

extern const char *const gr_counter_names[GR_COUNTERS];

typedef struct gr_stage_device {
    char name[32];              // as the user writes it: "cpu", "cuda:0"
    bool emulated;              // its times are never ranked as a GPU's
    bool slow;                  // like an emulated one, it gets only small tensor benchmarks
    char unavailable[256];      // if not empty, why the device is skipped and how to get it
    bool gpu;                   // real or emulated
    bool spare;                 // the comparison leaves it out, and to lack it is no skip
    char model[96], driver[64]; // of a GPU
    // Of an emulator: sets the process's totals so far, and returns a bit for each that it counts.
    unsigned (*count)(uint64_t totals[GR_COUNTERS]);
} gr_stage_device;

// Whether a list of names, with commas between them, has this one. NULL lists all.
bool gr_device_is_listed(const char *list, const char *name);

// ---- Jobs: work that is set up once, and then run as often as the clock needs

// What the benchmarks can ask of a ladder's job on a GPU.
typedef struct gr_meter gr_meter;
struct gr_meter {
    // Queues `runs` runs back to back, and gives the time of them all by the device's clock.
    bool (*time)(gr_meter *meter, int64_t runs, double *seconds, gr_error *error);
    // Sends the inputs again and brings the output back, timing each by the host's clock.
    bool (*time_transfers)(gr_meter *meter, double *upload, double *download, gr_error *error);
};

typedef struct gr_job gr_job;
struct gr_job {
    // Does the work once, and returns when it is done.
    bool (*run)(gr_job *job, gr_error *error);
    // Brings the results to the problem's output arrays. NULL if `run` writes them itself.
    bool (*fetch)(gr_job *job, gr_error *error);
    void (*destroy)(gr_job *job);
    gr_meter *meter;        // if the device can say more about the job than the host's clock can
    double checked_seconds; // how long a checked run took, for work that is too slow to repeat
};

// ---- gradient: one fixed expression of a and b. Step by step, with both taken as given:
//   c = a + b;  d = ab + b³;  c = 2c + 1;  c = 2c + 1 − a;
//   d = 3d + relu(b + a);  d = 4d + relu(b − a);  f = (c − d)²;  g = f/2 + 10/f

typedef struct gr_gradient_problem {
    double a, b;
    double *result; // g, dg/da, dg/db
} gr_gradient_problem;

// ---- Numbers that are shorter than f32, to which the inputs of a product are rounded

typedef struct gr_number_format {
    const char *name;
    int bits;      // of the significand
    double finest; // step between two numbers
} gr_number_format;

// ---- gemm: C = alpha·A·B + beta·C. With beta = 0, C is not read; with alpha = 0, A and B are not.

typedef struct gr_gemm_problem {
    int64_t m, n, k;
    float alpha, beta;
    const float *a; // m × k
    const float *b; // k × n
    float *c;       // m × n
} gr_gemm_problem;

typedef struct gr_rung_info {
    const char *name;     // its one idea: "packing"
    bool is_baseline;     // what the ladder is measured against, such as another project's GEMM
    int64_t largest_size; // a GEMM's m = n = k or attention's length, so slow rungs stay affordable
    const gr_number_format *inputs; // NULL for f32. It is given only numbers that this holds.
    bool rounds_activations;        // as the `quantized` workload allows
} gr_rung_info;

// ---- reduce: the sum of an array. This ladder's baseline copies the array instead, since no
// kernel that is bound by memory can move its bytes much faster.

typedef struct gr_reduce_problem {
    int64_t count;
    const float *values;
    float *output; // one float, or the baseline's `count`
} gr_reduce_problem;

// ---- attention: softmax(scale · queries · keysᵀ) · values for each head, where query i sees the
// keys 0 to i. No size is 0, and `scale` is positive. `head_size` is at most 128, and for a rung
// with half-precision inputs a multiple of 8. Such a rung may round its weights and its output as
// well.

typedef struct gr_attention_problem {
    int64_t heads, length, head_size; // the heads of a whole batch
    float scale;
    const float *queries, *keys, *values; // heads × length × head_size
    float *output;                        // the same
} gr_attention_problem;

// ---- quantized: output = activations · weightsᵀ, with weights in GGUF's format Q4_0. No size is
// 0, and `inputs` is a multiple of the block's length. A rung may first round each block of
// activations to the nearest multiples of a 127th of its largest size, if it says that it does.

enum { GR_BLOCK_LENGTH = 32 };

// Weight p is scale · (code p − 8). Byte p has code p in its low half, and code p + 16 in its high.
typedef struct gr_q4_block {
    uint16_t scale; // an f16
    uint8_t pairs[GR_BLOCK_LENGTH / 2];
} gr_q4_block;

typedef struct gr_quantized_problem {
    int64_t tokens, outputs, inputs;
    const float *activations;   // tokens × inputs
    const gr_q4_block *weights; // outputs × inputs / GR_BLOCK_LENGTH
    float *output;              // tokens × outputs
} gr_quantized_problem;

// ---- mlp: Linear layers with ReLU between them, trained on the batch's mean cross-entropy

enum { GR_MAX_MLP_LAYERS = 8 };

typedef struct gr_mlp_problem {
    int layers;
    int64_t widths[GR_MAX_MLP_LAYERS + 1]; // the input's, then each layer's output's
    const float *parameters;               // for each layer: weight [out, in], then bias [out]
    bool adamw;                            // at PyTorch's defaults; otherwise plain SGD
    double learning_rate;
} gr_mlp_problem;

typedef struct gr_batch {
    int64_t rows;        // may change from step to step
    const float *inputs; // rows × widths[0]
    const int32_t *labels;
} gr_batch;

typedef struct gr_trainer gr_trainer;
struct gr_trainer {
    // Forward, backward and update. `loss` is from before the update.
    bool (*step)(gr_trainer *trainer, const gr_batch *batch, float *loss, gr_error *error);
    // The last step's gradients, laid out like the problem's parameters.
    bool (*gradients)(gr_trainer *trainer, float *gradients, gr_error *error);
    // The likeliest class of each row. The batch's labels are not read.
    bool (*predict)(gr_trainer *trainer, const gr_batch *batch, int32_t *classes, gr_error *error);
    void (*destroy)(gr_trainer *trainer);
};

// ---- chain: a function that is bound by memory, forward and then backward from a given gradient.
// A job copies the inputs to its device once, and each run computes all results anew.

typedef enum gr_chain_kind {
    GR_CHAIN_GELU,       // gelu(x·a + b) in its erf form, with a and b shaped like x
    GR_CHAIN_SOFTMAX,    // of each row of x
    GR_CHAIN_LAYER_NORM, // of each row of x, times a plus b, which are one row each
} gr_chain_kind;

enum { GR_MAX_CHAIN_INPUTS = 3 };

typedef struct gr_chain_problem {
    gr_chain_kind kind;
    int64_t rows, columns;                    // of x, the output and the output's gradient
    double epsilon;                           // layer norm adds it to the variance
    const float *inputs[GR_MAX_CHAIN_INPUTS]; // x, a, b; NULL where the function has none
    const float *output_gradient;
    float *output;
    float *gradients[GR_MAX_CHAIN_INPUTS]; // of the inputs
} gr_chain_problem;

// ---- transformer: GPT-2's architecture, trained on the mean cross-entropy by AdamW at PyTorch's
// defaults. A run is one step on what `tokens` and `targets` hold just then, and writes `loss`,
// which is from before the update. Fetching brings that step's gradients.

typedef struct gr_transformer_shape {
    int64_t vocabulary, context, width;
    int heads, layers;
    int64_t batch, time; // `time` is at most `context`
} gr_transformer_shape;

typedef struct gr_transformer_problem {
    gr_transformer_shape shape;
    // wte, wpe; for each block ln_1, attn.c_attn, attn.c_proj, ln_2, mlp.c_fc, mlp.c_proj; ln_f.
    // A layer is its weight, [out, in] if it is a matrix, and then its bias.
    const float *parameters;
    double learning_rate;
    const int32_t *tokens, *targets; // batch × time
    float *loss;
    float *gradients; // laid out like the parameters
} gr_transformer_problem;

// ---- The oracle: f64 results for the workloads that are too long for the checker to write out

typedef struct gr_oracle {
    // Both read a problem's inputs, and leave its output arrays alone.
    bool (*chain)(const gr_chain_problem *problem, double *output, double *const *gradients,
                  gr_error *error);
    // The loss and its gradients at `parameters`, which stand in for the problem's.
    bool (*transformer)(const gr_transformer_problem *problem, const double *parameters,
                        double *loss, double *gradients, gr_error *error);
} gr_oracle;

// ---- The stage

typedef struct gr_stage {
    const char *chapter; // its folder: "04-simd-gemm"

    // Fills in up to GR_MAX_STAGE_DEVICES devices, and returns how many. `device` below is one of
    // their names.
    int (*devices)(gr_stage_device *devices);

    // The problem is copied; its arrays must outlive the job.
    gr_job *(*start_gradient)(const char *device, const gr_gradient_problem *problem,
                              gr_error *error);

    // Describes rung number `index` of the ladder, lowest first. Returns false past the last.
    bool (*rung)(const char *device, int index, gr_rung_info *info);
    gr_job *(*start_gemm)(const char *device, int rung, const gr_gemm_problem *problem,
                          gr_error *error);

    // The same, for the reduction ladder.
    bool (*reduce_rung)(const char *device, int index, gr_rung_info *info);
    gr_job *(*start_reduce)(const char *device, int rung, const gr_reduce_problem *problem,
                            gr_error *error);

    // And for the attention ladder.
    bool (*attention_rung)(const char *device, int index, gr_rung_info *info);
    gr_job *(*start_attention)(const char *device, int rung, const gr_attention_problem *problem,
                               gr_error *error);

    // And for the ladder of quantized weights.
    bool (*quantized_rung)(const char *device, int index, gr_rung_info *info);
    gr_job *(*start_quantized)(const char *device, int rung, const gr_quantized_problem *problem,
                               gr_error *error);

    // The problem and its parameters are copied.
    gr_trainer *(*start_mlp)(const char *device, const gr_mlp_problem *problem, gr_error *error);
    bool has_adamw;
    const gr_number_format *mlp_inputs; // NULL for f32

    // As for `start_gradient`.
    gr_job *(*start_chain)(const char *device, const gr_chain_problem *problem, gr_error *error);
    gr_job *(*start_transformer)(const char *device, const gr_transformer_problem *problem,
                                 gr_error *error);

    // Counts what a warm step in bf16 would ask of an H100, without running it: its launches,
    // operations, bytes moved and peak bytes.
    bool (*count_step)(const gr_transformer_shape *shape, uint64_t counts[GR_COUNTERS],
                       gr_error *error);

    const gr_oracle *oracle; // only in the stage that CMake names as the oracle
} gr_stage;

// For a rung that works on host memory: a job whose `run` calls `multiply`.
typedef bool gr_host_gemm(const gr_gemm_problem *problem, gr_error *error);
gr_job *gr_host_gemm_job(gr_host_gemm *multiply, const gr_gemm_problem *problem, gr_error *error);

// For a stage that runs on the host alone: a `devices` entry that offers "cpu".
int gr_host_devices(gr_stage_device *devices);

// For a stage with several kinds of device: adds one kind's to the `count` that are listed, as far
// as there is room, and returns the new count.
int gr_append_devices(gr_stage_device *devices, int count, int (*list)(gr_stage_device *));
