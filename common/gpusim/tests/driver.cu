// Kernels for the tests of the driver API.
__device__ int table[4] = {1, 2, 3, 4};

extern "C" __global__ void scale(char offset, int *values, short factor) {
    values[threadIdx.x] = values[threadIdx.x] * factor + offset;
}

extern "C" __global__ void read_table(int *values) {
    values[threadIdx.x] = table[threadIdx.x];
}

extern "C" __global__ void __launch_bounds__(128) bounded() {}

extern "C" __global__ void idle() {}
