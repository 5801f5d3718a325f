# A compiler that is on the PATH may still not work. These try each on a tiny program.

# try_compiler <file name> <source> <command>... If that does not compile, it prints the compiler's
# first complaint and fails.
try_compiler() {
    local folder status=0
    folder=$(mktemp -d -t gradus-trial.XXXXXX) || { echo "there is no folder for temporary files" && return 1; }
    echo "$2" >"$folder/$1"
    LC_ALL=C "${@:3}" "$folder/$1" -o "$folder/output" </dev/null &>"$folder/log" || status=$?
    if ((status)); then
        grep -m 1 -i -E 'error|fatal|cannot' "$folder/log" || grep -m 1 . "$folder/log" ||
            echo "it ended with status $status"
    fi
    rm -rf "$folder"
    ((status == 0))
}

# With the options of Cuda.cmake, which gives their reason.
try_nvcc() {
    try_compiler trial.cu '__global__ void nothing() {}' \
        "$1" -ptx -std=c++17 -arch=compute_75 -U_GNU_SOURCE -D_DEFAULT_SOURCE
}

# try_probe <probe of packages.txt> succeeds unless that names a compiler which fails.
try_probe() {
    local compiler=("${1#command:}") main='int main(void) { return 0; }'
    case $1 in
    command:cc) read -r -a compiler <<<"${CC:-cc}" ;;
    command:c++) read -r -a compiler <<<"${CXX:-c++}" ;;
    esac
    case $1 in
    command:cc | command:*-gcc) try_compiler trial.c "$main" "${compiler[@]}" ;;
    command:c++) try_compiler trial.cpp $'#include <vector>\n'"$main" "${compiler[@]}" ;;
    command:mpicc) try_compiler trial.c $'#include <mpi.h>\n'"$main" mpicc ;;
    command:glslc) try_compiler trial.comp $'#version 460\nvoid main() {}' glslc --target-env=vulkan1.3 ;;
    esac
}
