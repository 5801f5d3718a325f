#!/usr/bin/env bash
# Runs gpu-check on a pretended GPU, whose programs are scripts, and reads its results with CMake.
set -euo pipefail

scripts=$(readlink -f "$(dirname "$0")/..")
cmake=$(type -P cmake)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
build="$scratch/moved & build"

# All that gpu-check may use.
mkdir "$scratch/tools"
for tool in bash cat date dirname env head mkdir mktemp nproc readlink rm sleep tail timeout tr \
    uname wc; do
    ln -s "$(type -P "$tool")" "$scratch/tools/$tool"
done

# program <path> <line of bash>
program() {
    printf '#!/usr/bin/env bash\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

# add_test <name> <marks> <line of bash>
add_test() {
    program "$build/tests/$1" "$3"
    printf 'test\t%s\t- %s\tCOLOUR=red\t/old/build/tests/%s\tcuda:0\t/old/data\n' "$1" "$2" "$1" \
        >>"$build/gpu-check.tsv"
}

# shellcheck disable=SC2016 # the programs expand their own variables
new_machine() {
    rm -rf "$build" "${scratch:?}"/{bin,scripts,gpu-check.json}
    mkdir -p "$build"/{bin,tests} "$scratch/bin"
    cp -r "$scripts" "$scratch/scripts"
    printf 'about\t%s\t%s\n' source /old build /old/build compiler cc nvcc 13 >"$build/gpu-check.tsv"
    printf 'about\tcommit\tabc\n' >"$build/commit.tsv"
    printf '%s\t%s\t%s\t%s\n' cpu no '' '' gpusim:0 yes gpusim 13.0 cuda:0 no 'A "card"' 13.0 \
        cuda:1 no Another 13.0 >"$build/bin/devices"
    program "$build/bin/gradus-bench" '[[ $1 != --list-devices ]] || exec cat "${0%/*}/devices"
        printf "{\"words\": \"%s\"\n}\n" "$*" >results.json'
    program "$build/bin/gradus-compare" 'printf "{\"stages\": []\n}\n" >results.json'
    add_test good sanitize 'echo "$COLOUR $*" >"${0%/*}/seen"'
}

stop() {
    echo "FAILED $test: $1"
    tail -v -n 40 "$scratch"/{out,gpu-check.json}
    exit 1
}

# check <status> <option>...
check() {
    local status=0
    (cd "$scratch" && env -i "PATH=$scratch/bin:$scratch/tools" CUDA_HOME=/nowhere \
        scripts/gpu-check "$build" "$scratch" "${@:2}") &>"$scratch/out" || status=$?
    [[ $status == "$1" ]] || stop "gpu-check ${*:2} exited $status, not $1"
}

said() {
    grep -q -E -e "$1" "$scratch/out" || stop "it did not say: $1"
}

# result <keys and indices> <pattern>
result() {
    local value
    # shellcheck disable=SC2016 # these are CMake's variables
    printf 'file(READ "%s" all)\nstring(JSON it GET "${all}" %s)\nmessage("${it}")\n' \
        "$scratch/gpu-check.json" "$1" >"$scratch/get.cmake"
    value=$("$cmake" -P "$scratch/get.cmake" 2>&1) || stop "$value"
    # shellcheck disable=SC2053 # the right side is meant as a pattern
    [[ $value == $2 ]] || stop "$1 is $value, not $2"
}

test_the_file_names_the_card_and_holds_the_benchmarks() {
    check 0 --stress=3
    result status passed
    result commit abc
    result emulated OFF
    result 'devices 0 model' 'A "card"'
    result 'steps 1 status' skipped
    result 'steps 6 results words' '--device cuda:0 --cpu-table *'
    result 'steps 7 results words' '--device cuda:0 --stress 3'
    [[ $(<"$build/tests/seen") == "red cuda:0 $scratch/data" ]] || stop "the test got other words"
    check 1 --strict
}

test_another_device_is_passed_on() {
    check 0 --device cuda:1 --only good
    [[ $(<"$build/tests/seen") == "red cuda:1 "* ]] || stop "the test got another device"
    check 1 --device cuda:7
    said "no GPU 'cuda:7'; there are: gpusim:0 cuda:0 cuda:1"
}

test_no_gpu_is_a_failure_unless_rehearsed() {
    sed -i /cuda/d "$build/bin/devices"
    check 1
    said 'no GPU was found'
    [[ ! -e $scratch/gpu-check.json ]] || stop "it wrote results"
    check 0 --device gpusim:0 --strict
    result emulated ON
    result 'steps 6 results words' '--device gpusim:0 --benchmark_out=*'
}

# add_vulkan <emulated>... adds a device for each word, and a test.
add_vulkan() {
    local number=0 emulated
    for emulated in "$@"; do
        printf 'vulkan:%s\t%s\tA card\tMesa\n' $((number++)) "$emulated" >>"$build/bin/devices"
    done
    # shellcheck disable=SC2016 # the program expands its own variables
    add_test shaders sanitize '[[ ! $GRADUS_HARDWARE_ONLY ]] && echo "$1" >"${0%/*}/seen-vulkan"'
    sed -i '$s/cuda:0/vulkan:0/; $s/COLOUR=red/GRADUS_HARDWARE_ONLY=1/' "$build/gpu-check.tsv"
}

test_one_run_covers_both_apis() {
    add_vulkan yes no
    check 0 --stress 1
    [[ $(<"$build/tests/seen-vulkan") == vulkan:1 ]] || stop "the test got the emulated device"
    result emulated OFF
    result 'devices 1 name' vulkan:1
    result 'steps 6 name' compare
    result 'steps 7 results words' '--device cuda:0,vulkan:1 --cpu-table *'
    result 'steps 9 results words' '--device vulkan:1 --stress 1'
}

test_lavapipe_is_used_only_as_a_rehearsal() {
    add_vulkan yes
    check 0
    result 'steps 5 reason' 'no vulkan device was chosen'
    check 0 --device vulkan:0 --strict
    result emulated ON
    result 'steps 0 status' skipped
    result 'steps 1 status' passed
}

test_a_failure_keeps_its_output_and_a_skip_its_reason() {
    add_test bad '' 'printf "wrong \"sum\" \\\\ \t\033\377\0\n"; exit 3'
    add_test absent '' 'echo needs two cards; exit 77'
    check 1
    said 'wrong "sum"'
    result status failed
    result 'steps 5 output' 'wrong "sum" *'
    result 'steps 6 status' skipped
    result 'steps 6 reason' 'needs two cards'
    result 'steps 8 status' passed
    check 1 --only absent
}

# shellcheck disable=SC2016 # the programs expand their own variables
test_gpt2_is_timed_beside_pytorch() {
    program "$build/bin/08-speed" 'echo our table >&2; printf "{\"words\": \"%s\"\n}\n" "$*"'
    check 0 --only gpt2 --strict
    said 'our table'
    result 'steps 0 results words' '--device cuda:0 --json'
    result 'steps 1 reason' 'it needs python3 *'
    program "$scratch/bin/python3" 'echo no PyTorch >&2; exit 77'
    check 0 --only gpt2 --strict
    result 'steps 1 status' skipped
    program "$scratch/bin/python3" 'echo their table >&2; printf "{\"beside\": %s\n}\n" "$(<"$3")"'
    check 0 --only gpt2 --device cuda:1 --strict
    said 'their table'
    result 'steps 1 results beside words' '--device cuda:1 --json'
    check 0 --only gpt2 --device gpusim:0 --strict
    result 'steps 1 status' skipped
}

test_the_first_fault_of_many_is_shown() {
    add_test bad '' 'printf "[ RUN      ] %s\n" {1..50}; printf "fault %s\n" {1..99}; exit 1'
    check 1
    said '^fault 1$'
    said '^fault 99$'
}

test_a_hang_is_ended() {
    sed -i 's/^TEST_SECONDS=[0-9]*/TEST_SECONDS=1/' "$scratch/scripts/gpu_steps.sh"
    add_test hang '' 'sleep 100'
    check 1 --only hang
    result 'steps 0 reason' '*limit of 1 s'
}

test_an_interruption_ends_the_steps() {
    local child
    # shellcheck disable=SC2016 # the program expands its own variables
    add_test hang '' 'echo $$ >"${0%/*}/child"; exec sleep 100'
    "$scratch/scripts/gpu-check" "$build" "$scratch" --only hang --json "$scratch/gpu-check.json" \
        &>"$scratch/out" &
    until child=$(cat "$build/tests/child" 2>/dev/null) && [[ $child ]]; do
        kill -0 "$!" || stop "it ended early"
        sleep 0.05
    done
    kill "$!"
    ! wait "$!" || stop "it passed"
    ! kill -0 "$child" 2>/dev/null || stop "the step still runs"
}

test_a_serial_test_runs_alone() {
    # shellcheck disable=SC2016 # the program expands its own variables
    local line='mkdir "${0%/*}/busy" && sleep 0.2 && rm -r "${0%/*}/busy"'
    add_test one serial "$line"
    add_test two serial "$line"
    check 0 --only 'one|two'
}

test_the_sanitizer_is_heard() {
    # shellcheck disable=SC2016 # the program expands its own variables
    program "$scratch/bin/compute-sanitizer" 'case $COLOUR:$2 in
        red:racecheck) echo a hazard; exit 1 ;;
        red:synccheck) echo "Error: Device not supported"; exit 1 ;;
        esac'
    check 1
    said 'a hazard'
    result 'steps 1 status' passed
    result 'steps 2 status' failed
    result 'steps 4 status' skipped
}

test_wrong_usage_runs_nothing() {
    check 2 --stress soon
    check 2 --json
    check 2 --only nothing-like-it
    check 1 --json nowhere/file
    [[ ! -e $build/tests/seen ]] || stop "a test ran"
}

test_only_an_earlier_result_is_replaced_unasked() {
    echo mine >"$scratch/gpu-check.json"
    check 1
    said 'gpu-check.json exists, .*--overwrite'
    [[ $(<"$scratch/gpu-check.json") == mine && ! -e $build/tests/seen ]] || stop "it ran"
    check 0 --overwrite
    check 0
}

for test in $(compgen -A function test_); do
    new_machine
    "$test"
    echo "passed $test"
done
