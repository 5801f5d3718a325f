# Finds NVIDIA's compiler, or installs one that the driver accepts. It never installs a driver.

CUDA_CHAPTERS='0[578]'
# The version to install unless the driver is older, and its wheels. Those of CUDA 12 lack nvcc.
CUDA_DEFAULT=13.0
CUDA_WHEELS=('nvidia-cuda-nvcc==13.0.*' 'nvidia-nvvm==13.0.*' 'nvidia-cuda-crt==13.0.*'
    'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-cccl==13.0.*' 'nvidia-cuda-nvrtc==13.0.*')
CUDA_SIZE='about 200 MB to download and up to 650 MB on disk'
# Every CUDA 12 and 13 takes this g++, and nvcc prefers one in its own folder to the system's.
CUDA_HOST_COMPILER=gxx=12

# is_newer <version> <version>, each as 12.4.
is_newer() {
    ((${1%.*} * 100 + ${1#*.} > ${2%.*} * 100 + ${2#*.}))
}

# Prints the newest CUDA whose PTX the driver compiles, or nothing if there is no driver.
driver_cuda_version() {
    local text
    if has_command nvidia-smi; then
        text=$(nvidia-smi 2>/dev/null) || true
        [[ ! $text =~ CUDA\ [A-Z\ ]*Version\ *:\ *([0-9]+\.[0-9]+) ]] || echo "${BASH_REMATCH[1]}"
    elif [[ $(cat /sys/module/nvidia/version 2>/dev/null) =~ ^[0-9]+ ]]; then
        echo $((BASH_REMATCH[0] >= 580 ? 13 : BASH_REMATCH[0] >= 525 ? 12 : 11)).0
    fi
}

nvcc_version() {
    [[ $("$1" --version 2>/dev/null) =~ release\ ([0-9]+\.[0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

check_nvcc() {
    local complaint
    complaint=$(try_nvcc "$nvcc") || nvcc_fault="$nvcc cannot compile a kernel ($complaint)"
}

# Sets `driver_cuda`; `wanted_cuda`, the version to install, and its `cuda_folder`; `nvcc`, which is
# empty if there is none; and `nvcc_fault`, which is empty if that one will do. The system's is
# looked for where Cuda.cmake looks.
find_nvcc() {
    local version
    driver_cuda=$(driver_cuda_version) wanted_cuda=$CUDA_DEFAULT nvcc_fault=''
    [[ $driver_cuda != 12.* ]] || wanted_cuda=$driver_cuda
    cuda_folder=$cache_dir/cuda-$wanted_cuda

    nvcc=$(PATH=${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:${CUDA_HOME:-/usr/local/cuda}/bin type -P nvcc) || true
    if [[ -z $nvcc ]]; then
        nvcc_fault='there is no nvcc'
    elif ! version=$(nvcc_version "$nvcc") || is_newer 12.0 "$version"; then
        nvcc_fault="$nvcc is broken or older than CUDA 12" nvcc=''
    elif [[ $driver_cuda ]] && is_newer "$driver_cuda" 11.99 && is_newer "$version" "$driver_cuda"; then
        nvcc_fault="$nvcc is CUDA $version, too new for the driver, which takes up to $driver_cuda"
    else
        check_nvcc
    fi
    if [[ $nvcc_fault && -f $cuda_folder/complete && -x $cuda_folder/bin/nvcc ]]; then
        nvcc=$cuda_folder/bin/nvcc nvcc_fault=''
        check_nvcc
    fi
}

is_own_nvcc() {
    [[ $nvcc == "$cuda_folder"/* ]]
}

# Whether ours would get a g++ by being installed again.
can_add_host_compiler() {
    is_own_nvcc && [[ ! -x $cuda_folder/bin/g++ && $(cuda_source) == conda-forge ]]
}

# Prints where the wanted version can come from, if anywhere.
cuda_source() {
    if find_conda >/dev/null; then
        echo conda-forge
    elif [[ $wanted_cuda == "$CUDA_DEFAULT" ]]; then
        echo PyPI
    fi
}

nvcc_advice() {
    if can_add_host_compiler; then
        echo "'common/course test 05' gives it a g++ of its own, from conda-forge"
    elif is_own_nvcc && [[ -x $cuda_folder/bin/g++ ]]; then
        echo "delete $cuda_folder to have it installed afresh"
    elif is_own_nvcc; then
        echo "install a g++ that it takes, or put micromamba or conda on the PATH, which can give it one"
    elif [[ $(cuda_source) ]]; then
        echo "'common/course test 05' installs CUDA $wanted_cuda's from $(cuda_source) into $cuda_folder"
    else
        echo "install CUDA Toolkit $wanted_cuda, or put micromamba or conda on the PATH, since" \
            "PyPI has no nvcc for CUDA 12; or update the driver to 580"
    fi
}

install_nvcc_from_conda() {
    "$(find_conda)" create --yes --prefix "$cuda_folder" --override-channels \
        --channel conda-forge "cuda-version>=${wanted_cuda%.*},<=$wanted_cuda" \
        cuda-nvcc-tools cuda-nvcc-impl cuda-cudart-dev cuda-cccl cuda-nvrtc "$@"
}

# The wheels share one folder, which is laid out as a toolkit is. Python is not needed afterwards.
install_nvcc_from_pypi() {
    local staging=$cuda_folder.staging
    rm -rf "$staging"
    python3 -m venv "$staging" &&
        "$staging/bin/python" -m pip install --no-input --no-deps --only-binary :all: \
            --target "$staging/wheels" "${CUDA_WHEELS[@]}" &&
        mv "$staging/wheels/nvidia/cu${wanted_cuda%.*}" "$cuda_folder" && rm -rf "$staging"
}

# install_nvcc [<conda package>...]
install_nvcc() {
    local installer=install_nvcc_from_conda
    if [[ $(cuda_source) == PyPI ]]; then
        installer=install_nvcc_from_pypi
        ensure_packages venv
    fi
    say "installing NVIDIA's compiler for CUDA $wanted_cuda from $(cuda_source) into $cuda_folder:" \
        "$CUDA_SIZE, under NVIDIA's licence${1:+; and $*, which takes 850 MB more}"
    mkdir -p "$cache_dir" || return 0
    rm -rf "$cuda_folder" # what an interrupted attempt left
    if "$installer" "$@" </dev/null &>"$cuda_folder.log" && nvcc_version "$cuda_folder/bin/nvcc" >/dev/null; then
        : >"$cuda_folder/complete"
    else
        say "could not install nvcc; the reason is in $cuda_folder.log"
    fi
}

# Sets `own_nvcc` if CMake is to use ours. With no nvcc at all, CMake skips the chapter.
ensure_nvcc() {
    own_nvcc=''
    covers_chapter "$CUDA_CHAPTERS" || return 0
    find_nvcc
    if [[ $nvcc_fault && $(cuda_source) ]] && $may_install && ! is_own_nvcc; then
        say "$nvcc_fault"
        install_nvcc
        find_nvcc
    fi
    if [[ $nvcc_fault ]] && $may_install && can_add_host_compiler; then
        say "$nvcc_fault"
        install_nvcc "$CUDA_HOST_COMPILER"
        find_nvcc
    fi
    [[ -z $nvcc_fault ]] || say "$nvcc_fault; $(nvcc_advice)"
    ! is_own_nvcc || own_nvcc=$nvcc
}
