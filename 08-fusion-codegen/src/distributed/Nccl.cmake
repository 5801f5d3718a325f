# Adds nccl.c or its stand-in to `sources`, and sets `has_nccl`. Only the header is needed.
set(has_nccl FALSE)
if(05-cuda IN_LIST present)
    find_path(GRADUS_NCCL_INCLUDE nccl.h HINTS "$ENV{NCCL_HOME}/include" "${GRADUS_CUDA_INCLUDE}")
    if(GRADUS_NCCL_INCLUDE)
        set(has_nccl TRUE)
    else()
        gradus_missing("NCCL"
            "install it, or set NCCL_HOME to its folder; several cards use the ring meanwhile")
    endif()
endif()

if(has_nccl)
    list(APPEND sources src/distributed/nccl.c)
else()
    list(APPEND sources src/distributed/nccl_missing.c)
endif()
