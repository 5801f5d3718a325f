// Generated C: the system's compiler makes a shared library of it, and threads share out the tiles.
#include "compiler/launcher.h"

#include "base/alloc.h"
#include "compiler/command.h"
#include "cpu/cpu.h"
#include "isa.h"
#include "threads.h"

#include <dlfcn.h>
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
    void *library; // in one of the kernels that it holds
    struct cpu_code *next;
} cpu_code;

typedef struct cpu_launcher {
    gr_launcher base;
    gr_command compiler;
    cpu_code *codes;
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
    gr_page_clear(&base->source);
    gr_put(&base->source, "%s", gr_c_dialect.prelude);
    for (gr_kernel *kernel = kernels; kernel; kernel = kernel->next_new) {
        cpu_code *code = kernel->code = gr_launcher_keep(base, NULL, sizeof *code, error);
        if (!code)
            return false;
        code->scratch_rows = gr_render(&base->source, &gr_c_dialect, kernel);
        for (int port = 0; port < kernel->form->port_count; port++)
            code->column_sums += kernel->form->ports[port].use == GR_ADD_COLUMNS;
        code->next = self->codes;
        self->codes = code;
    }
    if (!gr_page_ok(&base->source, error) ||
        !gr_build(&base->cache, self->compiler.identity, base->source.text, gr_run_command,
                  &self->compiler, error))
        return false;

    void *library = self->codes->library = dlopen(base->cache.path, RTLD_NOW | RTLD_LOCAL);
    for (gr_kernel *kernel = kernels; kernel; kernel = kernel->next_new) {
        void *symbol = library ? dlsym(library, kernel->name) : NULL;
        if (!symbol)
            return gr_fail(error, GR_UNSUPPORTED, "cannot load a compiled kernel: %s", dlerror());
        memcpy((void *)&((cpu_code *)kernel->code)->function, (const void *)&symbol, sizeof symbol);
    }
    return true;
}

static uint64_t address_of(const gr_buffer *buffer) {
    return (uintptr_t)gr_host_memory(buffer);
}

// ---- Elementwise and row kernels

typedef struct launch {
    const gr_kernel *kernel;
    const cpu_code *code;
    int64_t words[GR_MOST_WORDS];
    int jobs;
    float *scratch; // for each thread, and then the column sums of each band
    int64_t pitch, thread_floats;
    float *sums;
} launch;

static void run_bands(const launch *l, float *scratch, gr_range rows, gr_range columns) {
    const gr_form *form = l->kernel->form;
    int64_t words[GR_MOST_WORDS];
    memcpy(words, l->words, (size_t)l->kernel->word_count * sizeof *words);
    for (int64_t top = rows.begin; top < rows.end; top += BAND) {
        float *sums = l->sums + top / BAND * l->code->column_sums * l->pitch;
        for (int port = 0; port < form->port_count; port++) {
            if (form->ports[port].use != GR_ADD_COLUMNS)
                continue;
            memset(sums + columns.begin, 0, (size_t)(columns.end - columns.begin) * sizeof *sums);
            words[form->ports[port].word] = (int64_t)(uintptr_t)sums;
            sums += l->pitch;
        }
        l->code->function(words, scratch, top, gr_smaller(top + BAND, rows.end), columns.begin,
                          columns.end);
    }
}

static void run_share(void *context, int thread, int threads) {
    const launch *l = context;
    float *scratch = l->scratch + thread * l->thread_floats;
    int64_t grain = l->code->column_sums ? BAND : 1;
    for (int job = 0; job < l->jobs; job++) {
        const int64_t *words = l->words + (ptrdiff_t)job * l->kernel->word_count;
        gr_range rows = {0, words[GR_ROWS_WORD]}, columns = {0, words[GR_COLUMNS_WORD]};
        if (threads > 1 && (l->kernel->form->phases || rows.end >= 4 * grain * threads))
            rows = gr_share(rows.end, grain, thread, threads);
        else if (threads > 1)
            columns = gr_share(columns.end, LINE, thread, threads);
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
    const gr_form *form = l->kernel->form;
    for (int port = 0; port < form->port_count; port++) {
        if (form->ports[port].use == GR_ADD_COLUMNS) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr): kernels take addresses as words
            memcpy((void *)(uintptr_t)l->words[form->ports[port].word], sums,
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

static bool launch_jobs(gr_launcher *base, const gr_fused_job *jobs, int count,
                        gr_buffer *const *memory, gr_error *error) {
    cpu_launcher *self = (cpu_launcher *)base;
    launch l; // too large to clear for a kernel that may take 20 ns
    l.kernel = jobs->kernel, l.code = jobs->kernel->code, l.jobs = count;
    int64_t places = 0;
    for (int i = 0; i < count; i++) {
        gr_bind_words(&jobs[i], memory, address_of, l.words + (ptrdiff_t)i * l.kernel->word_count);
        places += jobs[i].words[GR_ROWS_WORD] * jobs[i].words[GR_COLUMNS_WORD];
    }
    int64_t useful = places / (VALUES_PER_THREAD / l.kernel->form->value_count);
    int threads = useful < 2 ? 1 : (int)gr_smaller(useful, gr_thread_count());

    // A spare line keeps rows of 1,024 floats from all falling on the same sets of the cache.
    l.pitch = l.words[GR_TEAM_WORD] = (gr_divide_up(jobs->words[GR_COLUMNS_WORD], LINE) + 1) * LINE;
    l.thread_floats = l.code->scratch_rows * l.pitch;
    int64_t bands = l.code->column_sums ? gr_divide_up(jobs->words[GR_ROWS_WORD], BAND) : 0;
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

static bool multiply(gr_launcher *base, const gr_instruction *matmul, const gr_fused_job *job,
                     gr_buffer *const *memory, gr_error *error) {
    epilogue e;
    e.function = ((const cpu_code *)job->kernel->code)->function;
    e.c = (float *)gr_host_memory(matmul->out.buffer) + matmul->out.offset;
    gr_bind_words(job, memory, address_of, e.words);
    return gr_cpu_matmul_then(base->device, matmul, finish_tile, &e, error);
}

static void close_launcher(gr_launcher *base) {
    cpu_launcher *self = (cpu_launcher *)base;
    for (const cpu_code *code = self->codes; code; code = code->next)
        if (code->library)
            dlclose(code->library);
    gr_free(self->scratch);
}

const gr_launcher_ops *gr_cpu_launcher(gr_backend *device, size_t *size) {
    static const gr_launcher_ops ops = {GR_FUSE_ROWS_AND_COLUMNS, compile, launch_jobs, multiply,
                                        .close = close_launcher};
    *size = sizeof(cpu_launcher);
    return strcmp(device->name, gr_cpu_driver.name) == 0 ? &ops : NULL;
}
