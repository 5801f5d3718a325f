// What a device says about itself.
#include "driver/driver.h"

#include <limits.h>
#include <stdio.h>

CUresult cuDeviceGetCount(int *count) {
    SIM_LOCK();
    SIM_TRY(sim_ready());
    SIM_REQUIRE(count);
    *count = sim_machine()->devices;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    SIM_LOCK();
    SIM_TRY(sim_check_device(ordinal));
    SIM_REQUIRE(device);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    SIM_LOCK();
    SIM_TRY(sim_check_device(dev));
    SIM_REQUIRE(name && len > 0);
    snprintf(name, len, "%s", sim_machine()->name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev) {
    SIM_LOCK();
    SIM_TRY(sim_check_device(dev));
    SIM_REQUIRE(uuid);
    *uuid = (CUuuid){"gpusim"};
    uuid->bytes[sizeof uuid->bytes - 1] = (char)dev;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev) {
    SIM_LOCK();
    SIM_TRY(sim_check_device(dev));
    SIM_REQUIRE(pciBusId && len > 0);
    snprintf(pciBusId, len, "0000:%02x:00.0", dev + 1);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    SIM_LOCK();
    SIM_TRY(sim_check_device(dev));
    SIM_REQUIRE(bytes);
    *bytes = sim_machine()->memory;
    return CUDA_SUCCESS;
}

// What is not listed is 0: a feature that gpusim lacks, or a clock rate, which it will not invent.
CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    SIM_LOCK();
    SIM_TRY(sim_check_device(dev));
    SIM_REQUIRE(pi && attrib > 0 && attrib < CU_DEVICE_ATTRIBUTE_MAX);
    const sim_architecture *chip = sim_machine()->architecture;
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = chip->number / 10,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = chip->number % 10,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = SIM_WARP_SIZE,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = SIM_MAX_THREADS,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = SIM_MAX_THREADS,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = SIM_MAX_THREADS,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = SIM_MAX_BLOCK_Z,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT_MAX,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = SIM_MAX_GRID_YZ,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = SIM_MAX_GRID_YZ,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = SIM_DEFAULT_SHARED_BYTES,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = chip->shared_per_block,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = chip->shared_per_processor,
        [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] =
            chip->shared_per_processor - chip->shared_per_block,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = chip->processors,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = chip->threads_per_processor,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = chip->blocks_per_processor,
        [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = chip->l2_bytes,
        [CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_PITCH] = INT_MAX,
        [CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT] = 512,
        [CU_DEVICE_ATTRIBUTE_PCI_BUS_ID] = dev + 1,
        [CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT] = 2,
        [CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH] = chip->number >= 90,
        [CU_DEVICE_ATTRIBUTE_GPU_OVERLAP] = 1,
        [CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS] = 1,
        [CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED] = 1,
        [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
        [CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
        [CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED] = 1,
        [CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM] = 1,
    };
    *pi = values[attrib];
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev) {
    SIM_LOCK();
    SIM_TRY(sim_check_device(dev));
    SIM_TRY(sim_check_device(peerDev));
    SIM_REQUIRE(canAccessPeer);
    *canAccessPeer = dev != peerDev && sim_machine()->has_peer_access;
    return CUDA_SUCCESS;
}
