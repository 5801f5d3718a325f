// Generated C: the system's compiler makes a shared library of it, and threads share out the tiles.
#include "jit/launcher.h"

#include "base/alloc.h"
#include "base/shared_library.h"
#include "cpu/cpu.h"
#include "isa.h"
#include "jit/command.h"
#include "prelude/c_rows.h"
#include "threads.h"

#include <string.h>

enum {
    VALUES_PER_THREAD = 1 << 16, // to compute, that repay the waking of one
    BAND = 32, // rows that add to one set of column sums, whatever the number of threads
    LINE = 16, // floats
};

typedef void tile_function(const int64_t *words, float *scratch, int64_t top, int64_t bottom,
                           int64_t left, int64_t right);

typedef struct cpu_code {
    tile_function *function;
    int scratch_rows, column_sums;
} cpu_code;

typedef struct cpu_launcher {
    gr_launcher base;
    gr_command compiler;
    float *scratch;
    size_t scratch_count;
} cpu_launcher;

static bool find_compiler(gr_command *compiler, gr_error *error) {
    static const char *const always[] = {"-O2",
                                         "-shared",
                                         "-fPIC",
                                         "-std=gnu11",
                                         "-w",
                                         "-fopenmp-simd",
                                         "-ffp-contract=off",
                                         "-fno-math-errno",
                                         "-fno-trapping-math",
                                         "-fwrapv",
                                         "--param=vect-epilogues-nomask=0", // halves gcc's time
                                         "-xc",
                                         "-",
                                         "-lm"};
    static const char *const by_isa[GR_ISA_COUNT][3] = {
        [GR_ISA_AVX2] = {"-mavx2", "-mfma"},
        [GR_ISA_AVX512] = {"-mavx512f", "-mfma", "-mprefer-vector-width=512"}};
    memcpy((void *)compiler->options, (const void *)always, sizeof always);
    memcpy((void *)(compiler->options + sizeof always / sizeof *always),
           (const void *)by_isa[gr_best_isa()], sizeof *by_isa);
    return gr_find_command(compiler, "GRADUS_CC", (const char *[]){"gcc", "clang", "cc", NULL},
                           error);
}

// All the new kernels go in one file, since starting the compiler takes longer than a kernel does.
static bool compile(gr_launcher *base, gr_kernel *kernels, gr_error *error) {
    cpu_launcher *self = (cpu_launcher *)base;
    if (!*self->compiler.identity && !find_compiler(&self->compiler, error))
        return false;
    gr_string_clear(&base->source);
    gr_string_printf(&base->source, "%s", gr_c_dialect.prelude);
    for (gr_kernel *kernel = kernels; kernel; kernel = kernel->next_new) {
        cpu_code *code = kernel->code = gr_alloc(1, sizeof *code);
        if (!code)
            return gr_no_memory(error);
        code->scratch_rows = gr_render(&base->source, &gr_c_dialect, kernel);
        for (int operand = 0; operand < kernel->ir->operand_count; operand++)
            code->column_sums += kernel->ir->operands[operand].use == GR_ADD_COLUMNS;
    }
    if (!gr_string_ok(&base->source, error) ||
        !gr_build(&base->cache, self->compiler.identity, base->source.text, gr_run_command,
                  &self->compiler, error))
        return false;

    gr_binary *binary = gr_add_binary(kernels, "", "", 0, error);
    if (!binary)
        return false;
    void *library = binary->library = gr_library_open(base->cache.path);
    for (gr_kernel *kernel = kernels; kernel; kernel = kernel->next_new) {
        if (kernel != kernels)
            gr_share_binary(kernel, binary);
        cpu_code *code = kernel->code;
        if (!library || !gr_library_bind(library, kernel->name, (void *)&code->function))
            return gr_fail(error, GR_UNSUPPORTED, "cannot load a compiled kernel: %s",
                           gr_library_failure());
    }
    return true;
}

static void unload(gr_launcher *base, const gr_binary *binary) {
    (void)base;
    gr_library_close(binary->library);
}

static uint64_t address_of(const gr_buffer *buffer) {
    return (uintptr_t)gr_host_memory(buffer);
}

static float *floats_at(int64_t word) {
    return (float *)(uintptr_t)word; // NOLINT(performance-no-int-to-ptr): addresses are words
}

// ---- Elementwise and row kernels

typedef struct launch {
    const gr_kernel *kernel;
    const cpu_code *code;
    int64_t words[GR_BATCH_WORDS];
    int launches;
    float *scratch; // for each thread, and then the column sums of each band
    int64_t pitch, thread_floats;
    float *sums;
} launch;

