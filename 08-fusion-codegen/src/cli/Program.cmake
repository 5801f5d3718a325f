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
add_library(gradus_commands OBJECT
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
    src/cli/opening.c
    src/cli/options.c
    src/cli/predict.c
    src/cli/replicas.c
    src/cli/samples.c
    src/cli/score.c
    src/cli/session.c
    src/cli/train.c
    src/cli/training.c
    src/parallel/world.c
    ${standalone}
)
target_link_libraries(gradus_commands PUBLIC gradus_gpt2)
target_compile_definitions(gradus_commands PRIVATE GR_VERSION="${GRADUS_VERSION}")

option(GRADUS_MPI "Let mpirun spread the training of `gradus` over processes" ON)
set(has_mpi FALSE)
if(GRADUS_MPI)
    find_package(MPI QUIET COMPONENTS C)
    set(has_mpi ${MPI_C_FOUND})
    if(NOT has_mpi)
        gradus_missing("training under mpirun" "install MPI (Debian: libopenmpi-dev openmpi-bin)")
    endif()
endif()
if(has_mpi)
    gradus_program(gradus-cli SOURCES src/parallel/mpi.c LINK gradus_commands MPI::MPI_C)
else()
    gradus_program(gradus-cli SOURCES src/parallel/mpi_missing.c LINK gradus_commands)
endif()
set_target_properties(gradus-cli PROPERTIES OUTPUT_NAME gradus)
