# Builds a learner's copy of a chapter with the course's own checks, and runs each in a process.

# Seconds for a check, which takes a second or so if it is right.
time_limit=${GRADUS_EXERCISE_SECONDS:-8}

# Lays out `tree`: links to the course, and a copy of the learner's files. A file is copied only if it
# differs, so the build follows its contents and not its date.
lay_out_tree() {
    local part file target=$tree/$chapter
    [[ -f $stage/origin && $(<"$stage/origin") == "$root $stage" ]] || rm -rf "$stage"/{tree,checked,timed}
    mkdir -p "$target"
    echo "$root $stage" >"$stage/origin"
    ln -s -f -n "$root/common" "$tree/common"
    for part in ${entry[:uses]:-}; do
        ln -s -f "$root/$part"-* "$tree"
    done
    for part in "$root/$chapter"/*; do
        [[ " ${LEARNER_FOLDERS[*]} " == *" ${part##*/} "* ]] || ln -s -f "$part" "$target"
    done
    while IFS= read -r -d '' file; do
        [[ -f $copy/$file ]] || rm "$target/$file"
    done < <(cd "$target" && find . -type f -print0)
    while IFS= read -r -d '' file; do
        cmp -s "$copy/$file" "$target/$file" || install -D -m 644 "$copy/$file" "$target/$file"
    done < <(cd "$copy" && find -L "${LEARNER_FOLDERS[@]}" -type f -print0 2>/dev/null)
}

sanitizers_work() {
    local compiler
    read -r -a compiler <<<"${CC:-cc}"
    "${compiler[@]}" -fsanitize=address,undefined -x c - -o "$stage/probe" <<<'int main(void) {}' &&
        ASAN_OPTIONS=detect_leaks=0 "$stage/probe"
} &>/dev/null

# build_checks checked|timed sets `program`, or else `message`, which says why there is none.
build_checks() {
    local folder=$stage/$1 target=check_${chapter:0:2}_exercises
    local flags='-g -Wno-unused -Werror=implicit-function-declaration -Werror=return-type'
    local options=(-DGRADUS_TESTS=ON -DGRADUS_MPI=OFF --no-warn-unused-cli)
    program=$folder/tests/$target
    if [[ ! -f $program ]]; then
        say "building in $(shown "$folder"); the first time takes up to a few minutes"
        if [[ $1 == checked && -n ${entry[:sanitize]:-} ]]; then
            if sanitizers_work; then
                flags+=' -O1' options+=(-DCMAKE_BUILD_TYPE=Debug '-DGRADUS_SANITIZE=address,undefined')
            else
                say "this compiler's sanitizers do not run, so a crash will come with no line"
            fi
        fi
        [[ -z $own_nvcc ]] || options+=("-DGRADUS_NVCC=$own_nvcc")
        [[ -f $folder/CMakeCache.txt || -n ${CMAKE_GENERATOR:-} ]] || ! has_command ninja || options+=(-G Ninja)
        cmake -S "$tree/$chapter" -B "$folder" "${options[@]}" "-DCMAKE_C_FLAGS=$flags" &>"$stage/configure.log" ||
            { message=$(grep -A 4 -m 1 '^CMake Error' "$stage/configure.log" | tidy_paths) && return 1; }
        ! grep 'skipping chapter\|skipping the gradus program' "$stage/configure.log" >&2 ||
            fail "the exercises cannot be built without that"
    fi
    cmake --build "$folder" --parallel "$(job_count)" --target "$target" </dev/null 2>&1 |
        show_progress >"$stage/build.log" && return
    message=$(grep -a -m 1 -A 6 -E '(^|[: ])error[: ]|undefined reference|No rule to make' "$stage/build.log" |
        grep -a -v -E '^(\[|ninja: build|g?make.*Error)' | tidy_paths) || true
    message="it does not compile:"$'\n'$message$'\n'"the whole output is in $(shown "$stage/build.log")"
    return 1
}

