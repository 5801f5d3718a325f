set(here "${CMAKE_CURRENT_SOURCE_DIR}")
gradus_command_test(course COMMAND bash "${here}/tests/test_course.sh")
gradus_command_test(docs COMMAND bash "${here}/tests/check_docs.sh" "${GRADUS_ROOT}")
gradus_command_test(docs_checker COMMAND bash "${here}/tests/test_check_docs.sh")
gradus_command_test(gpu_check COMMAND bash "${here}/tests/test_gpu_check.sh")
gradus_command_test(layers COMMAND bash "${here}/tests/check_layers.sh" "${GRADUS_ROOT}"
    "${GRADUS_TOP_BINARY_DIR}/search_paths.txt")
gradus_command_test(layers_checker COMMAND bash "${here}/tests/test_check_layers.sh")
