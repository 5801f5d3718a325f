// Finds arrays and plans grids.
#include "cuda/plan.h"

#include "tensor/element.h"

enum { BLOCKS_PER_MULTIPROCESSOR = 32 };

gr_cuda_array gr_cuda_array_of(const gr_view *view) {
    const gr_cuda_buffer *buffer = (const gr_cuda_buffer *)view->buffer;
    uint64_t skipped = (uint64_t)view->offset * gr_element_size(view->dtype);
    return (gr_cuda_array){buffer ? buffer->address + skipped : 0, view->dtype};
}

gr_cuda_grid gr_cuda_cover(const gr_cuda_device *device, int64_t threads) {
    int64_t block = gr_smaller(gr_divide_up(threads, GR_WARP) * GR_WARP, GR_BLOCK_THREADS);
    int64_t most = (int64_t)device->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    return (gr_cuda_grid){{gr_smaller(gr_divide_up(threads, block), most)}, {block}, 0};
}
