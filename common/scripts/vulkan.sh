# Finds the Vulkan devices, installs conda-forge's lavapipe, and chooses it where there is no GPU.

VULKAN_CHAPTERS='0[678]'
LAVAPIPE_SIZE='about 90 MB to download and 400 MB on disk'
lavapipe_folder=$cache_dir/lavapipe
lavapipe_list=$root/common/scripts/lavapipe.txt

has_newer_lavapipe() {
    local copy=$lavapipe_folder/gradus-lavapipe.txt
    [[ -f $copy && $(<"$copy") == "$(list_entries "$lavapipe_list")" ]]
}

lavapipe_advice() {
    find_conda >/dev/null || printf 'with micromamba or conda on the PATH, '
    echo "'common/course test 06' installs it from conda-forge: $LAVAPIPE_SIZE"
}

install_newer_lavapipe() {
    local entries
    mapfile -t entries < <(list_entries "$lavapipe_list")
    say "installing a newer software Vulkan driver from conda-forge into $lavapipe_folder:" \
        "$LAVAPIPE_SIZE"
    mkdir -p "$cache_dir" || return 1
    rm -rf "$lavapipe_folder" # an older set, or what an interrupted attempt left
    "$(find_conda)" create --yes --prefix "$lavapipe_folder" --override-channels \
        --channel conda-forge "${entries[@]}" </dev/null &>"$lavapipe_folder.log" &&
        mark_installed "$lavapipe_folder" "$lavapipe_list"
}

# Without it, the system's lavapipe serves, and CMake skips the tests of the newer one.
ensure_newer_lavapipe() {
    if ! covers_chapter "$VULKAN_CHAPTERS" || has_newer_lavapipe || ! find_conda >/dev/null; then
        return 0
    elif ! $may_install; then
        say "the newer lavapipe is missing; $(lavapipe_advice)"
    elif ! install_newer_lavapipe; then
        rm -rf "$lavapipe_folder"
        say "could not install the newer lavapipe; the reason is in $lavapipe_folder.log"
    fi
}

# Sets `vulkan_loader` to the loader's version; `vulkan_devices` to a line for each device, with its
# type, Vulkan version, name and driver between tabs; and `vulkan_gpu` to yes, no or unknown.
# shellcheck disable=SC2034 # only the doctor reads the version
find_vulkan_devices() {
    local line version='' type='' fields='^[[:space:]]+([a-zA-Z]+) += (.*)'
    vulkan_loader='' vulkan_devices=() vulkan_gpu=unknown
    has_command vulkaninfo || return 0
    while IFS= read -r line; do
        case $line in
        'Vulkan Instance Version: '*) vulkan_loader=${line##* } ;;
        *'Found no drivers'* | *'Failed to detect any valid GPUs'*) vulkan_gpu=no ;;
        esac
        [[ $line =~ $fields ]] || continue
        line=${BASH_REMATCH[2]}
        case ${BASH_REMATCH[1]} in
        apiVersion) [[ ! $line =~ [0-9]+\.[0-9]+ ]] || version=${BASH_REMATCH[0]} ;;
        deviceType) type=${line#PHYSICAL_DEVICE_TYPE_} ;;
        deviceName) vulkan_devices+=("$type"$'\t'"$version"$'\t'"$line") ;;
        driverInfo) vulkan_devices[-1]+=$'\t'$line ;;
        esac
    done < <(env -u DISPLAY -u WAYLAND_DISPLAY vulkaninfo --summary 2>&1 </dev/null)

    for line in "${vulkan_devices[@]}"; do
        [[ $vulkan_gpu == yes ]] || vulkan_gpu=no
        [[ $line == CPU$'\t'* ]] || vulkan_gpu=yes
    done
}

# Naming a driver hides all others, so this holds only where it is certain that there is no GPU, and
# the user has named none.
prefers_newer_lavapipe() {
    [[ -z ${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-}${VK_ADD_DRIVER_FILES:-} ]] &&
        has_newer_lavapipe && find_vulkan_devices && [[ $vulkan_gpu == no ]]
}

# Sets the environment of the programs that follow.
choose_vulkan_driver() {
    local drivers=("$lavapipe_folder"/share/vulkan/icd.d/lvp_icd*.json) links=$build_dir/lavapipe
    covers_chapter "$VULKAN_CHAPTERS" && prefers_newer_lavapipe || return 0
    # Not the whole of its lib/, whose other libraries would replace the system's.
    mkdir -p "$links"
    ln -s -f "$lavapipe_folder"/lib/lib{vulkan.so.1,stdc++.so.6,gcc_s.so.1} "$links"
    ln -s -f "$lavapipe_folder/lib/libVkLayer_khronos_validation.so" "$links"
    links=$(readlink -f "$links")
    export VK_DRIVER_FILES=${drivers[0]} VK_ICD_FILENAMES=${drivers[0]} NODEVICE_SELECT=1
    export VK_LAYER_PATH=${VK_LAYER_PATH:-$lavapipe_folder/share/vulkan/explicit_layer.d}
    export LD_LIBRARY_PATH=$links${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}
