cmake_minimum_required(VERSION 3.20)
project(gradus_tensors LANGUAGES C)
include(../common/cmake/Gradus.cmake)

gradus_find(jansson jansson.h jansson)
if(TARGET gradus_package::jansson)
    set(safetensors_header src/io/safetensors_json.c)
    set(json_library gradus_package::jansson)
else()
    set(safetensors_header src/io/safetensors_missing.c)
    set(json_library "")
    gradus_missing("safetensors files" "install Jansson (Debian: libjansson-dev)")
endif()

gradus_chapter(
    SOURCES
        src/tensor/call.c
        src/tensor/context.c
        src/tensor/create.c
        src/tensor/device.c
        src/tensor/element.c
        src/tensor/gpu_plan.c
        src/tensor/half.c
        src/tensor/host.c
        src/tensor/index.c
        src/tensor/instruction.c
        src/tensor/loan.c
        src/tensor/map.c
        src/tensor/narrow_product.c
        src/tensor/owned.c
        src/tensor/pool.c
        src/tensor/print.c
        src/tensor/product.c
        src/tensor/provider.c
        src/tensor/reduce.c
        src/tensor/ref.c
        src/tensor/shape.c
        src/tensor/slab.c
        src/tensor/storage.c
        src/tensor/transfer.c
        src/tensor/view.c
        src/tensor/walk.c
        src/autograd/activation.c
        src/autograd/arithmetic.c
        src/autograd/formula.c
        src/autograd/gradient.c
        src/autograd/indexing.c
        src/autograd/mask.c
        src/autograd/matmul.c
        src/autograd/normalize.c
        src/autograd/reduction.c
        src/autograd/scaled.c
        src/autograd/softmax.c
        src/autograd/tape.c
        src/autograd/views.c
        src/io/arrow.c
        src/io/dlpack.c
        src/io/foreign.c
        src/nn/adamw.c
        src/nn/attention.c
        src/nn/block.c
        src/nn/cache.c
        src/nn/embedding.c
        src/nn/gpt.c
        src/nn/layer_norm.c
        src/nn/linear.c
        src/nn/lora.c
        src/nn/loss.c
        src/nn/module.c
        src/nn/optimizer.c
        src/nn/optimizer_state.c
        src/nn/gradient_scale.c
        src/nn/parts.c
        src/nn/schedule.c
        src/nn/sgd.c
        src/io/checkpoint.c
        src/io/weights.c
        src/io/directory.c
        src/io/encoding.c
        src/io/file.c
        src/io/gguf.c
        src/io/load.c
        src/io/metadata.c
        src/io/npy.c
        src/io/safetensors.c
        src/io/stream.c
        ${safetensors_header}
    LINK ${json_library}
    DRIVERS gr_ref_driver
)
# A map's integer arithmetic wraps around.
set_source_files_properties(src/tensor/ref.c PROPERTIES COMPILE_OPTIONS -fwrapv)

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
gradus_example(char_gpt SOURCES examples/corpus.c
    ARGS "${CMAKE_CURRENT_SOURCE_DIR}/examples/lighthouse.txt" --steps 200 --width 16 --context 8)
gradus_command_test(char_gpt COMMAND "${CMAKE_COMMAND}" -DPROGRAM=$<TARGET_FILE:03-char-gpt>
    -P "${CMAKE_CURRENT_SOURCE_DIR}/tests/char_gpt.cmake")
gradus_test(corpus SOURCES examples/corpus.c)

include(tests/Tests.cmake)
include(tests/Files.cmake)

gradus_exercises()
