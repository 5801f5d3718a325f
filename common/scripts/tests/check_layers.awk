# The work of check_layers.sh. Reads the list of files, and then the search paths.

function normal(path) {
    while (gsub(/\/\.?\//, "/", path) || sub(/\/[^\/.][^\/]*\/\.\.\//, "/", path))
        continue
    return path
}

function folder(path) {
    sub(/\/[^\/]*$/, "", path)
    return path
}

function shown(path) {
    return substr(path, length(root) + 2)
}

# 0 for common/
function chapter(path) {
    return substr(shown(path), 1, 2) + 0
}

function read_includes(file,    line) {
    while ((getline line <file) > 0)
        if (sub(/^[ \t]*#[ \t]*include[ \t]*/, "", line) && match(line, /^["<][^">]+/))
            includes[file, ++include_count[file]] = substr(line, 1, RLENGTH)
    close(file)
}

# `name` starts with its " or <. The result is empty for a header from outside the project.
function resolve(file, name, search,    folders, count, i, path) {
    count = split((name ~ /^"/ ? folder(file) ";" : "") search, folders, ";")
    for (i = 1; i <= count; i++)
        if ((path = normal(folders[i] "/" substr(name, 2))) in include_count)
            return path
    return ""
}

function note(file, header,    from, to) {
    from = folder(file)
    to = folder(header)
    if (from == to || (from, to) in reason)
        return
    reason[from, to] = shown(file) " includes " shown(header)
    below[from, ++below_count[from]] = to
    if (chapter(header) > chapter(file)) {
        print (chapter(file) ? "a chapter includes a later one: " : "common/ includes a chapter: ") \
            reason[from, to]
        faults++
    }
}

# A header's includes are looked for on the path of the source that led to it.
function follow(file, search,    i, header) {
    if (!(file in include_count) || (file, search) in followed)
        return
    followed[file, search] = reached[file] = 1
    for (i = 1; i <= include_count[file]; i++) {
        if ((header = resolve(file, includes[file, i], search)) != "") {
            note(file, header)
            follow(header, search)
        }
    }
}

# For a file that this build leaves out: the usual places around it, and then every known one.
function likely_search(file,    search) {
    while ((file = folder(file)) != root)
        search = search file ";" file "/src;" file "/include;" file "/kernels;"
    return search everywhere
}

# Depth first. A folder that is met while it is still on the stack closes a circle.
function descend(from, depth,    i, to, at) {
    stack[depth] = from
    place[from] = depth
    for (i = 1; i <= below_count[from]; i++) {
        to = below[from, i]
        if (!(to in place)) {
            descend(to, depth + 1)
        } else if (place[to]) {
            print "folders include each other:"
            for (at = place[to]; at <= depth; at++)
                print "    " reason[stack[at], at < depth ? stack[at + 1] : to]
            faults++
        }
    }
    place[from] = 0
}

BEGIN {
    root = folder(normal(root "/"))
}

NR == FNR {
    files[++file_count] = normal($0)
    include_count[normal($0)] = 0
    next
}

FNR == 1 {
    for (i = 1; i <= file_count; i++)
        read_includes(files[i])
}

split($0, halves, "|") == 2 {
    count = split(halves[1], sources, ";")
    for (i = 1; i <= count; i++)
        follow(normal(sources[i]), halves[2])
    count = split(halves[2], folders, ";")
    for (i = 1; i <= count; i++)
        if (!known[folders[i]]++)
            everywhere = everywhere ";" folders[i]
}

END {
    for (file in reached)
        built++
    if (!built) {
        print "the search paths name no source under " root
        exit 1
    }
    for (i = 1; i <= file_count; i++)
        if (!(files[i] in reached))
            follow(files[i], likely_search(files[i]))
    for (i = 1; i <= file_count; i++)
        if (!(folder(files[i]) in place))
            descend(folder(files[i]), 1)
    print file_count " files, " built " of them in this build, " faults + 0 " faults"
    exit faults > 0
}