# Names the learner's own files, and the course's, in place of the tree's.
tidy_paths() {
    local line folder own
    own=$(shown "$copy")
    while IFS= read -r line; do
        for folder in "${LEARNER_FOLDERS[@]}"; do
            line=${line//"$tree/$chapter/$folder/"/"$own/$folder/"}
        done
        printf '%s\n' "${line//"$tree/"/}"
    done
}

# Keeps what followed the last input, and of a sanitizer's report the cause and the course's frames.
last_words() {
    awk '/^input: / { count = 0; ended = 0 }
         /^(SUMMARY|AddressSanitizer can not)/ || / by thread T[0-9]+ here:$/ { ended = 1 }
         ended || /^=*$/ || /DEADLYSIGNAL/ || (/^ +#[0-9]+ / && !/\/0[1-9]-/) { next }
         { sub(/^==[0-9]+==/, ""); sub(/ on (unknown )?address 0x.*/, ""); sub(/#[0-9]+ 0x[0-9a-f]+ /, "") }
         count < 20 { lines[count++] = substr($0, 1, 1000) }
         END { for (i = 0; i < count; i++) print lines[i] }' "$stage/output" | tidy_paths
}

# run_check check|measure <exercise> succeeds if the program got to its end, and sets `message`.
run_check() {
    local status=0 settings=detect_leaks=0:handle_abort=1:handle_sigill=1:handle_sigtrap=1
    # The program stops itself in time, unless the learner has broken that too.
    (ulimit -c 0 && cd "$stage" &&
        ASAN_OPTIONS=$settings:hard_rss_limit_mb=2048 UBSAN_OPTIONS=print_stacktrace=1 \
            timeout -s KILL $((time_limit + 10)) "$program" "$1" "$2" "$time_limit" </dev/null 2>&1 |
        head -c 20000000 >output) 2>/dev/null || status=$?
    message=''
    ((status != 0)) || [[ $(tail -n 1 "$stage/output") != finished ]] || return 0
    message=$(last_words)
    if ((status == 141)); then
        message+=$'\n'"it printed more than 20 MB"
    elif ((status > 128)); then
        message+=$'\n'"it was ended by the signal $(kill -l "$status")"
    elif ((status == 0)); then
        message+=$'\n'"it called exit before the check was over"
    fi
    return 1
}

# Sets, by exercise: `verdict`, `reason`, and `targets`, which are lines of exercise.c's.
grade() {
    local name needed build_fault=''
    declare -g -A verdict=() reason=() targets=()
    build_checks checked || build_fault=$message
    # Both long builds belong to the first check, so that the first right answer is not kept waiting.
    [[ -z ${entry[:timed]:-} || -n $build_fault || -d $stage/timed ]] || build_checks timed || true
    for name in "${chosen[@]}"; do
        message=$build_fault verdict[$name]=failed
        if [[ -z $build_fault ]] && run_check check "$name"; then
            verdict[$name]=passed
        elif ! is_started "$name" "$copy"; then
            verdict[$name]='not started' message=$build_fault
        elif [[ -z $build_fault ]]; then
            for needed in ${entry[$name:needs]:-}; do
                is_started "$needed" "$copy" || message="it needs the exercise $needed, which is not started"
            done
        fi
        reason[$name]=$message
    done

    for name in "${chosen[@]}"; do
        [[ ${verdict[$name]} == passed && -n ${entry[$name:target]:-} ]] || continue
        if { [[ -z ${entry[:timed]:-} ]] || build_checks timed; } && run_check measure "$name"; then
            targets[$name]=$(sed -n 's/^target\t//p' "$stage/output")
        else
            reason[$name]="its target was not measured: $message"
        fi
    done
}

target_is_met() {
    [[ -z ${entry[$1:target]:-} || (-n ${targets[$1]:-} && ${targets[$1]} != *$'\tfalse\t'*) ]]
}

print_verdicts() {
    local name what value goal met first='' next=''
    for name in "${chosen[@]}"; do
        printf '%-16s %s\n' "$name" "${verdict[$name]}"
        while IFS=$'\t' read -r what value goal met _; do
            [[ $met == true ]] && met=met || met=missed
            [[ -z $what ]] || echo "    target $met: $value $what, where the goal is $goal"
        done <<<"${targets[$name]:-}"
        [[ -z ${reason[$name]} ]] || first=${first:-$name}
        [[ ${verdict[$name]} == passed ]] && target_is_met "$name" || next=${next:-$name}
    done
    [[ -z $first ]] || printf '\n%s:\n    %s\n' "$first" "${reason[$first]//$'\n'/$'\n    '}"
    next=${first:-$next}
    if [[ -n $next ]] && $hints; then
        printf '\nHints for %s:\n    %s\n' "$next" "${entry[$next:hint]//$'\n'/$'\n    '}"
    elif [[ -n $next ]]; then
        printf '\nFor a hint: %s %s --hint\n' "$(check_command)" "$next"
    fi
}

json_string() {
    local text
    text=$(printf '%s' "$1" | tr -d '\000-\010\013-\037' | iconv -c -f UTF-8 -t UTF-8 2>/dev/null) || true
    text=${text//\\/\\\\} text=${text//\"/\\\"} text=${text//$'\t'/\\t}
    printf '"%s"' "${text//$'\n'/\\n}"
}

print_json_verdicts() {
    local name what value goal met timed comma='' inner
    printf '{"chapter": "%s", "passed": %s, "exercises": [' "$chapter" "$all_passed"
    for name in "${chosen[@]}"; do
        printf '%s\n {"name": "%s", "status": "%s", "message": %s, "targets": [' "$comma" "$name" \
            "${verdict[$name]}" "$(json_string "${reason[$name]}")"
        comma=, inner=''
        while IFS=$'\t' read -r what value goal met timed; do
            [[ -n $what ]] || continue
            printf '%s{"what": %s, "value": %s, "goal": %s, "met": %s, "timed": %s}' "$inner" \
                "$(json_string "$what")" "$value" "$goal" "$met" "$timed"
            inner=', '
        done <<<"${targets[$name]:-}"
        printf ']}'
    done
    printf '\n]}\n'
}

check_chapter() {
    local name all_passed=true all_met=true
    copy=$work_dir/$chapter chosen=("${only_exercise:-${exercises[@]}}") own_nvcc=''
    [[ -z $only_exercise || " ${exercises[*]} " == *" $only_exercise "* ]] ||
        usage_error "chapter $chapter has no exercise '$only_exercise'; it has: ${exercises[*]}"
    [[ $time_limit =~ ^[1-9][0-9]*$ ]] || usage_error "GRADUS_EXERCISE_SECONDS must be whole seconds"
    [[ -d $copy/src ]] || fail "there is no $(shown "$copy")/src; make it with: $(check_command | sed 's/ check / start /')"
    stage=${GRADUS_BUILD_DIR:-$work_dir}/build-check-${chapter:0:2}
    mkdir -p "$stage" 2>/dev/null || fail "cannot write to $stage; set GRADUS_BUILD_DIR to a folder of yours"
    stage=$(cd "$stage" && pwd) tree=$stage/tree build_dir=$stage

    ensure_packages essential build ${entry[:timed]:+bench}
    [[ $chapter != 05-* && ${entry[:uses]:-} != *05* ]] || ensure_nvcc
    [[ $chapter != 06-* ]] || choose_vulkan_driver
    lay_out_tree
    grade
    for name in "${chosen[@]}"; do
        [[ ${verdict[$name]} == passed ]] || all_passed=false
        target_is_met "$name" || all_met=false
    done
    if $json; then print_json_verdicts; else print_verdicts; fi
    $all_passed && { $all_met || ! $strict; }
}
