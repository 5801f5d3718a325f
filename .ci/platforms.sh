# The steps of .ci/run that try other platforms. They are slow, and run only when they are named.

step_bare() {
    ensure_packages bare
    .ci/bare-root build-bare common/course run
    .ci/bare-root build-bare common/course test --all
}

# The oldest CUDA 12, and a user who owns nothing but a copy of the tree.
step_cuda-12() {
    local folder
    folder=$(mktemp -d)
    # shellcheck disable=SC2064 # the folder is known now
    trap "rm -rf '$folder'" EXIT
    "$(find_conda)" create --yes --quiet --prefix "$folder/cuda" --override-channels \
        --channel conda-forge cuda-version=12.0 \
        cuda-nvcc-tools cuda-nvcc-impl cuda-cudart-dev cuda-cccl cuda-nvrtc
    cp -a 0[1-9]-* common CMakeLists.txt README.md "$folder"
    find "$folder" -path "$folder/cuda" -prune -o -exec chown nobody {} +
    local user=(setpriv --reuid nobody --regid nogroup --clear-groups env -i --chdir "$folder"
        HOME="$folder" PATH=/usr/bin:/bin CUDA_HOME="$folder/cuda")
    "${user[@]}" common/course run --no-install | tee "$folder/table"
    grep -q '^07-tensor-cores .*gpusim:0' "$folder/table"
    "${user[@]}" cmake --build build --parallel "$(job_count)" >"$folder/build.log" ||
        fail "$(tail -n 40 "$folder/build.log")"
    "${user[@]}" ctest --test-dir build --parallel "$(job_count)" --output-on-failure \
        --label-exclude '^(slow|gpu)$' --tests-regex '^(base|data|package|gpusim|05|07)\.|gpusim$|full_disk'
}

# With lists of its own, so that the machine's apt is left as it is.
unpack_arm64_packages() {
    local folder=$1 package
    local apt=(apt-get -q -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$folder/lists"
        -o Dir::State::Status=/dev/null -o Dir::Cache="$folder/cache")
    mkdir -p "$folder"/{lists/partial,cache}
    "${apt[@]}" update || say "apt-get update failed; trying the lists at hand"
    (cd "$folder" && "${apt[@]}" download libcmocka{0,-dev} libjansson{4,-dev} zlib1g{,-dev} \
        libpcre2-{8-0,dev} libutf8proc{2,-dev} libc6 libgcc-s1)
    for package in "$folder"/*.deb; do
        dpkg-deb -x "$package" "$folder"
    done
    # This link leads to the machine's own /lib.
    ln -sf "$folder"/lib/*/libz.so.1 "$folder/usr/lib/aarch64-linux-gnu/libz.so"
}

step_arm64() {
    export ARM64_ROOT=$root/build-arm64/packages
    export GRADUS_TEST_EMULATOR=qemu-aarch64 QEMU_LD_PREFIX=$ARM64_ROOT
    mkdir -p "$ARM64_ROOT"
    logged build-arm64/packages.log unpack_arm64_packages "$ARM64_ROOT"
    logged build-arm64/configure.log cmake -S . -B build-arm64 -G Ninja -DGRADUS_WERROR=ON \
        -DCMAKE_TOOLCHAIN_FILE=.ci/arm64.cmake -DCMAKE_CXX_COMPILER=NOTFOUND \
        -DGRADUS_NVCC=OFF -DGRADUS_GLSLC=OFF -DGRADUS_MPI=OFF
    logged build-arm64/build.log cmake --build build-arm64 --parallel "$(job_count)"
    # Fusion takes the first gcc on the PATH.
    mkdir -p build-arm64/path
    ln -sf "$(type -P aarch64-linux-gnu-gcc)" build-arm64/path/gcc
    PATH=$root/build-arm64/path:$PATH
    # The tests that are left out by name measure or limit the process, which here is qemu.
    ctest --test-dir build-arm64 --parallel "$(job_count)" \
        --label-exclude '^(scripts|exercises)$' --output-on-failure --no-label-summary \
        --exclude-regex 'file_memory|long_run|limits|kills|full_disk'
}
