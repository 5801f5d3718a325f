# Packs gpu-check, with all that it runs, for a machine where nothing can be built or installed.

BUNDLE_LIMIT_MB=50

# Prints, once each, the files of the build and of the source that gpu-check's steps need.
bundled_files() {
    local kind fields word
    {
        printf '%s\n' "$1"/bin/{gradus-compare,gradus-bench,08-speed} "$1"/lib/libgpusim.so* \
            "$2"/common/peers/{time_gpu,twin_gpt}.py
        find "$2"/0[1-9]-*/tests "$2"/common -type f \
            '(' -path '*/tests/fixtures/*' -o -path '*/tests/samples/*' ')'
        while IFS=$'\t' read -r kind _ fields; do
            [[ $kind == test ]] || continue
            while IFS= read -r word; do
                [[ $word == /* ]] || word=${word#*=}
                if [[ $word == "$1"/* || $word == "$2"/* ]] && [[ -e $word ]]; then
                    find "$word" ! -type d
                fi
            done <<<"${fields//$'\t'/$'\n'}"
        done <"$1/gpu-check.tsv"
    } | sort -u
}

# add_libraries <program> <folder> copies the shared libraries that it links, but for glibc's and
# the GPU driver's, which must be the other machine's own.
add_libraries() {
    local line name path
    while read -r line; do
        name=${line%% => *} path=${line#* => }
        path=${path% (0x*}
        case $name in
        "$line" | libc.so* | libm.so* | libmvec.so* | libdl.so* | libpthread.so* | librt.so*) ;;
        */ld-linux* | libcuda.so* | libnvidia-*) ;;
        libstdc++.so* | libgcc_s.so*) cp -L -u "$path" "$2/c++/$name" ;;
        *) cp -L -u "$path" "$2/$name" ;;
        esac
    done < <(ldd "$1")
}

# add_loaders <folder> copies what a machine with only a GPU driver lacks, each into a folder of its
# own: the Vulkan loader, and the EGL loader, without which NVIDIA's Vulkan driver does not start.
add_loaders() {
    local name path compiler
    read -r -a compiler <<<"${CC:-cc}"
    ensure_packages bundle
    for name in libvulkan.so.1 libEGL.so.1 libGLdispatch.so.0; do
        path=$("${compiler[@]}" "-print-file-name=$name")
        [[ $path == /* ]] || path=$lavapipe_folder/lib/$name
        if [[ -e $path ]]; then
            install -D "$path" "$1/$name/$name"
        else
            skip "$name in the bundle: this machine has none"
        fi
    done
}

# write_bundle <file>
write_bundle() {
    local top=$build_dir/bundle/gradus-gpu-check draft=$build_dir/bundle/draft.tar.gz
    local built_in source_in file copy size
    [[ -x $build_dir/bin/gradus-bench ]] || fail "a bundle needs gradus-bench, which was not built"
    grep -q '^test' "$build_dir/gpu-check.tsv" || fail "no GPU test was built, so none can be bundled"
    built_in=$(sed -n 's/^about\tbuild\t//p' "$build_dir/gpu-check.tsv")
    source_in=$(sed -n 's/^about\tsource\t//p' "$build_dir/gpu-check.tsv")

    rm -rf "$build_dir/bundle"
    mkdir -p "$top"/{build/lib/c++,source,scripts}
    cp "$root/common/scripts/bundle-start" "$top/gpu-check"
    cp "$root"/common/scripts/{gpu-check,gpu_steps.sh,gpu_results.sh} "$top/scripts"
    cp "$build_dir"/{gpu-check,commit}.tsv "$top/build"
    while IFS= read -r file; do
        [[ -e $file ]] || continue
        copy=$top/source/${file#"$source_in"/}
        [[ $file != "$built_in"/* ]] || copy=$top/build/${file#"$built_in"/}
        mkdir -p "$(dirname "$copy")"
        cp -L "$file" "$copy"
        if [[ $file == "$built_in"/* && $(head -c 4 "$file" | tr -d '\0') == $'\x7f'ELF ]]; then
            strip "$copy"
            add_libraries "$file" "$top/build/lib"
        fi
    done < <(bundled_files "$built_in" "$source_in")
    ! covers_chapter "$VULKAN_CHAPTERS" || add_loaders "$top/loaders"

    tar -c -z -f "$draft" --owner=0 --group=0 -C "$build_dir/bundle" gradus-gpu-check
    size=$((($(wc -c <"$draft") + 999999) / 1000000))
    ((size < BUNDLE_LIMIT_MB)) ||
        fail "the bundle would take $size MB, and must stay under $BUNDLE_LIMIT_MB; see $top"
    cp -- "$draft" "$1"
    rm -rf "$build_dir/bundle"
    echo "Wrote $1 ($size MB). On a machine with a GPU, unpack it and run gradus-gpu-check/gpu-check"
}

is_bundle() {
    [[ $(tar -t -z <"$1" 2>/dev/null) == gradus-gpu-check/* ]]
}
