// What the launchers share.
#include "compiler/launcher.h"

#include "base/alloc.h"

#include <string.h>

typedef struct gr_kept_block {
    struct gr_kept_block *next;
    _Alignas(16) char bytes[];
} gr_kept_block;

gr_launcher *gr_open_launcher(gr_backend *device, gr_error *error) {
    size_t size = 0;
    const gr_launcher_ops *ops = gr_cpu_launcher(device, &size);
#ifdef GR_WITH_CUDA
    ops = ops ? ops : gr_cuda_launcher(device, &size);
#endif
#ifdef GR_WITH_VULKAN
    ops = ops ? ops : gr_vulkan_launcher(device, &size);
#endif
    gr_launcher *launcher = ops ? gr_alloc(1, size) : NULL;
    if (!ops)
        gr_fail(error, GR_UNSUPPORTED, "no code can be generated for %s", device->name);
    else if (!launcher)
        gr_no_memory(error);
    else
        launcher->ops = ops, launcher->device = device;
    return launcher;
}

void gr_close_launcher(gr_launcher *launcher) {
    if (!launcher)
        return;
    if (launcher->ops->close)
        launcher->ops->close(launcher);
    while (launcher->blocks) {
        gr_kept_block *block = launcher->blocks;
        launcher->blocks = block->next;
        gr_free(block);
    }
    gr_close_disk_cache(&launcher->cache);
    gr_page_free(&launcher->source);
    gr_free(launcher);
}

void *gr_launcher_keep(gr_launcher *self, const void *bytes, size_t size, gr_error *error) {
    gr_kept_block *block = gr_alloc(1, sizeof *block + size);
    if (!block) {
        gr_no_memory(error);
        return NULL;
    }
    block->next = self->blocks;
    self->blocks = block;
    return bytes ? memcpy(block->bytes, bytes, size) : block->bytes;
}

void gr_bind_words(const gr_fused_job *job, gr_buffer *const *memory,
                   uint64_t (*address)(const gr_buffer *buffer), int64_t *words) {
    const gr_form *form = job->kernel->form;
    memcpy(words, job->words, (size_t)job->kernel->word_count * sizeof *words);
    for (int port = 0; port < form->port_count; port++)
        words[form->ports[port].word] += (int64_t)address(memory[job->arrays[port]]);
}

int64_t gr_bind_launch(const gr_fused_job *jobs, int count, gr_buffer *const *memory,
                       uint64_t (*address)(const gr_buffer *buffer), int64_t words[GR_MOST_WORDS]) {
    int64_t blocks = 0;
    for (const gr_fused_job *job = jobs; job < jobs + count; words += job++->kernel->word_count) {
        gr_bind_words(job, memory, address, words);
        // Each thread gets about four elements.
        int64_t rows = words[GR_ROWS_WORD], columns = words[GR_COLUMNS_WORD], team = 1;
        while (team < GR_GPU_THREADS && 4 * team < columns)
            team *= 2;
        words[GR_TEAM_WORD] = team;
        words[GR_BLOCKS_WORD] = job->kernel->form->phases
                                    ? gr_divide_up(rows, GR_GPU_THREADS / team)
                                    : gr_divide_up(rows * columns, 4 * (int64_t)GR_GPU_THREADS);
        blocks += words[GR_BLOCKS_WORD];
    }
    return blocks;
}
