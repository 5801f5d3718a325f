#!/usr/bin/env bash
# check_docs.sh <tree> holds each excerpt in the tree's Markdown equal to its source, and follows
# each relative link. An excerpt is a fenced block under `<!-- excerpt: path/from/chapter.c -->`.
set -euo pipefail
shopt -s nullglob globstar
cd "$1"

fence='^ *```'
excerpts=0 links=0 faults=0

fault() {
    echo "$page:$1: $2"
    faults=$((faults + 1))
}

# check_excerpt <line number> <path> <text>
check_excerpt() {
    local file=$2
    [[ $page != 0[1-9]-*/* ]] || file=${page%%/*}/$2
    excerpts=$((excerpts + 1))
    if [[ ! -f $file ]]; then
        fault "$1" "there is no file $file"
    elif [[ -z ${3//[[:space:]]/} || $'\n'$(<"$file")$'\n' != *$'\n'"$3"* ]]; then
        fault "$1" "the excerpt is not a run of whole lines of $file"
    fi
}

# Prints the anchor that a Markdown viewer gives each heading of a page.
anchors() {
    sed "/$fence/,/$fence/d" "$1" |
        LC_ALL=C sed -n -E '/^#+ /{s/^#+ +//; s/[^[:alnum:]_ -]//g; s/ /-/g; s/.*/\L&/; p}'
}

# check_link <line number> <target>
check_link() {
    local path=${2%%#*} file=$page
    [[ ! $2 =~ ^[a-z]+: ]] || return 0
    [[ -z $path ]] || file=$(dirname "$page")/${path//%20/ }
    links=$((links + 1))
    if [[ ! -e $file ]]; then
        fault "$1" "the link to $2 leads to no file"
    elif [[ $file == *.md && $2 == *'#'* ]] && ! grep -q -x -F -e "${2#*#}" <(anchors "$file"); then
        fault "$1" "the link to $2 leads to no heading"
    fi
}

check_links() {
    local text=$2 code="\`[^\`]*\`" link='(\]\(|src="|href="|^\[[^]^]+\]: +)([^)" ]+)'
    while [[ $text =~ $code ]]; do
        text=${text/"${BASH_REMATCH[0]}"/code}
    done
    while [[ $text =~ $link ]]; do
        text=${text#*"${BASH_REMATCH[0]}"}
        check_link "$1" "${BASH_REMATCH[2]}"
    done
}

check_page() {
    local line number=0 fenced=false block='' path='' marked=0
    local marker='^ *<!-- *excerpt: *([^ ]+) *-->'
    while IFS= read -r line || [[ -n $line ]]; do
        number=$((number + 1))
        if $fenced && [[ $line =~ $fence ]]; then
            [[ -z $path ]] || check_excerpt "$marked" "$path" "$block"
            fenced=false path=''
        elif $fenced; then
            block+=$line$'\n'
        elif [[ $line =~ $fence ]]; then
            fenced=true block=''
        elif [[ -n $path ]]; then
            fault "$marked" "no fenced block follows the marker"
            path=''
        elif [[ $line =~ $marker ]]; then
            path=${BASH_REMATCH[1]} marked=$number
        else
            check_links "$number" "$line"
        fi
    done <"$page"
    if $fenced || [[ -n $path ]]; then
        fault "$number" "the page ends inside a fenced block or after a marker"
    fi
}

pages=(*.md 0[1-9]-*/**/*.md common/**/*.md)
for page in "${pages[@]}"; do
    check_page
done
echo "${#pages[@]} pages, $excerpts excerpts, $links links, $faults faults"
((${#pages[@]} > 0 && faults == 0))