static void run_bands(const launch *l, float *scratch, gr_range rows, gr_range columns) {
    const gr_kernel_ir *ir = l->kernel->ir;
    int64_t words[GR_MOST_WORDS];
    memcpy(words, l->words, (size_t)l->kernel->word_count * sizeof *words);
    for (int64_t top = rows.begin; top < rows.end; top += BAND) {
        float *sums = l->sums + top / BAND * l->code->column_sums * l->pitch;
        for (int operand = 0; operand < ir->operand_count; operand++) {
            if (ir->operands[operand].use != GR_ADD_COLUMNS)
                continue;
            memset(sums + columns.begin, 0, (size_t)(columns.end - columns.begin) * sizeof *sums);
            words[ir->operands[operand].word] = (int64_t)(uintptr_t)sums;
            sums += l->pitch;
        }
        l->code->function(words, scratch, top, gr_smaller(top + BAND, rows.end), columns.begin,
                          columns.end);
    }
}

static void run_share(void *context, int task, int tasks) {
    const launch *l = context;
    float *scratch = l->scratch + task * l->thread_floats;
    int64_t grain = l->code->column_sums ? BAND : 1;
    for (int arguments = 0; arguments < l->launches; arguments++) {
        const int64_t *words = l->words + (ptrdiff_t)arguments * l->kernel->word_count;
        gr_range rows = {0, words[GR_ROWS_WORD]}, columns = {0, words[GR_COLUMNS_WORD]};
        if (tasks > 1 && (l->kernel->ir->phases || rows.end >= 4 * grain * tasks))
            rows = gr_share(rows.end, grain, task, tasks);
        else if (tasks > 1)
            columns = gr_share(columns.end, LINE, task, tasks);
        if (l->code->column_sums)
            run_bands(l, scratch, rows, columns);
        else if (columns.begin < columns.end)
            l->code->function(words, scratch, rows.begin, rows.end, columns.begin, columns.end);
    }
}

// Adds the bands' sums up in pairs, and pairs of pairs, so that the error grows only as a
// logarithm.
static void finish_sums(const launch *l, int64_t bands) {
    int64_t length = l->code->column_sums * l->pitch, columns = l->words[GR_COLUMNS_WORD];
    for (int64_t distance = 1; distance < bands; distance *= 2)
        for (int64_t band = 0; band + distance < bands; band += 2 * distance)
            for (int64_t at = 0; at < length; at += l->pitch) {
                float *restrict to = l->sums + band * length + at;
                const float *from = to + distance * length;
                for (int64_t j = 0; j < columns; j++)
                    to[j] += from[j];
            }
    const float *sums = l->sums;
    const gr_kernel_ir *ir = l->kernel->ir;
    for (int operand = 0; operand < ir->operand_count; operand++) {
        if (ir->operands[operand].use == GR_ADD_COLUMNS) {
            memcpy(floats_at(l->words[ir->operands[operand].word]), sums,
                   (size_t)columns * sizeof *sums);
            sums += l->pitch;
        }
    }
}

static bool reserve(cpu_launcher *self, size_t count, gr_error *error) {
    if (self->scratch && count <= self->scratch_count)
        return true;
    gr_free(self->scratch);
    self->scratch_count = count + count / 2 + LINE;
    self->scratch = gr_alloc_aligned(self->scratch_count, sizeof(float));
    return self->scratch || gr_no_memory(error);
}

static bool launch_all(gr_launcher *base, const gr_launch_arguments *launches, int count,
                       gr_buffer *const *memory, gr_error *error) {
    cpu_launcher *self = (cpu_launcher *)base;
    launch l; // too large to clear for a kernel that may take 20 ns
    l.kernel = launches->kernel, l.code = launches->kernel->code, l.launches = count;
    int64_t places = 0;
    for (int i = 0; i < count; i++) {
        gr_bind_words(&launches[i], memory, address_of,
                      l.words + (ptrdiff_t)i * l.kernel->word_count);
        places += launches[i].words[GR_ROWS_WORD] * launches[i].words[GR_COLUMNS_WORD];
    }
    int64_t useful = places / (VALUES_PER_THREAD / l.kernel->ir->value_count);
    int threads = useful < 2 ? 1 : (int)gr_smaller(useful, gr_thread_count());

    // A spare line keeps rows of 1,024 floats from all falling on the same sets of the cache.
    l.pitch = l.words[GR_TEAM_WORD] =
        (gr_divide_up(launches->words[GR_COLUMNS_WORD], LINE) + 1) * LINE;
    l.thread_floats = l.code->scratch_rows * l.pitch;
    int64_t bands = l.code->column_sums ? gr_divide_up(launches->words[GR_ROWS_WORD], BAND) : 0;
    if (!reserve(self, (size_t)(threads * l.thread_floats + bands * l.code->column_sums * l.pitch),
                 error))
        return false;
    l.scratch = self->scratch;
    l.sums = l.scratch + threads * l.thread_floats;
    gr_parallel(threads, run_share, &l);
    if (bands)
        finish_sums(&l, bands);
    return true;
}

// ---- Reductions with no compiler: the kernels that one would make, written out.

enum { TERMS_WORD = GR_FIXED_WORDS, RESULTS_WORD, OP_WORD, REDUCE_WORDS };

