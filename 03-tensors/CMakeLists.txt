cmake_minimum_required(VERSION 3.20)
project(gradus_tensors LANGUAGES C)
include(../common/cmake/Gradus.cmake)

gradus_find(jansson jansson.h jansson)
if(NOT TARGET gradus_package::jansson)
    gradus_skip_chapter("install Jansson (Debian: libjansson-dev)")
    return()
endif()

gradus_chapter(
    SOURCES
        src/tensor/call.c
        src/tensor/claim.c
        src/tensor/compound.c
        src/tensor/context.c
        src/tensor/create.c
        src/tensor/device.c
        src/tensor/external.c
        src/tensor/formatted.c
        src/tensor/host_step.c
        src/tensor/index.c
        src/tensor/map.c
        src/tensor/narrow.c
        src/tensor/owned.c
        src/tensor/print.c
        src/tensor/product.c
        src/tensor/reduce.c
        src/tensor/shape.c
        src/tensor/slab.c
        src/tensor/storage.c
        src/tensor/transaction.c
        src/tensor/transfer.c
        src/tensor/view.c
        src/tensor/weight_cast.c
        src/ref/ref.c
        src/autograd/gradient.c
        src/autograd/tape.c
        src/ops/activation.c
        src/ops/arithmetic.c
        src/ops/attention.c
        src/ops/attention_composed.c
        src/ops/attention_definition.c
        src/ops/attention_instructions.c
        src/ops/formula.c
        src/ops/indexing.c
        src/ops/mask.c
        src/ops/matmul.c
        src/ops/normalize.c
        src/ops/reduction.c
        src/ops/rope.c
        src/ops/softmax.c
        src/ops/views.c
        src/nn/cache.c
        src/nn/cache_step.c
        src/nn/embedding.c
        src/nn/layer_norm.c
        src/nn/linear.c
        src/nn/lora.c
        src/nn/loss.c
        src/nn/module.c
        src/nn/parts.c
        src/optim/adamw.c
        src/optim/gradient_length.c
        src/optim/loss_scale.c
        src/optim/optimizer.c
        src/optim/optimizer_state.c
        src/optim/optimizer_step.c
        src/optim/schedule.c
        src/optim/sgd.c
        src/models/attention.c
        src/models/block.c
        src/models/config.c
        src/models/gpt.c
        src/models/weights.c
        src/io/checkpoint.c
        src/io/directory.c
        src/io/encoding.c
        src/io/file.c
        src/io/gguf.c
        src/io/gguf_writer.c
        src/io/load.c
        src/io/map.c
        src/io/metadata.c
        src/io/npy.c
        src/io/quantize.c
        src/io/safetensors.c
        src/io/safetensors_json.c
        src/io/stream.c
        src/io/weights.c
        src/exchange/arrow.c
        src/exchange/dlpack.c
        src/exchange/foreign.c
    LINK gradus_package::jansson
    DRIVERS gr_ref_driver
)
target_link_libraries(gradus_03 PUBLIC gradus_backend gradus_gpu)
# A map's integer arithmetic wraps around.
set_source_files_properties(src/ref/ref.c PROPERTIES COMPILE_OPTIONS -fwrapv)

gradus_stage(gr_tensor_stage ORACLE
    SOURCES
        stage/engine_chain.c
        stage/engine_mlp.c
        stage/engine_session.c
        stage/engine_transformer.c
        stage/stage.c
)
gradus_stage_test()
gradus_test(wrong_stages LINK gradus_03_stage)

gradus_example(views)
gradus_example(digits LINK gradus_data)
gradus_example(sigmoid)
gradus_example(gelu_classifier)
gradus_example(lora)
gradus_example(rope)
gradus_example(char_gpt SOURCES examples/corpus.c LINK gradus_data
    ARGS "${CMAKE_CURRENT_SOURCE_DIR}/examples/lighthouse.txt" --steps 200 --width 16 --context 8)
gradus_command_test(char_gpt COMMAND "${CMAKE_COMMAND}" -DPROGRAM=$<TARGET_FILE:03-char-gpt>
    -P "${CMAKE_CURRENT_SOURCE_DIR}/tests/char_gpt.cmake")
gradus_test(corpus SOURCES examples/corpus.c LINK gradus_data)

include(tests/Tests.cmake)
include(tests/Files.cmake)

gradus_exercises()
