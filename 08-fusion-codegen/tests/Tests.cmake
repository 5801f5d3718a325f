gradus_device_tests(fused:cpu)
gradus_stage_test()
gradus_test(fused ARGS fused:cpu LINK gradus_conformance SOURCES tests/fused/check_kernels.c
    tests/fused/check_random_graphs.c tests/fused/check_replays.c tests/fused/check_reuse.c
    tests/fused/student.c)
