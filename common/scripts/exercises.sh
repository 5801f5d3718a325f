# Reads a chapter's list of exercises, and takes the solutions out of a copy of its source.

# What a learner may change. The tests and the build always come from the course.
LEARNER_FOLDERS=(src kernels include examples)

# Sets `exercises`, their names, and `entry`, whose keys are "name:key", or ":key" for the chapter's.
read_exercises() {
    local list=$root/$chapter/exercises/list.txt line key value name='' number=0
    local keys='uses|sanitize|timed|file|function|needs|task|blank|target|hint|wrong|says|wasteful'
    exercises=()
    declare -g -A entry=()
    while IFS= read -r line || [[ -n $line ]]; do
        number=$((number + 1)) line=${line%$'\r'} line=${line#$'\xEF\xBB\xBF'}
        read -r key value <<<"$line"
        if [[ -z $key || $key == '#'* ]]; then
            continue
        elif [[ $key == exercise && $value =~ ^[a-z0-9-]+$ ]]; then
            name=$value exercises+=("$value")
        elif [[ $key =~ ^($keys)$ && -n $value ]]; then
            [[ $line != 'task      '* ]] || value="  $value"
            entry[$name:$key]+=${entry[$name:$key]:+$'\n'}$value
        else
            fail "$list:$number: expected 'exercise NAME', or one of ${keys//|/ } with a value"
        fi
    done <"$list"
    for name in "${exercises[@]}"; do
        for key in file function task; do
            [[ -n ${entry[$name:$key]:-} ]] || fail "$list: the exercise $name has no $key"
        done
    done
}

# with_body <exercise> <file> [<text>] prints the file with that text as the body of the exercise's
# function, or with no text only the body that is there. A body ends at a "}" in the first column.
with_body() {
    NAME=${entry[$1:function]} TEXT=${3:-} awk '
        function emit(body) { if (body == (ENVIRON["TEXT"] == "")) print }
        state == "" && /^[A-Za-z_]/ && $0 ~ "[ *]" ENVIRON["NAME"] "[(]" { state = "head" }
        state == "body" && /^}/ { state = "done" }
        { emit(state == "body") }
        state == "head" && /;[ \r]*$/ { state = "" }
        state == "head" && /[{][ \r]*$/ { state = "body"; if (ENVIRON["TEXT"] != "") print ENVIRON["TEXT"] }
        END { exit state != "done" }' "$2"
}

# Prints what stands in for a solution: the task, and code that fails.
blank_body() {
    local code=${entry[$1:blank]:-}
    case ${entry[$1:file]} in
    *.c) code=${code:-'__builtin_trap(); // replace this line'} ;;
    *.cu | *.cuh) code=${code:-'__trap(); // replace this line'} ;;
    esac
    {
        echo "// Exercise: $1"
        echo "// ${entry[$1:task]//$'\n'/$'\n'// }"
        [[ -z ${entry[$1:target]:-} ]] || echo "// Target: ${entry[$1:target]}."
        [[ -z $code ]] || echo "$code"
    } | sed 's/^/    /'
}

# replace_body <exercise> <chapter's folder> <text>
replace_body() {
    local file=$2/${entry[$1:file]} text
    text=$(with_body "$1" "$file" "$3") ||
        fail "${entry[$1:file]} has no function ${entry[$1:function]}, which the exercise $1 names"
    printf '%s\n' "$text" >"$file"
}

blank_exercises() {
    local name
    for name in "${exercises[@]}"; do
        replace_body "$name" "$1" "$(blank_body "$name")"
    done
}

without_comments() {
    sed 's|//.*||' | tr -d ' \t\r\n'
}

# is_started <exercise> <chapter's folder>
is_started() {
    local body
    ! body=$(with_body "$1" "$2/${entry[$1:file]}") ||
        [[ $(without_comments <<<"$body") != "$(blank_body "$1" | without_comments)" ]]
}

# copy_learner_folders <from> <to>
copy_learner_folders() {
    local folder
    for folder in "${LEARNER_FOLDERS[@]}"; do
        [[ ! -d $1/$folder ]] || cp -R "$1/$folder" "$2"
    done
    chmod -R u+w "$2"
}

# Sets `draft` to a new folder in `work_dir`, which goes when the script ends.
make_draft() {
    draft=$({ mkdir -p "$work_dir" && mktemp -d "$work_dir/.draft.XXXXXX"; } 2>/dev/null) ||
        fail "cannot write to $work_dir; name a folder of yours with --dir"
    trap 'rm -rf "$draft"' EXIT
}

# Only files that are missing are written, so deleting one is the way to begin it again.
start_chapter() {
    local copy=$work_dir/$chapter file name added=0
    make_draft
    copy_learner_folders "$root/$chapter" "$draft"
    blank_exercises "$draft"
    while IFS= read -r -d '' file; do
        [[ ! -e $copy/$file && ! -L $copy/$file ]] || continue
        mkdir -p "$(dirname "$copy/$file")"
        mv -n "$draft/$file" "$copy/$file"
        added=$((added + 1))
    done < <(cd "$draft" && find . -type f -print0)

    say "wrote $added files, and changed none that was there"
    for name in "${exercises[@]}"; do
        printf '%-16s %s, in %s\n' "$name" "${entry[$name:function]}" "$(shown "$copy")/${entry[$name:file]}"
    done
    say "read $(shown "$root/$chapter/README.md"), write those functions, and run: $(check_command)"
}

# A path as short as it can be from where the user is.
shown() {
    echo "${1#"$PWD"/}"
}

check_command() {
    printf '%q check %s' "$(shown "$root/common/course")" "${chapter:0:2}"
    [[ $work_dir == "$root/work" ]] || printf ' --dir %q' "$(shown "$work_dir")"
}

# withhold_excerpts <page> <chapter's folder> drops each excerpt that is no longer in its file.
withhold_excerpts() {
    local line block='' source='' code='' text='' marker='^<!-- excerpt: ([^ ]+) -->'
    while IFS= read -r line; do
        [[ ! $line =~ $marker ]] || source=$2/${BASH_REMATCH[1]} block='' code=''
        [[ -n $source ]] || { text+=$line$'\n' && continue; }
        block+=$line$'\n'
        if [[ $line == '```' ]]; then
            [[ $(<"$source")$'\n' == *"$code"* ]] || block=$'*Writing this code is an exercise.*\n'
            text+=$block source=''
        elif [[ $line != '```'* && ! $line =~ $marker ]]; then
            code+=$line$'\n'
        fi
    done <"$1"
    printf '%s' "$text" >"$1"
}

# The course up to this chapter, with no solution in its source, its lesson or its list.
write_handout() {
    local handout=$work_dir/handout-${chapter:0:2} folder page
    [[ ! -e $handout ]] || fail "$(shown "$handout") is there already; move it, or choose another --dir"
    make_draft
    cp -R "$root"/{common,CMakeLists.txt,CMakePresets.json,README.md,.gitignore} "$draft"
    for folder in $(chapters); do
        [[ $folder > $chapter ]] || cp -R "$root/$folder" "$draft"
    done
    chmod -R u+w,go+rX "$draft"
    blank_exercises "$draft/$chapter"
    sed -i -E '/^(wrong|says|wasteful) /d' "$draft/$chapter/exercises/list.txt"
    while IFS= read -r -d '' page; do
        withhold_excerpts "$page" "$draft/$chapter"
    done < <(find "$draft/$chapter" -name '*.md' -print0)
    mv "$draft" "$handout"
    shown "$handout"
}
