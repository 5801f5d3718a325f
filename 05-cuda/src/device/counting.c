// A card on paper: all that the host asks of a device before it chooses a kernel and a grid.
#include "device/counting.h"

#include "base/alloc.h"
#include "gpu/counter.h"

#include <stdio.h>
#include <string.h>

static const struct card {
    const char *name, *model;
    int architecture, multiprocessors, shared_kib;
} cards[] = {{"h100", "H100", 90, 132, 227},
             {"a100", "A100", 80, 108, 163},
             {"rtx4060", "RTX 4060", 89, 24, 99},
             {"t4", "T4", 75, 40, 64}};

// Beside the table of device calls, the host side of a kernel may enter the device's context, and
// encode a tensor map there.
static CUresult push_context(CUcontext context) {
    (void)context;
    return CUDA_SUCCESS;
}

static CUresult pop_context(CUcontext *context) {
    *context = NULL;
    return CUDA_SUCCESS;
}

static CUresult encode_map(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *start,
                           const cuuint64_t *sizes, const cuuint64_t *strides,
                           const cuuint32_t *box, const cuuint32_t *steps,
                           CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                           CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    (void)type, (void)rank, (void)start, (void)sizes, (void)strides, (void)box, (void)steps;
    (void)interleave, (void)swizzle, (void)promotion, (void)fill;
    memset(map, 0, sizeof *map);
    return CUDA_SUCCESS;
}

static gr_cuda_function *find_symbol(const char *name) {
    return strcmp(name, "cuTensorMapEncodeTiled") == 0 ? (gr_cuda_function *)encode_map : NULL;
}

static const gr_cuda_api no_driver = {.cuCtxPushCurrent = push_context,
                                      .cuCtxPopCurrent = pop_context,
                                      .find_symbol = find_symbol,
                                      .version = CUDA_VERSION,
                                      .emulated = true};

static gr_cuda_device *open_card(const struct card *card, gr_error *error) {
    struct {
        gr_cuda_device device;
        gr_gpu_counter counter;
    } *both = gr_alloc(1, sizeof *both);
    if (!both) {
        gr_no_memory(error);
        return NULL;
    }
    gr_cuda_device *device = &both->device;
    gr_gpu_start_counting(&device->gpu, &both->counter, &gr_cuda_calls);
    snprintf(device->gpu.name, sizeof device->gpu.name, "count:%s", card->name);
    snprintf(device->gpu.model, sizeof device->gpu.model, "%s", card->model);
    device->api = &no_driver;
    device->architecture = card->architecture;
    device->multiprocessors = card->multiprocessors;
    device->shared_bytes_limit = card->shared_kib << 10;
    return device;
}

gr_cuda_device *gr_cuda_open_counting(const char *card, gr_error *error) {
    for (size_t i = 0; i < sizeof cards / sizeof *cards; i++)
        if (strcmp(card, cards[i].name) == 0)
            return open_card(&cards[i], error);
    gr_fail(error, GR_DEVICE, "unknown card \"%.64s\"; there are h100, a100, rtx4060 and t4", card);
    return NULL;
}
