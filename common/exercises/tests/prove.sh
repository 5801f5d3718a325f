#!/usr/bin/env bash
# prove.sh FOLDER [NN]... shows of each exercise, with the others blank, that the blank fails, that
# the real source passes, and that a typical wrong answer fails with the message that its list says.
set -euo pipefail
root=$(readlink -f "$(dirname "$0")/../../..")
source "$root/common/scripts/output.sh"
source "$root/common/scripts/exercises.sh"
mkdir -p "$1"
folder=$(readlink -f "$1")
shift
export GRADUS_EXERCISE_SECONDS=120 # this test is not about speed
unset GRADUS_BUILD_DIR SHARED_PTX_DIR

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

prove() {
    local name=$1 needed=${entry[$1:needs]:-}
    [[ -n ${entry[$name:hint]:-} && -n ${entry[$name:says]:-} ]] || fail "$name lacks a hint or a wrong answer"
    if [[ -n $needed ]]; then
        write_answer "$needed"
        check 1 "$name"
        expect "$name +not started"
    fi
    write_answer "$name"
    if [[ -n ${entry[:timed]:-} ]]; then
        check 0 "$name"
        [[ -z ${entry[$name:target]:-} ]] || expect 'target (met|missed): [1-9]'
    else
        check 0 "$name" --strict
    fi

    write_answer "$name" "${entry[$name:wrong]}"
    check 1 "$name"
    expect "$name +failed.*input: "
    expect "${entry[$name:says]}"

    if [[ -n ${entry[$name:target]:-} && -z ${entry[:timed]:-} ]]; then
        write_answer "$name" "${entry[$name:wasteful]}"
        check 1 "$name" --strict
        expect "$name +passed.*target missed"
    fi
    blank_exercises "$folder/$chapter"
    echo "proved $chapter $name"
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
        for name in "${exercises[@]}"; do
            prove "$name"
        done
    done
done
