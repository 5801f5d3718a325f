# Tests the `cuda` back end on gpusim, and on a real GPU where there is one.
gradus_device_tests(gpusim:0 SUFFIX _gpusim)
gradus_device_tests(cuda:0 SUFFIX _cuda HARDWARE)
gradus_sanitize_gpu_tests(conformance_cuda)
