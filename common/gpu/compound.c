// The compound instructions that a GPU takes, and which kernels run them.
#include "backend/extension.h"
#include "gpu/attention_packing.h"

bool gr_gpu_supports(const gr_gpu_kernels *kernels, const gr_compound *compound) {
    gr_attention_work work;
    return kernels->attention && gr_attention_work_of(compound, &work) && gr_gpu_can_attend(&work);
}

// Decoding waits for memory, not for arithmetic, so matrix units would not help it.
static const gr_attention_kernels *on_matrix_units(gr_backend *backend,
                                                   const gr_attention_work *work) {
    if (work->dtype == GR_F32 || gr_gpu_decodes(work))
        return NULL;
    const gr_kernel_extension *extension =
        gr_extension_for(backend, work->dtype == GR_F16 ? GR_PRECISION_F16 : GR_PRECISION_BF16);
    gr_gpu_attention attention = gr_gpu_attention_of(work);
    return extension && extension->attention ? extension->attention(backend, &attention) : NULL;
}

bool gr_gpu_run_compound(gr_backend *backend, gr_gpu_device *device, const gr_gpu_kernels *kernels,
                         const gr_compound *compound, gr_error *error) {
    gr_attention_work work;
    if (!gr_attention_work_of(compound, &work))
        return gr_fail(error, GR_UNSUPPORTED, "%s has no %s", device->name, compound->name);
    gr_packed_attention packed;
    bool done = gr_pack_attention(&packed, device, kernels, &work, error);
    const gr_attention_kernels *faster = done ? on_matrix_units(backend, &packed.work) : NULL;
    done = done && gr_gpu_attend(device, faster ? faster : kernels->attention, &packed.work, error);
    return gr_unpack_attention(&packed, done, error);
}
