# Finds which rows of packages.txt are missing, and installs them where apt is the package manager.

# Prints the folder name of each chapter that is present.
chapters() {
    local folder
    for folder in "$root"/0[1-9]-*/; do
        basename "$folder"
    done
}

# Whether a pattern covers the chosen chapter or, with none chosen, any that is present.
covers_chapter() {
    local folder
    for folder in ${chapter:-$(chapters)}; do
        # shellcheck disable=SC2053 # the right side is meant as a pattern
        [[ ${folder:0:2} == $1 ]] && return
    done
    return 1
}

# package_rows <use>... prints "use package probe purpose" for each package that applies here.
package_rows() {
    local pattern use package rest machine seen=' '
    machine=$(uname -m)
    while read -r pattern use package rest; do
        use=${use%"/$machine"}
        [[ $pattern != '#'* && " $* " == *" $use "* && $seen != *" $package "* ]] || continue
        if covers_chapter "$pattern"; then
            echo "$use $package $rest"
            seen+="$package "
        fi
    done <"$root/common/scripts/packages.txt"
}

has_apt() {
    has_command apt-get && has_command dpkg-query
}

# is_present <package> <probe>. The probe also finds what was installed by other means than apt.
is_present() {
    local name=${2#*:} compiler
    read -r -a compiler <<<"${CC:-cc}"
    case $2 in
    command:cc) has_command "${compiler[0]}" ;;
    command:*) has_command "$name" ;;
    header:*) "${compiler[@]}" -E -x c - <<<"#include <$name>" ;;
    library:*) [[ $("${compiler[@]}" -print-file-name="$name") == /* ]] ;;
    module:*) python3 -c "import $name" ;;
    *) false ;;
    esac &>/dev/null || [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

missing_packages() {
    local package probe
    while read -r _ package probe _; do
        is_present "$package" "$probe" || echo "$package"
    done < <(package_rows "$@")
}

# Prints what the user can do to get the packages.
install_advice() {
    if ! has_apt; then
        echo "install your system's equivalent of Debian's $*"
    elif [[ $(id -u) == 0 ]]; then
        echo "run: apt-get install $*"
    elif has_command sudo; then
        echo "run: sudo apt-get install $*"
    else
        echo "run as root: apt-get install $*"
    fi
}

# Installs packages as root, or through sudo. Returns 1 if that is refused or fails.
apt_install() {
    local log apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
    if [[ $(id -u) == 0 ]]; then
        say "installing with apt-get: $*"
    elif ! has_command sudo; then
        return 1
    elif has_terminal; then
        confirm "install $* with sudo apt-get?" || return 1
        apt=(sudo "${apt[@]}")
    else
        # Nobody is there to type a password, so go on only if sudo wants none.
        sudo -n true 2>/dev/null || return 1
        say "installing with sudo apt-get: $*"
        apt=(sudo -n "${apt[@]}")
    fi

    log=$(mktemp -t gradus-apt.XXXXXX) || return 1
    # One broken source fails the update, though the others may hold all that is needed.
    logged "$log" "${apt[@]}" update || say "apt-get update failed; trying the lists at hand"
    logged "$log" "${apt[@]}" install -y --no-install-recommends "$@" && rm "$log"
}

# ensure_packages <use>... installs what is missing for those uses. Where it cannot, it names the
# packages, and exits if one is essential. CMake then leaves out whatever needs the others.
ensure_packages() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    if ((${#missing[@]} == 0)) || { $may_install && has_apt && apt_install "${missing[@]}"; }; then
        return 0
    fi
    say "missing packages; $(install_advice "${missing[@]}")"
    mapfile -t missing < <(missing_packages essential)
    ((${#missing[@]} == 0)) || fail "nothing can be built without ${missing[*]}"
}
