#!/usr/bin/env bash
# try.sh BUILD installs a whole build in each way that there is, and uses the result from another
# folder, with the source and the build hidden. Then an outside project fetches the tree by a git
# URL. It needs root: the .deb goes into an overlay on /usr, which ends with this script.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
    exec unshare --mount bash "$0" --inside "$(realpath "$1")"
fi
build=$2 root=$(realpath "$(dirname "$0")/../../..")
scratch=$(mktemp -d)
mount -t tmpfs none "$scratch"
trap 'cd / && umount --lazy "$scratch" && rmdir "$scratch"' EXIT
cd "$scratch"
export XDG_CACHE_HOME=$scratch/cache
devices=(cpu fused:cpu gpusim:0)

step() {
    printf '\n-- %s\n' "$*"
}

refuse() {
    echo "$*" >&2
    exit 1
}

# run_programs <folder>
run_programs() {
    "$1/gradus-compare" --strict --epochs 1 | tee table
    grep -q '^05-cuda  *gpusim:0' table
    "$1/gradus" inspect slope.safetensors | grep '^slope'
}

# build_consumer <folder> <CMake option>...
build_consumer() {
    if ! { cmake -S consumer -B "$@" -G Ninja && cmake --build "$1"; } &>"$1.log"; then
        refuse "$(tail -n 30 "$1.log")"
    fi
    "$1/line" "${devices[@]}"
    "$1/line-cxx" cpu
    "$1/line-static" cpu fused:cpu
}

# use_install <name> <prefix>
use_install() {
    local library flags
    library=$(find "$2"/lib* -maxdepth 2 -name libgradus.so.0 -printf %h -quit)
    build_consumer "$1-consumer" "-DCMAKE_PREFIX_PATH=$2"
    readelf --dynamic "$1-consumer/line" | grep -F '[libgradus.so.0]'
    ! ldd "$1-consumer/line-static" | grep gradus || refuse "the static library was not used"

    # pkg-config escapes a space for a shell, and read undoes that.
    # shellcheck disable=SC2162
    read -a flags < <(PKG_CONFIG_PATH=$library/pkgconfig pkg-config --cflags --libs gradus)
    cc consumer/line.c "${flags[@]}" -o shared
    LD_LIBRARY_PATH=$library ./shared "${devices[@]}"
    # shellcheck disable=SC2162
    read -a flags < <(PKG_CONFIG_PATH=$library/pkgconfig pkg-config --static --cflags --libs gradus)
    cc consumer/line.c "${flags[@]/#-lgradus/-l:libgradus.a}" -o static
    LD_LIBRARY_PATH=$library ./static "${devices[@]}"

    run_programs "$2/bin"
    mandoc -T lint -W warning "$2"/share/man/man1/gradus{,-compare}.1

    # gpusim answers as the driver only when it is asked to.
    ! LD_LIBRARY_PATH=$library "$2/bin/gradus" devices | grep '^cuda:.*gpusim' ||
        refuse "gpusim shadows the driver"
    LD_LIBRARY_PATH=$library/gpusim "$2/bin/gradus" devices | grep '^cuda:.*gpusim'
}

cp -r "$root/common/package/tests/consumer" .
cmake --install "$build" --prefix "$scratch/first place" >install.log
cpack --config "$build/CPackConfig.cmake" -B packages >cpack.log || refuse "$(<cpack.log)"
# As it stands now, whether or not it is committed.
git init --quiet --bare --initial-branch main gradus.git
git -C "$root" --git-dir "$scratch/gradus.git" --work-tree . add --all
git -C "$root" --git-dir "$scratch/gradus.git" --work-tree . -c user.name=test -c user.email= \
    commit --quiet --message test
mount -t tmpfs none "$build"
mount -t tmpfs none "$root"

step "cmake --install, moved"
mv "first place" "second place"
use_install moved "$scratch/second place"

step "the .tar.gz"
tar xf packages/gradus-*.tar.gz
use_install unpacked "$(echo "$scratch"/gradus-[0-9]*)"

step "the .deb"
for folder in /usr /etc /var/lib/dpkg /var/cache /var/log; do
    mkdir -p "upper$folder" "work$folder"
    mount -t overlay -o "lowerdir=$folder,upperdir=upper$folder,workdir=work$folder" none "$folder"
done
dpkg --install packages/gradus_*.deb
ldconfig -p | grep libgradus.so.0
! ldconfig -p | grep 'libcuda.so.*gpusim' || refuse "the loader takes gpusim for the driver"
use_install debian /usr
dpkg --remove gradus
[[ ! -e /usr/bin/gradus ]]

step "FetchContent"
umount "$root"
CCACHE_BASEDIR=$scratch/fetched/_deps/gradus-src build_consumer fetched -DCMAKE_BUILD_TYPE=Release \
    "-DGRADUS_URL=file://$scratch/gradus.git" -DGRADUS_TAG=main
ctest --test-dir fetched --show-only | grep 'Total Tests: 0'
[[ ! -e fetched/_deps/gradus-build/tests ]] || refuse "it built the tests"
run_programs fetched/_deps/gradus-build/bin
