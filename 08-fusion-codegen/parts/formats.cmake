if(TARGET test_08_fused)
    target_sources(test_08_fused PRIVATE tests/fused/check_formats.c)
endif()
