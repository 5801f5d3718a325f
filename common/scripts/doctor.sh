# `course doctor`: what this machine has, what it lacks, and what to do about it.

describe_machine() {
    local system processor features
    system=$(sed -n 's/^PRETTY_NAME="\?\([^"]*\).*/\1/p' /etc/os-release 2>/dev/null) || true
    processor=$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo 2>/dev/null) || true
    features=$(grep -m 1 -E '^(flags|Features)' /proc/cpuinfo 2>/dev/null |
        grep -o -w -E 'avx2|fma|avx512f|asimd' | xargs) || true
    echo "System     ${system:-$(uname -s)}, $(uname -m)"
    echo "Processor  ${processor:-unknown}, $(job_count) threads, SIMD: ${features:-none found}"
    echo "Chapters   ${chapter:-$(chapters | xargs)}"
}

# row <state> <what> <remark>
row() {
    printf '  %-8s %-23s %s\n' "$@"
}

describe_nvidia_driver() {
    local line cards=0
    if [[ -z $driver_cuda ]]; then
        row absent "NVIDIA driver" "only for a real card: install your system's package of it"
    elif is_newer 12.0 "$driver_cuda"; then
        row OLD "NVIDIA driver" "it takes CUDA up to $driver_cuda; update it to 525 or later"
    else
        row found "NVIDIA driver" "it takes CUDA up to $driver_cuda"
    fi
    while IFS= read -r line; do
        [[ $line == *,* ]] || continue
        row found "cuda:$cards" "${line%,*}, driver${line##*,}"
        cards=$((cards + 1))
    done < <(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null)
    ((cards)) || row absent cuda:0 "nvidia-smi shows no card; gpusim:0 runs the same kernels without one"
}

# Fails if there is no nvcc that will do.
describe_cuda() {
    find_nvcc
    if [[ -z $nvcc_fault ]]; then
        row found nvcc "CUDA $(nvcc_version "$nvcc"), $nvcc"
    elif [[ $nvcc ]]; then
        row UNUSABLE nvcc "$nvcc_fault; $(nvcc_advice)"
    else
        row MISSING nvcc "$nvcc_fault; $(nvcc_advice)"
    fi
    describe_nvidia_driver
    [[ -z $nvcc_fault ]]
}

describe_vulkan_devices() {
    local line type version name driver
    find_vulkan_devices
    [[ -z $vulkan_loader ]] || row found "Vulkan loader" "version $vulkan_loader"
    for line in "${vulkan_devices[@]}"; do
        IFS=$'\t' read -r type version name driver <<<"$line"
        type=${type/CPU/emulated} type=${type/_GPU/}
        line="$name, ${type,,}, Vulkan $version${driver:+, $driver}"
        if is_newer 1.3 "$version"; then
            row OLD "Vulkan device" "$line; Gradus needs 1.3, so update its driver"
        else
            row found "Vulkan device" "$line"
        fi
    done
    if [[ $vulkan_gpu == no ]]; then
        row absent "Vulkan GPU" "lavapipe runs the same shaders without one; for a card, install \
mesa-vulkan-drivers (AMD, Intel) or NVIDIA's driver, and get access to /dev/dri"
    elif [[ $vulkan_gpu == unknown ]]; then
        row unknown "Vulkan devices" "'vulkaninfo --summary' is missing or fails; it needs the loader"
    fi
}

# Fails if the newer lavapipe is missing though it could be had.
describe_vulkan() {
    describe_vulkan_devices
    if prefers_newer_lavapipe; then
        row found "newer lavapipe" "$lavapipe_folder; 'course run' and 'bench' use it as vulkan:0"
    elif has_newer_lavapipe; then
        row found "newer lavapipe" "$lavapipe_folder; only the tests use it"
    else
        row absent "newer lavapipe" "it is faster; $(lavapipe_advice)"
        [[ -z $(find_conda) ]]
    fi
}

# Fails if nothing could be built or, under --strict, if anything that it installs is missing or unusable.
course_doctor() {
    local use package probe purpose state complaint missing=() status=0
    describe_machine
    echo
    while read -r use package probe purpose; do
        state=found
        if ! is_present "$package" "$probe"; then
            state=MISSING
            missing+=("$package")
        elif ! complaint=$(try_probe "$probe"); then
            state=UNUSABLE purpose+=", but it cannot compile ($complaint)"
        fi
        if [[ $state != found ]] && { [[ $use == essential ]] || $strict; }; then
            status=1
        fi
        row "$state" "$package" "$purpose"
    done < <(package_rows essential build bench test)
    if covers_chapter "$CUDA_CHAPTERS" && ! describe_cuda && $strict; then
        status=1
    fi
    if covers_chapter "$VULKAN_CHAPTERS" && ! describe_vulkan && $strict; then
        status=1
    fi
    echo

    if ((${#missing[@]})); then
        echo "To get what is missing, $(install_advice "${missing[@]}")"
    else
        echo "No package is missing."
    fi
    if has_peers; then
        echo "The peers' Python is $peers_environment/bin/python"
    else
        echo "The peers' Python is not set up; only 'course test --peers' needs it, and does that."
    fi
    exit "$status"
}
