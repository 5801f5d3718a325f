# The program `gradus`, and the wing that it has GPT-2 from. Neither is part of the library.
gradus_find(pcre2 pcre2.h pcre2-8)
if(NOT TARGET gradus_package::pcre2 OR NOT TARGET gradus_package::jansson)
    gradus_missing("the gradus program"
        "install PCRE2 and Jansson (Debian: libpcre2-dev libjansson-dev)")
    return()
endif()

add_library(gradus_gpt2 STATIC
    src/gpt2/adapter.c
    src/gpt2/files.c
    src/gpt2/gguf_model.c
    src/gpt2/hugging_face.c
    src/gpt2/model.c
    src/gpt2/sampling.c
    src/gpt2/tokenizer.c
    src/gpt2/tokenizer_files.c
)
target_link_libraries(gradus_gpt2
    PUBLIC gradus_08 gradus_data gradus_package::jansson PRIVATE gradus_package::pcre2)

set(standalone "")
gradus_embed(standalone gr_text_standalone "${CMAKE_CURRENT_LIST_DIR}/standalone.inc")
gradus_program(gradus-cli LINK gradus_gpt2 SOURCES
    src/cli/classifier.c
    src/cli/devices.c
    src/cli/emit.c
    src/cli/export.c
    src/cli/export_c.c
    src/cli/export_onnx.c
    src/cli/finetune.c
    src/cli/generate.c
    src/cli/inspect.c
    src/cli/language.c
    src/cli/main.c
    src/cli/options.c
    src/cli/predict.c
    src/cli/samples.c
    src/cli/score.c
    src/cli/session.c
    src/cli/train.c
    src/cli/training.c
    ${standalone}
)
set_target_properties(gradus-cli PROPERTIES OUTPUT_NAME gradus)
target_compile_definitions(gradus-cli PRIVATE GR_VERSION="${GRADUS_VERSION}")
