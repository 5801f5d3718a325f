# Runs gpu-check's steps, side by side or alone, each within its time. Step N leaves its `output`,
# its `verdict` and any `results.json` in the folder $work/N.

# In seconds: how long one step may take, and by when all of a kind must have ended.
TEST_SECONDS=150 COMPARE_SECONDS=45 BENCH_SECONDS=300 TESTS_END=270 CHECK_END=465
GPT2_SECONDS=240 PYTORCH_SECONDS=480
# An emulated device is as slow as the processor, so there the limit only ends a hang.
EMULATED_SECONDS=900

kinds=() names=() companies=() limits=() commands=()

# plan <kind> <name> <shared|alone> <seconds> <word for env>...
plan() {
    [[ $2 =~ $only ]] || return 0
    local IFS=$'\t'
    mkdir -p "$work/${#names[@]}"
    : >"$work/${#names[@]}/output"
    kinds+=("$1") names+=("$2") companies+=("$3") limits+=("$4") commands+=("${*:5}")
}

# plan_skip <kind> <name> <reason> [avoidable]
plan_skip() {
    [[ $2 =~ $only ]] || return 0
    plan "$1" "$2" none 0
    record $((${#names[@]} - 1)) "${4:-skipped}" 0 "$3"
}

# record <step> <status> <seconds> <reason>. An `avoidable` skip is one that --strict forbids.
record() {
    local status=$2 reason=$4
    if [[ $status == avoidable ]] && $strict; then
        status=failed reason="--strict forbids skipping it: $reason"
    fi
    printf '%s\t%s\t%s\n' "${status/avoidable/skipped}" "$3" "$reason" >"$work/$1/verdict"
}

# Sets `status`, `seconds` and `reason` from a step's verdict.
recall() {
    IFS=$'\t' read -r status seconds reason <"$work/$1/verdict"
}

# run_step <step> <seconds>, in a shell of its own.
run_step() {
    local step=$1 limit=$2 started=$SECONDS code=0 words output
    IFS=$'\t' read -r -a words <<<"${commands[step]}"
    cd "$work/$step" || exit
    timeout --kill-after=5 "$limit" env "${words[@]}" </dev/null &>output &
    trap 'kill "$!" && wait && exit 1' TERM
    wait "$!" 2>>output || code=$?

    local took=$((SECONDS - started))
    output=$(read_output "$step")
    if ((code == 0)); then
        record "$step" passed "$took" ''
    elif ((code == 77)) && [[ ${kinds[step]} == speed ]]; then # a peer that is not installed
        record "$step" skipped "$took" "${output##*$'\n'}"
    elif ((code == 77)); then
        record "$step" avoidable "$took" "${output##*$'\n'}"
    elif ((code == 124 || (code == 137 && took >= limit))); then
        record "$step" failed "$took" "it was stopped at its limit of $limit s"
    elif [[ ${kinds[step]} == sanitizer && $output == *'Device not supported'* ]]; then
        record "$step" avoidable "$took" "compute-sanitizer does not support this device"
    else
        record "$step" failed "$took" "exit status $code"
    fi
    recall "$step"
    say "${names[step]} $status"
}

# wait_for_room <count> waits until at most that many steps are running.
wait_for_room() {
    while (($(jobs -p -r | wc -l) > $1)); do
        wait -n || true
    done
}

# run_steps <pattern over kinds> <second by which they must end, or nothing>
run_steps() {
    local company kind step limit others
    others=$((${CMAKE_BUILD_PARALLEL_LEVEL:-$(env -u OMP_NUM_THREADS nproc)} - 1))
    # A card serves its processes in turns, so with more of them each only waits longer.
    $emulated || ((others < 3)) || others=3
    # Plain tests go first, so that a slow sanitizer cannot use up their time.
    for company in test/alone test/shared sanitizer/shared compare/alone benchmark/alone \
        speed/alone stress/alone; do
        for step in "${!names[@]}"; do
            kind=${kinds[step]}
            [[ $kind =~ $1 && $kind/${companies[step]} == "$company" ]] || continue
            wait_for_room "$others"
            limit=${limits[step]}
            if $emulated; then
                limit=$((limit + EMULATED_SECONDS))
            elif [[ -n $2 ]] && ((SECONDS + limit > $2)); then
                limit=$(($2 - SECONDS))
            fi
            if ((limit <= 0)); then
                record "$step" failed 0 "no time was left to start it"
                continue
            fi
            run_step "$step" "$limit" &
            [[ $company == */shared ]] || wait
        done
    done
    wait
}

# Ends the steps that are still running, as after Ctrl-C.
end_steps() {
    local job
    for job in $(jobs -p -r); do
        kill "$job" 2>/dev/null || true
    done
    wait
}
