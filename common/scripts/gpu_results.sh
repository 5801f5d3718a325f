# gpu-check's verdict, its summary and its result file.

# Prints a step's output, or the start and the end of a long one. Only ASCII is kept, so that any
# bytes make valid JSON.
read_output() {
    local file=$work/$1/output part=16000
    if (($(wc -c <"$file") <= 2 * part)); then
        cat "$file"
    else
        head -c "$part" "$file" && printf '\n[...]\n' && tail -c "$part" "$file"
    fi | LC_ALL=C tr -c '\t\n -~' '?'
}

# Sets `count`, the steps of each status, and `verdict`. Skips alone do not make a pass.
judge() {
    local step
    declare -g -A count=([passed]=0 [failed]=0 [skipped]=0)
    for step in "${!names[@]}"; do
        recall "$step"
        count[$status]=$((${count[$status]} + 1))
    done
    verdict=passed
    ((count[failed] == 0 && count[passed] > 0)) || verdict=failed
}

# Prints the start and the end of a step's output, without cmocka's lines on what went well. After
# one fault a device fails every call, so the first is the one to read.
show_output() {
    local line lines=() part=20
    while IFS= read -r line; do
        [[ $line =~ ^\[(\ RUN|\ +OK|=+\]|\ +PASSED) ]] || lines+=("$line")
    done <<<"$(read_output "$1")"
    ((${#lines[@]} <= 2 * part)) || lines=("${lines[@]:0:part}" '[...]' "${lines[@]: -part}")
    printf '%s\n' "${lines[@]}"
}

print_summary() {
    local step line name model driver note=''
    for step in "${!names[@]}"; do
        recall "$step"
        if [[ $status == failed || ($status == passed && ${kinds[step]} =~ ^(speed|stress)$) ]]; then
            printf '==== %s %s\n%s\n\n' "${names[step]}" "$status" "$(show_output "$step")"
        fi
    done
    for line in "${devices[@]}"; do
        IFS=$'\t' read -r name _ model driver <<<"$line"
        echo "$name: $model, driver $driver"
    done
    echo "commit ${about[commit]}"
    for step in "${!names[@]}"; do
        recall "$step"
        printf '  %-7s %4d s  %s\n' "${status/failed/FAILED}" "$seconds" \
            "${names[step]}${reason:+: $reason}"
    done
    if $emulated; then
        note=' (emulated: this says nothing about a GPU)'
    fi
    echo "${count[passed]} passed, ${count[failed]} failed, ${count[skipped]} skipped in $SECONDS s$note"
}

# json_text <key> <text> prints a member and a comma.
json_text() {
    local text
    text=$(printf '%s' "$2" | LC_ALL=C tr -c '\t\n -~' '?')
    text=${text//\\/\\\\}
    text=${text//\"/\\\"}
    text=${text//$'\t'/\\t}
    printf '"%s": "%s", ' "$1" "${text//$'\n'/\\n}"
}

print_json_step() {
    local results=$work/$1/results.json
    recall "$1"
    json_text name "${names[$1]}"
    json_text kind "${kinds[$1]}"
    json_text status "$status"
    [[ -z $reason ]] || json_text reason "$reason"
    if [[ $status == failed || ! ${kinds[$1]} =~ ^(test|sanitizer)$ ]]; then
        json_text output "$(read_output "$1")"
    fi
    # A program that was stopped leaves its file without the last line.
    if [[ -f $results && $(tail -n 1 "$results") == '}' ]]; then
        printf '"results": %s, ' "$(<"$results")"
    fi
    printf '"seconds": %d' "$seconds"
}

print_json() {
    local key line name model driver step comma='' processor=''
    while IFS= read -r line && [[ -z $processor ]]; do
        [[ $line != 'model name'* ]] || processor=${line#*: }
    done </proc/cpuinfo

    printf '{"format": "gradus-gpu-check", "version": 1,\n '
    json_text status "$verdict"
    json_text date "$(date -u +%FT%TZ)"
    for key in commit compiler nvcc; do
        json_text "$key" "${about[$key]}"
    done
    json_text processor "${processor:-$(uname -m)}"
    [[ -z $only ]] || json_text only "$only"
    printf '"emulated": %s, "seconds": %d,\n "devices": [' "$emulated" "$SECONDS"
    for line in "${devices[@]}"; do
        IFS=$'\t' read -r name _ model driver <<<"$line"
        printf '%s\n  {%s%s%s"emulated": %s}' "$comma" "$(json_text name "$name")" \
            "$(json_text model "$model")" "$(json_text driver "$driver")" "$emulated"
        comma=,
    done
    printf '],\n "steps": ['
    comma=''
    for step in "${!names[@]}"; do
        printf '%s\n  {%s}' "$comma" "$(print_json_step "$step")"
        comma=,
    done
    printf ']}\n'
}
