gradus_test(jinja LINK gradus_ledger)
gradus_fuzz_test(jinja SOURCES tests/fuzz_jinja.c)
gradus_program(render_templates SOURCES tests/render_templates.c) # for check_templates.py
set_target_properties(render_templates PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
