// What the launchers share.
#include "jit/launcher.h"

#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

gr_launcher *gr_open_launcher(gr_backend *device, gr_error *error) {
    size_t size = 0;
    const gr_dialect *dialect = NULL;
    const gr_launcher_ops *ops = gr_cpu_launcher(device, &size, &dialect);
    ops = ops ? ops : gr_gpu_launcher(device, &size, &dialect);
    gr_launcher *launcher = ops ? gr_alloc(1, size) : NULL;
    if (!ops)
        gr_fail(error, GR_UNSUPPORTED, "no code can be generated for %s", device->name);
    else if (!launcher)
        gr_no_memory(error);
    else
        *launcher = (gr_launcher){ops, device, .fusing = dialect->fusing};
    return launcher;
}

void gr_close_launcher(gr_launcher *launcher) {
    if (!launcher)
        return;
    if (launcher->ops->close)
        launcher->ops->close(launcher);
    gr_close_disk_cache(&launcher->cache);
    gr_string_free(&launcher->source);
    gr_free(launcher);
}

void gr_unload_kernels(gr_launcher *launcher, gr_kernel *list) {
    bool waited = false;
    for (const gr_kernel *kernel = list; kernel; kernel = kernel->next_new) {
        for (gr_binary *binary = kernel->binary, *next; binary; binary = next) {
            next = binary->next;
            if (--binary->holders > 0)
                continue;
            // Earlier work may still be running this code. A device that has failed runs none.
            gr_backend *device = launcher->device;
            if (!waited && device->ops->synchronize)
                device->ops->synchronize(device, &(gr_error){0});
            waited = true;
            launcher->ops->unload(launcher, binary);
            gr_free(binary);
        }
    }
    gr_free_kernels(list);
}

gr_binary *gr_add_binary(gr_kernel *kernel, const char *gemm, const void *bytes, size_t size,
                         gr_error *error) {
    gr_binary *binary = gr_alloc(1, sizeof *binary + size + 1);
    if (!binary) {
        gr_no_memory(error);
        return NULL;
    }
    snprintf(binary->gemm, sizeof binary->gemm, "%s", gemm);
    memcpy(binary->bytes, bytes, binary->size = size);
    binary->next = kernel->binary;
    gr_share_binary(kernel, binary);
    return binary;
}

void gr_share_binary(gr_kernel *kernel, gr_binary *binary) {
    kernel->binary = binary;
    binary->holders++;
}

gr_binary *gr_find_binary(const gr_kernel *epilogue, const char *gemm) {
    gr_binary *binary = epilogue->binary;
    while (binary && strcmp(binary->gemm, gemm) != 0)
        binary = binary->next;
    return binary;
}

void gr_bind_words(const gr_launch_arguments *arguments, gr_buffer *const *memory,
                   uint64_t (*address)(const gr_buffer *buffer), int64_t *words) {
    const gr_kernel_ir *ir = arguments->kernel->ir;
    memcpy(words, arguments->words, (size_t)arguments->kernel->word_count * sizeof *words);
    for (int operand = 0; operand < ir->operand_count; operand++)
        words[ir->operands[operand].word] += (int64_t)address(memory[arguments->arrays[operand]]);
}
