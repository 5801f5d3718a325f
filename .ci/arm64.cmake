# Builds for arm64 with Debian's cross compiler, in the environment of .ci/run's arm64 step.
# ARM64_ROOT is a folder into which arm64 packages have been unpacked.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
separate_arguments(CMAKE_CROSSCOMPILING_EMULATOR UNIX_COMMAND "$ENV{GRADUS_TEST_EMULATOR}")

set(CMAKE_FIND_ROOT_PATH "$ENV{ARM64_ROOT}")
foreach(kind LIBRARY INCLUDE PACKAGE)
    set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
