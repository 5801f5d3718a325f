// Launches that are recorded once as a CUDA graph, and then started all together.
#pragma once

#include "cuda/device.h"

typedef struct gr_cuda_recording gr_cuda_recording;

// Calls `work` and keeps its launches, without running them. It may only launch, and take and
// release scratch memory. Its kernels must have been launched before, and its other buffers must
// last as long as the recording.
gr_cuda_recording *gr_cuda_record(gr_cuda_device *device, bool (*work)(void *, gr_error *),
                                  void *context, gr_error *error);

bool gr_cuda_replay(gr_cuda_device *device, const gr_cuda_recording *recording, gr_error *error);
void gr_cuda_forget(gr_cuda_device *device, gr_cuda_recording *recording);
