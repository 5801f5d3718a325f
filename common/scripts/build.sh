# Configures and builds the whole course, or the chosen chapter alone, with the output in log files.

# Not plain nproc, which obeys OMP_NUM_THREADS.
job_count() {
    echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)}"
}

# Prints the value of an entry in CMake's cache.
cached() {
    sed -n "s/^$1:[A-Z]*=//p" "$build_dir/CMakeCache.txt"
}

# Sets `build_dir`, and configures it. That is done on every call, to find newly installed packages.
configure() {
    local source=$root${chapter:+/$chapter} options=(-DGRADUS_TESTS=ON "-DGRADUS_STRICT=$strict")
    build_dir=${GRADUS_BUILD_DIR:-$root/build${chapter:+-${chapter:0:2}}}
    if ! mkdir -p "$build_dir" 2>/dev/null || [[ ! -w $build_dir ]]; then
        fail "cannot write to $build_dir; set GRADUS_BUILD_DIR to a folder of yours"
    fi

    [[ -z $own_nvcc ]] || options+=("-DGRADUS_NVCC=$own_nvcc")
    ! covers_chapter "$VULKAN_CHAPTERS" || options+=("-DGRADUS_LAVAPIPE=$lavapipe_folder")
    if [[ ! -f $build_dir/CMakeCache.txt ]]; then
        if [[ -z ${CMAKE_GENERATOR:-} ]] && has_command ninja; then
            options+=(-G Ninja)
        fi
    elif [[ ! $(cached CMAKE_CACHEFILE_DIR) -ef $build_dir ]]; then
        say "$build_dir was moved or copied; configuring it afresh"
        options+=(-G "$(cached CMAKE_GENERATOR)")
        rm -rf "$build_dir/CMakeCache.txt" "$build_dir/CMakeFiles"
    elif [[ $(cached CMAKE_CXX_COMPILER) == *NOTFOUND ]]; then
        # CMake looks again for a missing library, but not for a missing compiler.
        options+=(-UCMAKE_CXX_COMPILER)
    fi
    logged "$build_dir/configure.log" cmake -S "$source" -B "$build_dir" "${options[@]}" ||
        fail "CMake could not configure the build"
}

# Repeats CMake's lines on what it left out, where they match a pattern.
report_skips() {
    local what
    while IFS= read -r what; do
        if [[ $what =~ $1 ]]; then
            say "skipped $what"
        fi
    done < <(sed -n 's/^-- Gradus: skipping //p' "$build_dir/configure.log")
}

build() {
    say "building $1 in $build_dir"
    logged "$build_dir/build.log" \
        cmake --build "$build_dir" --parallel "$(job_count)" --target "$1" ||
        fail "could not build $1"
}

count_tests() {
    ctest --test-dir "$build_dir" --show-only "$@" | sed -n 's/^Total Tests: //p'
}

# run_tests <which are left out> [<ctest's option that chooses>...]
run_tests() {
    local all chosen status=0
    all=$(count_tests) chosen=$(count_tests "${@:2}")
    ctest --test-dir "$build_dir" "${@:2}" \
        --parallel "$(job_count)" --output-on-failure --no-tests=error --no-label-summary || status=1
    [[ $chosen == "$all" ]] || say "left out $((all - chosen)) of $all tests: $1"
    return "$status"
}
