# Python environments in the user's cache, and the peer checks that run in one.

cache_dir=${XDG_CACHE_HOME:-${HOME:-$root/build}/.cache}/gradus
peers_environment=$cache_dir/peers
peers_lists=("$root/common/peers/requirements.txt" "$root/common/peers/conda.txt")

# Prints the entries of a list, without its comments.
list_entries() {
    sed -e 's/ *#.*//' -e '/^$/d' "$1"
}

# is_installed <environment> <list>. An environment keeps a copy of each list that it was given.
is_installed() {
    local copy=$1/gradus-${2##*/}
    [[ -x $1/bin/python && -f $copy && $(<"$copy") == "$(list_entries "$2")" ]]
}

mark_installed() {
    list_entries "$2" >"$1/gradus-${2##*/}"
}

find_conda() {
    type -P micromamba || type -P mamba || type -P conda
}

# conda_install <environment> <list> creates the environment, or brings it up to the list.
conda_install() {
    local verb=install entries
    is_installed "$1" "$2" && return
    if [[ ! -f $1/gradus-${2##*/} || ! -x $1/bin/python ]]; then
        rm -rf "$1" # what an interrupted attempt left
        verb=create
    fi
    mapfile -t entries < <(list_entries "$2")
    say "installing from conda-forge into $1 (about 2 GiB in all): ${entries[*]}"
    logged "$1.log" "$(find_conda)" "$verb" --yes --prefix "$1" \
        --override-channels --channel conda-forge "${entries[@]}" && mark_installed "$1" "$2"
}

# pip_install <environment> <list> does the same with pip, in a venv if there is no environment yet.
pip_install() {
    is_installed "$1" "$2" && return
    if [[ ! -x $1/bin/python || ! -x $1/bin/pip ]]; then
        ensure_packages venv
        logged "$1.log" python3 -m venv --clear "$1" || return 1
    fi
    say "installing from PyPI into $1 what it lacks of ${2#"$root"/}"
    logged "$1.log" "$1/bin/python" -m pip install --no-input --requirement "$2" &&
        mark_installed "$1" "$2"
}

# pip's list names every package, so it alone says whether the environment is complete.
has_peers() {
    is_installed "$peers_environment" "${peers_lists[0]}" &&
        { [[ ! -d $peers_environment/conda-meta ]] ||
            is_installed "$peers_environment" "${peers_lists[1]}"; }
}

# conda-forge goes first because it has a PyTorch for the CPU alone; PyPI's brings CUDA with it.
install_peers() {
    has_peers && return
    mkdir -p "$cache_dir" || return 1
    if [[ ! -f $peers_environment/pyvenv.cfg ]] && find_conda >/dev/null; then
        conda_install "$peers_environment" "${peers_lists[1]}" || return 1
    elif [[ ! -x $peers_environment/bin/python ]]; then
        say "PyTorch from PyPI brings several GiB of CUDA; with conda on the PATH, 2 GiB would do"
    fi
    pip_install "$peers_environment" "${peers_lists[0]}"
}

# Runs one check. check_NAME.py gets the environment NAME if check_NAME.txt lists packages for it.
run_peer_check() {
    local list=${1%.py}.txt environment=$peers_environment
    if [[ -f $list ]]; then
        environment=${list##*/check_}
        environment=$cache_dir/${environment%.txt}
        if $may_install; then
            pip_install "$environment" "$list" || return 1
        elif ! is_installed "$environment" "$list"; then
            echo "skipped: $environment is not set up, and --no-install was given"
            return 77
        fi
    fi
    "$environment/bin/python" -B "$1" "$build_dir"
}

# Runs every common/peers/check_*.py on the build. Returns 1 if any fails.
run_peer_checks() {
    local check verdict status=0
    if $may_install; then
        install_peers || fail "could not set up the peers' environment"
    elif ! has_peers; then
        skip "the peer checks: their environment is not set up, and --no-install was given"
        return 0
    fi

    for check in "$root"/common/peers/check_*.py; do
        verdict=0
        run_peer_check "$check" || verdict=$?
        case $verdict:$strict in
        0:*) verdict=passed ;;
        77:false) verdict=skipped ;;
        77:true) verdict='FAILED (skipped under --strict)' status=1 ;;
        *) verdict=FAILED status=1 ;;
        esac
        echo "peer check ${check##*/}: $verdict"
    done
    return "$status"
}
