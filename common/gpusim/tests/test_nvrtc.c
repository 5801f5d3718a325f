// Runs a kernel that NVRTC compiles. The argument is "cuda" or the path of a driver.
// Since 12.9, NVRTC opens libcuda.so.1 by itself, for its cache. In this test that is gpusim too.
#include "base/alloc.h"
#include "base/testing.h"
#include "device.h"

#include <nvrtc.h>

static const char source[] = "template <int width> __device__ float scan(float value) {\n"
                             "    for (int step = 1; step < width; step *= 2) {\n"
                             "        float below = __shfl_up_sync(~0u, value, step, width);\n"
                             "        value += threadIdx.x % width >= step ? below : 0;\n"
                             "    }\n"
                             "    return value;\n"
                             "}\n"
                             "extern \"C\" __global__ void running_sums(float *values) {\n"
                             "    values[threadIdx.x] = scan<16>(values[threadIdx.x]);\n"
                             "}\n";

TEST(a_kernel_compiled_at_run_time_runs) {
    const char *options[] = {"-arch=compute_75", "-lineinfo", "--use_fast_math"};
    nvrtcProgram program;
    size_t size;
    assert_int_equal(nvrtcCreateProgram(&program, source, "scan.cu", 0, NULL, NULL), 0);
    assert_int_equal(nvrtcCompileProgram(program, GR_COUNT(options), options), 0);
    assert_int_equal(nvrtcGetPTXSize(program, &size), 0);
    char *ptx = gr_alloc(size, 1);
    assert_int_equal(nvrtcGetPTX(program, ptx), 0);
    nvrtcDestroyProgram(&program);
    CUmodule module = device_load(ptx);
    gr_free(ptx);

    float values[64], sum = 0;
    for (int t = 0; t < 64; t++) {
        values[t] = (float)(t * t);
    }
    assert_int_equal(RUN(module, "running_sums", 1, 64, BUFFER(values)), CUDA_SUCCESS);
    for (int t = 0; t < 64; t++) {
        sum = (t % 16 ? sum : 0) + (float)(t * t);
        assert_close(values[t], sum, 0);
    }
    MUST(cuModuleUnload(module));
}

int main(int argc, char **argv) {
    device_open(argc > 1 ? argv[1] : "cuda");
    return RUN_TESTS();
}
