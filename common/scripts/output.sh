# How the scripts speak. All of it goes to standard error, which leaves standard output to results.

say() {
    printf 'course: %s\n' "$*" >&2
}

fail() {
    say "$@"
    exit 1
}

usage_error() {
    say "$@"
    say "see common/course --help"
    exit 2
}

# Says what is left out and why. Under --strict that is a failure.
skip() {
    if $strict; then
        fail "--strict forbids skipping $*"
    fi
    say "skipping $*"
}

has_command() {
    command -v "$1" >/dev/null
}

has_terminal() {
    [[ -t 0 && -t 2 ]]
}

# Asks a question to which Enter means yes.
confirm() {
    local answer
    read -r -p "course: $1 [Y/n] " answer && [[ ${answer,,} =~ ^(y|yes|)$ ]]
}

# Copies its input. On a terminal it also shows, on one line, how far make or ninja has come.
show_progress() {
    local line counter='^\[ *([0-9]+[/%][0-9]*)\]'
    if [[ ! -t 2 ]]; then
        cat
        return
    fi
    while IFS= read -r line || [[ -n $line ]]; do
        printf '%s\n' "$line"
        if [[ $line =~ $counter ]]; then
            printf '\r\033[K  %s' "${BASH_REMATCH[1]}" >&2
        fi
    done
    printf '\r\033[K' >&2
}

# logged <log> <command>... keeps a command's output in a file, and shows its end if it fails.
logged() {
    local log=$1
    shift
    if ! "$@" </dev/null 2>&1 | show_progress >"$log"; then
        tail -n 40 "$log" >&2
        say "the whole output is in $log"
        return 1
    fi
}