// NOLINTNEXTLINE(readability-non-const-parameter): it is a tile_function
static void reduce_rows(const int64_t *words, float *scratch, int64_t top, int64_t bottom,
                        int64_t left, int64_t right) {
    (void)scratch, (void)left;
    const float *terms = floats_at(words[TERMS_WORD]);
    for (int64_t row = top; row < bottom; row++)
        floats_at(words[RESULTS_WORD])[row] =
            (words[OP_WORD] == GR_REDUCE_SUM ? row_sum : row_largest)(terms + row * right, right);
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is a tile_function
static void add_rows(const int64_t *words, float *scratch, int64_t top, int64_t bottom,
                     int64_t left, int64_t right) {
    (void)scratch;
    float *sums = floats_at(words[RESULTS_WORD]);
    for (int64_t row = top; row < bottom; row++) {
        const float *terms = floats_at(words[TERMS_WORD]) + row * words[GR_COLUMNS_WORD];
        int64_t j = left;
        for (; j + 8 <= right; j += 8)
            *(eight *)(sums + j) += *(const eight *)(terms + j);
        for (; j < right; j++)
            sums[j] += terms[j];
    }
}

static bool reduce(gr_launcher *base, const gr_matrix_reduce *work, gr_error *error) {
    static gr_kernel_ir forms[] = {
        {.phases = 1,
         .value_count = 2,
         .operand_count = 2,
         .operands = {{GR_READ, .word = TERMS_WORD}, {GR_WRITE_ROW, .word = RESULTS_WORD}}},
        {.value_count = 2,
         .operand_count = 2,
         .operands = {{GR_READ, .word = TERMS_WORD}, {GR_ADD_COLUMNS, .word = RESULTS_WORD}}}};
    static cpu_code codes[] = {{.function = reduce_rows}, {add_rows, .column_sums = 1}};
    static gr_kernel kernels[] = {{&forms[0], .word_count = REDUCE_WORDS, .code = &codes[0]},
                                  {&forms[1], .word_count = REDUCE_WORDS, .code = &codes[1]}};
    gr_launch_arguments arguments = {
        &kernels[work->of_columns],
        {[GR_ROWS_WORD] = work->terms.shape.sizes[0],
         [GR_COLUMNS_WORD] = work->terms.shape.sizes[1],
         [TERMS_WORD] = work->terms.offset * (int64_t)sizeof(float),
         [RESULTS_WORD] = work->results.offset * (int64_t)sizeof(float),
         [OP_WORD] = work->op},
        .arrays = {0, 1}};
    return launch_all(base, &arguments, 1,
                      (gr_buffer *[]){work->terms.buffer, work->results.buffer}, error);
}

// ---- Epilogues

typedef struct epilogue {
    tile_function *function;
    float *c;
    int64_t words[GR_EPILOGUE_WORDS];
} epilogue;

static void finish_tile(void *context, int64_t row, int64_t column, int64_t rows, int64_t columns) {
    const epilogue *e = context;
    e->function(e->words, e->c, row, row + rows, column, column + columns);
}

static bool multiply_in_f32(gr_launcher *base, const gr_instruction *matmul,
                            const gr_launch_arguments *arguments, gr_buffer *const *memory,
                            gr_error *error) {
    epilogue e;
    e.function = ((const cpu_code *)arguments->kernel->code)->function;
    e.c = (float *)gr_host_memory(matmul->out.buffer) + matmul->out.offset;
    gr_bind_words(arguments, memory, address_of, e.words);
    return gr_cpu_matmul_then(base->device, matmul, finish_tile, &e, error);
}

// An epilogue works on dense f32 sums. Any other result is a copy of them, as it is unfused.
static bool multiply(gr_launcher *base, const gr_instruction *matmul,
                     const gr_launch_arguments *arguments, gr_buffer *const *memory,
                     gr_error *error) {
    if (gr_is_plain_view(&matmul->out))
        return multiply_in_f32(base, matmul, arguments, memory, error);
    gr_backend *device = base->device;
    gr_instruction wide = *matmul;
    if (!gr_allocate_view(device, matmul->out.shape, &wide.out, error))
        return false;
    bool done = (matmul->matmul.beta == 0 || gr_copy_view(device, wide.out, matmul->out, error)) &&
                multiply_in_f32(base, &wide, arguments, memory, error) &&
                gr_copy_view(device, matmul->out, wide.out, error);
    device->ops->release(device, wide.out.buffer);
    return done;
}

static void close_launcher(gr_launcher *base) {
    gr_free(((cpu_launcher *)base)->scratch);
}

const gr_launcher_ops *gr_cpu_launcher(gr_backend *device, size_t *size,
                                       const gr_dialect **dialect) {
    static const gr_launcher_ops ops = {{.per_launch = 100, .per_byte = 1.0 / 10},
                                        compile,
                                        unload,
                                        launch_all,
                                        multiply,
                                        reduce,
                                        .close = close_launcher};
    *size = sizeof(cpu_launcher);
    *dialect = &gr_c_dialect;
    return strcmp(device->name, gr_cpu_driver.name) == 0 ? &ops : NULL;
}
