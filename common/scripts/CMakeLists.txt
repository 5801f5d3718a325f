set(here "${CMAKE_CURRENT_SOURCE_DIR}")
gradus_command_test(course COMMAND bash "${here}/tests/test_course.sh")
gradus_command_test(docs COMMAND bash "${here}/tests/check_docs.sh" "${GRADUS_ROOT}")
gradus_command_test(docs_checker COMMAND bash "${here}/tests/test_check_docs.sh")
