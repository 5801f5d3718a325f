# Adds attention on tensor cores to the chapter's `sources`, and names its part of the stage.
gradus_embed_kernels(sources kernels/attention/on_mma_sync.cu SUFFIX _turing)
gradus_embed_kernels(sources kernels/attention/on_mma_sync.cu ARCH 80)
gradus_embed_kernels(sources kernels/attention/on_wgmma.cu ARCH 90a)
list(APPEND sources src/attention/half_attention.c)
set(attention_stage stage/attention_rungs.c)
