#!/usr/bin/env bash
# Runs a copy of `course` on a pretended system, whose PATH holds only mocks and a few plain tools.
set -euo pipefail

common=$(readlink -f "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export MOCK=$scratch/system
tree="$MOCK/the course"

mkdir "$scratch/tools"
for tool in bash basename cat cp dirname echo env grep ln mkdir mktemp mv nproc readlink rm sed \
    tail true xargs; do
    ln -s "$(type -P "$tool")" "$scratch/tools/$tool"
done

add_programs() {
    local name
    for name in "$@"; do
        ln -s "$MOCK/mock" "$MOCK/bin/$name"
    done
}

# A Debian with CMake, make and a compiler, and nothing else.
new_system() {
    rm -rf "$MOCK"
    mkdir -p "$MOCK"/{bin,work} "$tree"/{01-scalar-autograd,04-simd-gemm,common/peers}
    install -m 755 "$common/scripts/tests/mock.sh" "$MOCK/mock"
    cp -r "$common/course" "$common/scripts" "$tree/common"
    cp "$common/scripts/tests/packages.txt" "$tree/common/scripts"
    cp "$common"/peers/*.txt "$tree/common/peers"
    touch "$tree/common/peers/check_one.py"
    printf '%s\n' cmake make gcc libc6-dev >"$MOCK/installed"
    add_programs id uname dpkg-query apt-get sudo cmake ctest python3 nvidia-smi
}

# course <status> [NAME=value]... <argument>... runs it from another folder, with no terminal, or
# on one where the user types $TYPED.
course() {
    local wanted=$1 status=0 line=(env -i "PATH=$MOCK/bin:$scratch/tools" "MOCK=$MOCK"
        "TMPDIR=$MOCK" "XDG_CACHE_HOME=$MOCK/cache" "CUDA_HOME=$MOCK/cuda")
    shift
    while [[ ${1:-} == [A-Z]*=* ]]; do
        line+=("$1")
        shift
    done
    line+=("../the course/common/course" "$@")
    : >"$MOCK/calls"
    cd "$MOCK/work"
    if [[ -v TYPED ]]; then
        SHELL=$BASH script -q -e -c "${line[*]@Q}" /dev/null <<<"$TYPED" >"$MOCK/err" || status=$?
    else
        "${line[@]}" </dev/null >"$MOCK/out" 2>"$MOCK/err" || status=$?
    fi
    [[ $status == "$wanted" ]] || stop "course $* exited $status, not $wanted"
}

stop() {
    echo "FAILED $test: $1"
    tail -v -n 40 "$MOCK"/{calls,out,err}
    exit 1
}

# has <file under $MOCK> <regular expression>
has() {
    grep -q -E -e "$2" "$MOCK/$1" || stop "$1 lacks: $2"
}

lacks() {
    ! grep -q -E -e "$2" "$MOCK/$1" || stop "$1 has: $2"
}

test_root_installs_what_is_missing_once() {
    : >"$MOCK/installed"
    course 0 run
    has err 'installing with apt-get: make gcc libc6-dev zlib1g-dev$'
    has calls '^apt-get .* update$'
    has calls '^apt-get .* install -y .* zlib1g-dev$'
    lacks calls sudo
    course 0 run
    lacks calls apt-get
}

test_results_alone_reach_standard_output() {
    course 0 run --data 'my data' --json out.json --epochs 2
    [[ $(<"$MOCK/out") == "in $MOCK/work: [--data] [my data] [--json] [out.json] [--epochs] [2]" ]] ||
        stop "the output is not the program's alone"
    lacks err noise
    has err 'skipped chapter 05-cuda: install nvcc'
}

test_a_chapter_takes_only_its_own_packages() {
    course 0 test 1
    has calls 'install .*libcmocka-dev'
    lacks calls 'openblas|qemu'
    has calls 'cmake -S .*/01-scalar-autograd -B .*/build-01 '
    course 0 MOCK_MACHINE=aarch64 test 04
    has calls 'install .*libopenblas-dev'
    lacks calls qemu
    course 0 test
    has calls 'install .*qemu-user'
}

test_only_all_runs_the_slow_tests() {
    local option
    for option in --no-install --quick; do
        course 0 test "$option"
        has calls '^ctest .*--label-exclude .slow.* --parallel'
        has err 'left out 3 of 10 tests: .*--all'
    done
    course 0 test --all
    lacks calls label-exclude
    lacks err 'left out'
}

test_bench_speaks_google_benchmark() {
    course 0 bench --filter 01 04 --device=cpu --benchmark_repetitions=2
    has calls '/build-04 --parallel .* --target gradus-bench'
    has out '/build-04/bench.html\] \[--chapter\] \[04-simd-gemm\] '
    has out ' \[--benchmark_filter=01\] \[--device\] \[cpu\] \[--benchmark_repetitions=2\]$'
}

test_a_bundle_replaces_no_other_file() {
    echo mine >"$scratch/notes"
    course 1 gpu-check --bundle "$scratch/notes"
    has err 'notes exists, and is no bundle; add --overwrite'
    lacks calls .
}

test_bench_hands_on_files_and_the_verdict() {
    course 0 bench --save 'a b' --baseline 04 --threshold 5 --sweep
    has out 'html\] \[--save\] \[a b\] \[--baseline\] \[04\] \[--threshold\] \[5\] \[--sweep\]$'
    course 1 'MOCK_FAILS=gradus-bench*' bench --baseline a
    course 1 bench --save nowhere/a
    has err 'cannot write nowhere/a'
    lacks calls .
}

test_sudo_asks_first_on_a_terminal() {
    TYPED=n course 0 MOCK_USER_ID=1000 run
    has err 'install zlib1g-dev with sudo apt-get\? \[Y/n\]'
    lacks calls 'sudo|apt-get'
    TYPED=y course 0 MOCK_USER_ID=1000 run
    has calls '^sudo env .* install -y .* zlib1g-dev$'
}

test_nothing_prompts_without_a_terminal() {
    course 0 MOCK_USER_ID=1000 MOCK_PASSWORD=1 run
    has err 'run: sudo apt-get install zlib1g-dev'
    lacks calls 'apt-get|^sudo [^-]'
    course 0 MOCK_USER_ID=1000 run
    has calls '^sudo -n env .* install'
    lacks err 'Y/n'
}

test_packages_are_named_where_they_cannot_be_installed() {
    rm "$MOCK/bin/sudo"
    course 0 MOCK_USER_ID=1000 run
    has err 'run as root: apt-get install zlib1g-dev'
    course 0 run --no-install
    has err 'run: apt-get install zlib1g-dev'
    lacks calls apt-get
    rm "$MOCK/bin/apt-get" "$MOCK/bin/dpkg-query"
    course 1 run
    has err "equivalent of Debian's make gcc"
    has err 'nothing can be built without make gcc'
    lacks calls cmake
}

test_failures_are_shown() {
    course 0 'MOCK_FAILS=apt-get*install*' run
    has err 'apt-get broke'
    course 0 'MOCK_FAILS=apt-get*update' run
    has calls 'install .*zlib1g-dev'
    course 1 'MOCK_FAILS=cmake --build*' run
    has err 'cmake broke'
    lacks calls '^gradus-compare'
    course 1 'MOCK_FAILS=ctest*' MOCK_STATUS=8 test
    course 1 'MOCK_FAILS=gradus-compare*' run
}

test_strict_reaches_cmake_and_the_program() {
    course 0 run --strict
    has calls 'GRADUS_STRICT=true'
    has calls '^gradus-compare --strict$'
    has calls 'install .*libcmocka-dev'
    course 0 run
    has calls 'GRADUS_STRICT=false'
}

test_wrong_usage_changes_nothing() {
    local line words
    for line in '' fly 'test 09' 'test 01 04' 'test --data x' 'run --data' 'run --json --strict' \
        'gpu-check --stress soon' 'gpu-check 04' 'gpu-check --bundle a --device cuda:0'; do
        read -r -a words <<<"$line"
        course 2 "${words[@]}"
        has err 'common/course'
        lacks calls .
    done
    course 0 test --help
    has out '^Usage'
    lacks calls .
}

test_doctor_changes_nothing() {
    add_programs cc
    course 0 doctor
    has out 'found +cmake'
    has out 'MISSING +libcmocka-dev'
    lacks calls .
    course 1 doctor --strict
}

test_doctor_tries_each_compiler() {
    local name
    add_programs cc c++ glslc mpicc
    for name in c++ glslc mpicc; do
        echo "* build $name command:$name a compiler" >>"$tree/common/scripts/packages.txt"
        course 0 doctor
        lacks out UNUSABLE
        course 0 "MOCK_BROKEN=$name" doctor
        has out "UNUSABLE +${name//+/.} .*cannot compile .error: ${name//+/.} is broken"
    done
    course 1 MOCK_BROKEN=cc doctor
    has out 'UNUSABLE +gcc .*cc is broken'
    course 0 MOCK_BROKEN=cc CC=mpicc doctor
    ! compgen -G "$MOCK/gradus-trial.*" || stop "a trial's folder was left"
}

test_the_conda_environment_is_kept_and_extended() {
    add_programs micromamba
    course 0 test --peers
    has calls '^micromamba create .*pytorch-cpu='
    has calls '^python -B .*check_one.py .*/the course/build$'
    has out 'check_one.py: passed'
    course 0 test --peers
    lacks calls 'micromamba|pip'
    echo another==1 >>"$tree/common/peers/requirements.txt"
    course 1 'MOCK_FAILS=python -m pip*' test --peers
    course 0 test --peers
    has calls 'pip install'
    lacks calls micromamba
    echo another=1 >>"$tree/common/peers/conda.txt"
    course 0 test --peers
    has calls '^micromamba install .*another=1'
}

test_a_venv_serves_without_conda() {
    course 0 test --peers
    has calls '^python3 -m venv'
    has calls '^python -m pip install .*requirements.txt'
    add_programs micromamba
    course 0 test --peers
    lacks calls 'micromamba|venv|pip'
}

test_a_skipped_peer_check_is_not_a_pass() {
    course 0 test --peers --no-install
    has err 'skipping the peer checks'
    course 1 test --peers --no-install --strict
    course 0 'MOCK_FAILS=python -B*' MOCK_STATUS=77 test --peers
    has out 'check_one.py: skipped'
    course 1 'MOCK_FAILS=python -B*' MOCK_STATUS=77 test --peers --strict
    course 1 'MOCK_FAILS=python -B*' test --peers
    has out 'check_one.py: FAILED'
}

test_nvcc_comes_from_conda_once_and_only_for_cuda() {
    add_programs micromamba
    mkdir "$tree/05-cuda"
    course 0 test 04
    lacks calls 'micromamba|NVCC'
    course 0 test 05
    has err 'CUDA 13.0 from conda-forge .* MB to download'
    has calls 'micromamba create .* cuda-version>=13,<=13.0 '
    has calls 'DGRADUS_NVCC=.*/cache/gradus/cuda-13.0/bin/nvcc'
    course 0 run
    lacks calls micromamba
    has calls 'DGRADUS_NVCC=.*/cuda-13.0/'
}

test_nvcc_comes_from_wheels_without_conda() {
    mkdir "$tree/05-cuda"
    course 0 MOCK_DRIVER=12.4 run
    has err 'PyPI has no nvcc for CUDA 12'
    lacks calls 'pip|NVCC'
    course 0 MOCK_DRIVER=13.2 run
    has calls 'pip install .* nvidia-cuda-nvcc==13.0'
    has calls 'DGRADUS_NVCC=.*/cuda-13.0/bin/nvcc'
}

test_nvcc_must_suit_the_driver() {
    add_programs micromamba nvcc
    mkdir "$tree/05-cuda"
    course 0 MOCK_DRIVER=12.10 MOCK_NVCC=12.9 run
    lacks calls 'micromamba|NVCC'
    course 0 MOCK_DRIVER=12.4 MOCK_NVCC=12.6 run
    has err 'CUDA 12.6, too new for the driver, which takes up to 12.4'
    has calls 'cuda-version>=12,<=12.4 '
    has calls 'DGRADUS_NVCC=.*/cuda-12.4/'
    course 0 MOCK_NVCC=11.8 run --no-install
    has err 'older than CUDA 12'
}

test_nvcc_gets_its_own_gxx_where_the_system_s_is_too_new() {
    add_programs cc micromamba nvcc
    mkdir "$tree/05-cuda"
    course 0 MOCK_NEW_GXX=1 doctor
    has out 'UNUSABLE +nvcc .*cannot compile a kernel .error: unsupported GNU version'
    course 0 MOCK_NEW_GXX=1 run
    has calls 'micromamba create .* gxx=12$'
    has calls 'DGRADUS_NVCC=.*/cuda-13.0/'
    course 0 MOCK_NEW_GXX=1 run
    lacks calls micromamba
    course 0 MOCK_NEW_GXX=1 doctor
    has out 'found +nvcc .*/cuda-13.0/'
}

test_wheels_that_cannot_compile_are_not_installed_again() {
    mkdir "$tree/05-cuda"
    course 0 MOCK_NEW_GXX=1 run
    has calls 'pip install'
    course 0 MOCK_NEW_GXX=1 run
    lacks calls pip
    has err 'unsupported GNU version.*put micromamba or conda on the PATH'
    add_programs micromamba
    course 0 MOCK_NEW_GXX=1 run
    has calls 'micromamba create .* gxx=12$'
}

test_the_other_chapters_run_without_nvcc() {
    add_programs micromamba
    mkdir "$tree/05-cuda"
    course 0 run --no-install
    has err "there is no nvcc; 'common/course test 05' installs"
    lacks calls micromamba
    course 0 'MOCK_FAILS=micromamba*' run
    has err 'could not install nvcc; the reason is in .*log'
    lacks err broke
    lacks calls NVCC
    has calls '^gradus-compare'
}

test_doctor_shows_nvcc_the_driver_and_the_cards() {
    add_programs cc
    mkdir "$tree/05-cuda"
    course 0 doctor
    has out 'MISSING +nvcc .* from PyPI'
    has out 'absent +NVIDIA driver'
    has out 'absent +cuda:0 .*gpusim:0'
    add_programs nvcc
    course 0 MOCK_DRIVER=13.0 doctor
    has out 'found +nvcc +CUDA 13.0'
    has out 'found +cuda:0 +A Card, driver 555.42'
    course 0 MOCK_DRIVER=11.4 doctor
    has out 'OLD +NVIDIA driver'
    lacks calls .
}

test_the_newer_lavapipe_comes_once_and_only_for_vulkan() {
    mkdir "$tree/06-vulkan"
    course 0 test 06
    add_programs micromamba
    course 0 test 04
    lacks calls 'micromamba|LAVAPIPE'
    course 0 run --no-install
    has err "newer lavapipe is missing; 'common/course test 06' installs"
    course 0 'MOCK_FAILS=micromamba*' run
    has err 'could not install the newer lavapipe; the reason is in .*log'
    has calls '^gradus-compare'
    course 0 test 06
    has err 'from conda-forge .* MB to download'
    has calls '^micromamba create .* mesa-lavapipe='
    has calls 'DGRADUS_LAVAPIPE=.*/cache/gradus/lavapipe'
    course 0 test 06
    lacks calls micromamba
    echo another=1 >>"$tree/common/scripts/lavapipe.txt"
    course 0 test 06
    has calls '^micromamba create .*another=1'
}

test_the_newer_lavapipe_never_hides_a_gpu() {
    local devices
    mkdir "$tree/06-vulkan"
    add_programs micromamba
    course 0 run
    lacks out ' on '
    add_programs vulkaninfo
    for devices in 'DISCRETE_GPU/1.3 CPU/1.3' 'CPU/1.3 INTEGRATED_GPU/1.2' broken; do
        course 0 "MOCK_VULKAN=$devices" run
        lacks out ' on '
    done
    course 0 VK_DRIVER_FILES=mine.json run
    has out ' on mine.json$'
    course 0 run
    has out ' on .*/lavapipe/share/vulkan/icd.d/lvp_icd.json$'
    course 0 MOCK_VULKAN=none bench
    has out ' on .*/lvp_icd.json$'
}

test_doctor_shows_the_vulkan_loader_and_devices() {
    add_programs cc
    mkdir "$tree/06-vulkan"
    course 0 doctor
    has out 'unknown +Vulkan devices .*vulkaninfo'
    has out 'absent +newer lavapipe .*with micromamba or conda on the PATH'
    add_programs vulkaninfo
    course 0 doctor
    has out 'found +Vulkan loader +version 1.3.239'
    has out 'found +Vulkan device +A Device, emulated, Vulkan 1.3, Mesa 22'
    has out 'absent +Vulkan GPU .*mesa-vulkan-drivers'
    course 0 'MOCK_VULKAN=DISCRETE_GPU/1.4 INTEGRATED_GPU/1.2' doctor
    has out 'found +Vulkan device +A Device, discrete'
    has out 'OLD +Vulkan device +A Device, integrated, Vulkan 1.2'
    lacks out 'Vulkan GPU'
    lacks calls .
}

status=0
for test in $(compgen -A function test_); do
    if [[ $test == *on_a_terminal ]] && ! type -P script >/dev/null; then
        echo "skipped $test: it needs util-linux's script"
        status=77
        continue
    fi
    new_system
    "$test"
    echo "passed $test"
done
((status == 0)) || exit "$status"
