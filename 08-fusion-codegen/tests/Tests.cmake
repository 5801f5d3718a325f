gradus_device_tests(fused:cpu)
gradus_stage_test()
