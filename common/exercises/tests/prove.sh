#!/usr/bin/env bash
# prove.sh FOLDER [NN]... shows of each exercise that the blank fails, that the real source passes with
# the others blank, and that a typical wrong answer fails with the message that its list says.
set -euo pipefail
root=$(readlink -f "$(dirname "$0")/../../..")
source "$root/common/scripts/output.sh"
source "$root/common/scripts/exercises.sh"
mkdir -p "$1"
folder=$(readlink -f "$1")
shift
export GRADUS_EXERCISE_SECONDS=120 # this test is not about speed
unset GRADUS_BUILD_DIR

# check <status> <argument>... sets `report`.
check() {
    local status=0
    report=$("$root/common/course" check "$chapter" --dir "$folder" "${@:2}" 2>&1) || status=$?
    ((status == $1)) || fail "$chapter: check ${*:2} exited $status, not $1:"$'\n'"$report"
}

expect() {
    [[ $report =~ $1 ]] || fail "$chapter: expected /$1/ in:"$'\n'"$report"
}

# write_answer <exercise> [<sed script>] writes the real body, with that change.
write_answer() {
    local real changed
    real=$(with_body "$1" "$root/$chapter/${entry[$1:file]}")
    changed=$(sed -e "${2:-}" <<<"$real")
    [[ -z ${2:-} || $changed != "$real" ]] || fail "$chapter: $2 does not change the answer to $1"
    replace_body "$1" "$folder/$chapter" "$changed"
}

# Answers what these exercises need, and leaves all else blank.
begin() {
    local name needed
    blank_exercises "$folder/$chapter"
    for name in "$@"; do
        for needed in ${entry[$name:needs]:-}; do
            write_answer "$needed"
        done
    done
}

prove_right() {
    begin "$1"
    if [[ -n ${entry[$1:needs]:-} ]]; then
        check 1 "$1"
        expect "$1 +not started"
    fi
    write_answer "$1"
    if [[ -n ${entry[:timed]:-} ]]; then
        check 0 "$1"
        [[ -z ${entry[$1:target]:-} ]] || expect 'target (met|missed): [1-9]'
    else
        check 0 "$1" --strict
    fi
}

# prove_spoiled wrong|wasteful <exercise>... spoils those answers, and checks them in one build.
prove_spoiled() {
    local kind=$1 name all only=()
    shift
    (($#)) || return 0
    (($# > 1)) || only=("$1")
    begin "$@"
    for name in "$@"; do
        write_answer "$name" "${entry[$name:$kind]}"
    done
    check 1 "${only[@]}" --strict --json
    all=$report
    for name in "$@"; do
        report=$(grep -a -F "{\"name\": \"$name\"," <<<"$all")
        printf -v report %b "${report//\\\"/\"}"
        if [[ $kind == wrong ]]; then
            expect '"status": "failed".*input: '
            expect "${entry[$name:says]}"
        else
            expect '"status": "passed".*"met": false'
        fi
    done
}

# An exercise that passes with the others blank never reaches their traps, so their wrong answers
# cannot reach it either. Only one that needs another, or whose blank works, is spoiled alone.
prove_chapter() {
    local name wasteful together=() wasteful_together=()
    for name in "${exercises[@]}"; do
        [[ -n ${entry[$name:hint]:-} && -n ${entry[$name:says]:-} ]] || fail "$name lacks a hint or a wrong answer"
        prove_right "$name"
        wasteful=()
        [[ -z ${entry[$name:target]:-} || -n ${entry[:timed]:-} ]] || wasteful=("$name")
        [[ -z ${entry[$name:wasteful]:-} ]] || wasteful=("$name") # a count among timed targets
        if [[ -z ${entry[$name:needs]:-}${entry[$name:blank]:-} ]]; then
            together+=("$name") wasteful_together+=("${wasteful[@]}")
        else
            prove_spoiled wrong "$name"
            prove_spoiled wasteful "${wasteful[@]}"
        fi
    done
    prove_spoiled wrong "${together[@]}"
    prove_spoiled wasteful "${wasteful_together[@]}"
    echo "proved $chapter: ${exercises[*]}"
}

(($#)) || set -- '0[1-9]'
for number in "$@"; do
    # shellcheck disable=SC2231 # it may be a pattern
    for chapter in "$root"/$number-*; do
        chapter=${chapter##*/}
        export CCACHE_BASEDIR=$folder/build-check-${chapter:0:2} CCACHE_NOHASHDIR=1
        read_exercises
        ((${#exercises[@]} >= 5)) || fail "$chapter has fewer than five exercises"
        rm -rf "${folder:?}/$chapter"
        "$root/common/course" start "$chapter" --dir "$folder" &>/dev/null
        check 1
        for name in "${exercises[@]}"; do
            expect "$name +not started"
            grep -q -F "| \`$name\` |" "$root/$chapter/README.md" || fail "$chapter's lesson does not list $name"
        done
        [[ $report != *'does not compile'* ]] || fail "$chapter: $report"
        prove_chapter
    done
done
