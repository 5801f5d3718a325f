// Clusters: their shapes, their shared memory and the limits of a launch. test_faults.c has their
// faults.
#include "base/testing.h"
#include "capture.h"

#include <cuda.h>

#define OK(call) assert_int_equal(call, CUDA_SUCCESS)

enum { FACTS = 16, MOST_BLOCKS = 48 };

extern const unsigned char cluster_kernels[];

typedef struct shape {
    unsigned x, y, z;
} shape;

static unsigned results[MOST_BLOCKS * FACTS];

// A cluster whose x is 0 is not asked for.
static CUresult run(const char *name, shape grid, unsigned threads, shape cluster) {
    CUcontext context;
    CUmodule module;
    CUfunction function;
    CUdeviceptr memory;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuModuleLoadData(&module, cluster_kernels));
    OK(cuModuleGetFunction(&function, module, name));
    OK(cuMemAlloc(&memory, sizeof results));
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                   .value.clusterDim = {cluster.x, cluster.y, cluster.z}};
    CUlaunchConfig config = {
        grid.x, grid.y, grid.z, threads, 1, 1, .attrs = &attribute, .numAttrs = cluster.x > 0};
    CUresult result = cuLaunchKernelEx(&config, function, (void *[]){&memory}, NULL);
    OK(cuMemcpyDtoH(results, memory, sizeof results));
    OK(cuDevicePrimaryCtxRelease(0));
    return result;
}

TEST(each_block_knows_its_place) {
    OK(run("describe", (shape){4, 3, 4}, 1, (shape){2, 3, 1}));
    // Block (3,1,2) is number 31.
    const unsigned expected[FACTS] = {1, 0, 2, 2, 1, 4, 1, 1, 0, 2, 3, 1, 3, 6, 1, 5};
    assert_memory_equal(results + 31 * (size_t)FACTS, expected, sizeof expected);
}

TEST(without_clusters_each_block_is_its_own) {
    OK(run("describe", (shape){4, 3, 4}, 1, (shape){0}));
    const unsigned expected[FACTS] = {3, 1, 2, 4, 3, 4, 0, 0, 0, 1, 1, 1, 0, 1, 0, 0};
    assert_memory_equal(results + 31 * (size_t)FACTS, expected, sizeof expected);
}

TEST(blocks_add_into_each_others_memory) {
    OK(run("histogram", (shape){16, 1, 1}, 1024, (shape){8, 1, 1}));
    // Each block has 128 threads for each bin. The clusters' blocks weigh 1 to 8, and 9 to 16.
    for (unsigned block = 0; block < 16; block++)
        assert_int_equal(results[block], 128 * (block % 8 + 1) * (block < 8 ? 36 : 100));
}

TEST(threads_that_exit_have_arrived) {
    OK(run("some_exit", (shape){4, 1, 1}, 70, (shape){0}));
    assert_memory_equal(results + 4, ((unsigned[]){2, 3, 4}), 3 * sizeof *results);
}

TEST(a_wrong_cluster_is_refused_with_its_reason) {
    const struct {
        const char *kernel;
        shape grid, cluster;
        const char *reason;
    } launches[] = {{"describe", {3, 1, 1}, {2, 1, 1}, "no whole number of clusters"},
                    {"describe", {9, 1, 1}, {9, 1, 1}, "1 to 8 blocks"},
                    {"describe", {2, 1, 1}, {2, 0, 1}, "1 to 8 blocks"},
                    {"some_exit", {6, 1, 1}, {0}, "no whole number of clusters"},
                    {"some_exit", {4, 1, 1}, {2, 1, 1}, ".reqnctapercluster"}};
    for (size_t i = 0; i < GR_COUNT(launches); i++) {
        capture_begin();
        CUresult result = run(launches[i].kernel, launches[i].grid, 1, launches[i].cluster);
        assert_contains(capture_end(), launches[i].reason);
        assert_int_equal(result, CUDA_ERROR_INVALID_CLUSTER_SIZE);
    }
}
