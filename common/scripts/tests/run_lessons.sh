#!/usr/bin/env bash
# run_lessons.sh <tree> [<page>]... runs, from the top of the tree, each command that follows a "$ " in
# a `console` block of the lessons. It must succeed, and print the lines below it, if there are any.
# Numbers may be off by 5%, and under `<!-- varies -->` only the command's success counts.
set -euo pipefail
shopt -s nullglob
cd "$1"
shift
(($#)) || set -- 0[1-9]-*/README.md 0[1-9]-*/lesson/*.md
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
commands=0 faults=0

# The lesson's lines must be the last that the command printed: a build's come before them.
prints_expected() {
    tail -n "$(wc -l <"$scratch/expected")" "$scratch/got" | awk '
        function size(x) { return x < 0 ? -x : x }
        NR == FNR { expected[count++] = $0; next }
        {
            if (split(expected[seen++], words) != NF) exit 1
            for (i = 1; i <= NF; i++) {
                a = words[i]; b = $i; sub(/[%x,]$/, "", a); sub(/[%x,]$/, "", b)
                numbers = a b ~ /^[-+.e0-9]+$/ && a ~ /\./
                if (numbers ? size(a - b) > 0.05 * size(a) : a "" != b "") exit 1
            }
            right++
        }
        END { exit right != count }' "$scratch/expected" -
}

run_pending() {
    [[ -n $command ]] || return 0
    commands=$((commands + 1))
    if ! bash -o pipefail -c "$command" </dev/null >"$scratch/got" 2>"$scratch/errors" ||
        { ! $varies && [[ -s $scratch/expected ]] && ! prints_expected; }; then
        printf '%s: $ %s\n' "$page" "$command"
        tail -n 30 "$scratch"/{got,errors}
        faults=$((faults + 1))
    fi
    command=''
}

for page in "$@"; do
    inside=false varies=false command=''
    while IFS= read -r line; do
        if $inside && [[ $line == '```' ]]; then
            run_pending
            inside=false varies=false
        elif $inside && [[ $line == '$ '* ]]; then
            run_pending
            command=${line#'$ '}
            : >"$scratch/expected"
        elif $inside; then
            printf '%s\n' "$line" >>"$scratch/expected"
        elif [[ $line == '$ '* || $line == '```sh' ]]; then
            echo "$page: a command stands outside a console block: $line"
            faults=$((faults + 1))
        else
            [[ $line != '```console' ]] || inside=true
            [[ $line != '<!-- varies -->' ]] || varies=true
        fi
    done <"$page"
done
echo "$# pages, $commands commands, $faults faults"
((commands > 0 && faults == 0))
