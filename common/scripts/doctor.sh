# `course doctor`: what this machine has, what it lacks, and what to do about it.

describe_machine() {
    local system processor features
    system=$(sed -n 's/^PRETTY_NAME="\?\([^"]*\).*/\1/p' /etc/os-release 2>/dev/null) || true
    processor=$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo 2>/dev/null) || true
    features=$(grep -m 1 -E '^(flags|Features)' /proc/cpuinfo 2>/dev/null |
        grep -o -w -E 'avx2|fma|avx512f|asimd' | xargs) || true
    echo "System     ${system:-$(uname -s)}, $(uname -m)"
    echo "Processor  ${processor:-unknown}, $(job_count) threads, SIMD: ${features:-none found}"
    echo "Chapters   ${chapter:-$(chapters | xargs)}"
}

# Fails if nothing could be built or, under --strict, if any package is missing.
course_doctor() {
    local use package probe purpose state missing=() status=0
    describe_machine
    echo
    while read -r use package probe purpose; do
        state=found
        if ! is_present "$package" "$probe"; then
            state=MISSING
            missing+=("$package")
            if [[ $use == essential ]] || $strict; then
                status=1
            fi
        fi
        printf '  %-8s %-23s %s\n' "$state" "$package" "$purpose"
    done < <(package_rows essential build bench test)
    echo

    if ((${#missing[@]})); then
        echo "To get what is missing, $(install_advice "${missing[@]}")"
    else
        echo "Nothing is missing."
    fi
    if has_peers; then
        echo "The peers' Python is $peers_environment/bin/python"
    else
        echo "The peers' Python is not set up; only 'course test --peers' needs it, and does that."
    fi
    exit "$status"
}
