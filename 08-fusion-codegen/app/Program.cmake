# The program `gradus`, and the code that it has tables from. Neither is part of the library.
add_library(gradus_table STATIC
    app/table/guess.c
    app/table/learn.c
    app/table/match.c
    app/table/report.c
    app/table/schema.c
    app/table/schema_json.c
    app/table/sheet.c
    app/table/tally.c
)
target_include_directories(gradus_table PUBLIC .)
target_link_libraries(gradus_table PUBLIC gradus_data gradus_package::jansson)

# The source that `export` writes into its C program.
set(standalone "")
gradus_embed(standalone gr_text_standalone "${CMAKE_CURRENT_LIST_DIR}/standalone.inc")
foreach(file IN ITEMS cells.h cell_dates.c cell_numbers.c cell_words.c)
    string(MAKE_C_IDENTIFIER "gr_text_${file}" symbol)
    gradus_embed(standalone ${symbol} "${GRADUS_ROOT}/common/data/${file}")
endforeach()
add_library(gradus_commands OBJECT
    app/chat.c
    app/checkpoints.c
    app/classifier.c
    app/cost.c
    app/devices.c
    app/emit.c
    app/export.c
    app/export_c.c
    app/export_onnx.c
    app/finetune.c
    app/generate.c
    app/inspect.c
    app/language.c
    app/loop.c
    app/main.c
    app/onnx.c
    app/opening.c
    app/options.c
    app/output.c
    app/predict.c
    app/quantize.c
    app/replicas.c
    app/samples.c
    app/score.c
    app/session.c
    app/signals.c
    app/speaker.c
    app/train.c
    app/training.c
    src/distributed/binding.c
    src/distributed/world.c
    ${standalone}
)
target_include_directories(gradus_commands PUBLIC .)
target_link_libraries(gradus_commands PUBLIC gradus_gpt_step gradus_08 gradus_table)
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
    gradus_program(gradus-cli SOURCES src/distributed/mpi.c LINK gradus_commands MPI::MPI_C)
else()
    gradus_program(gradus-cli SOURCES src/distributed/mpi_missing.c LINK gradus_commands)
endif()
set_target_properties(gradus-cli PROPERTIES OUTPUT_NAME gradus)
