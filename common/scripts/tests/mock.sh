#!/usr/bin/env bash
# Stands in for each program that `course` calls, under that program's name. It appends the call to
# $MOCK/calls. The pretended system is the list of packages in $MOCK/installed.
name=${0##*/}
case $name in
id) echo "${MOCK_USER_ID:-0}" && exit ;;
uname) echo "${MOCK_MACHINE:-x86_64}" && exit ;;
nvidia-smi)
    [[ -n ${MOCK_DRIVER:-} ]] || { echo "NVIDIA-SMI has failed" && exit 9; }
    (($#)) && echo "A Card, 555.42" || echo "| Driver Version: 555.42   CUDA Version: $MOCK_DRIVER |"
    exit
    ;;
vulkaninfo)
    [[ ${MOCK_VULKAN:-} != broken ]] || { echo "Segmentation fault" && exit 139; }
    [[ ${MOCK_VULKAN:-} != none ]] || { echo "vkCreateInstance: Found no drivers!" && exit 1; }
    echo "Vulkan Instance Version: 1.3.239"
    for device in ${MOCK_VULKAN:-CPU/1.3}; do
        printf '\t%-18s = %s\n' apiVersion "${device#*/}.230" deviceType \
            "PHYSICAL_DEVICE_TYPE_${device%/*}" deviceName "A Device" driverInfo "Mesa 22"
    done
    exit
    ;;
nvcc)
    [[ $1 != --version ]] || { echo "Cuda compilation tools, release ${MOCK_NVCC:-13.0}, V0" && exit; }
    [[ -z ${MOCK_NEW_GXX:-} || -x ${0%/*}/g++ ]] || { echo "error: unsupported GNU version" && exit 1; }
    exit
    ;;
cc | c++ | glslc | mpicc)
    [[ $* == *trial* ]] || exit 1 # it finds no header and no library
    [[ $name != "${MOCK_BROKEN:-}" ]] || { printf 'In trial:\nerror: %s is broken\n' "$name" && exit 1; }
    exit
    ;;
dpkg-query) grep -q -x -F -e "${*: -1}" "$MOCK/installed" && echo installed && exit || exit 1 ;;
esac
echo "$name $*" >>"$MOCK/calls"
# shellcheck disable=SC2053 # MOCK_FAILS is a pattern over calls
[[ "$name $*" != ${MOCK_FAILS:-} ]] || { echo "$name broke" && exit "${MOCK_STATUS:-1}"; }

# provide <folder> <name>... puts more mocks there.
provide() {
    local program
    mkdir -p "$1"
    for program in "${@:2}"; do
        ln -s -f "$MOCK/mock" "$1/$program"
    done
}

case "$name $*" in
'sudo -n '*) [[ -z ${MOCK_PASSWORD:-} ]] && exec "${@:2}" ;;
'sudo '*) exec "$@" ;;
'apt-get '*' install '*) echo "noise from apt" && printf '%s\n' "$@" >>"$MOCK/installed" ;;
'ctest '*--show-only) echo "Total Tests: 10" ;;
'ctest '*--show-only*) echo "Total Tests: 7" ;;
'cmake -S '*) echo "-- Gradus: skipping chapter 05-cuda: install nvcc" ;;
'cmake --build '*) echo "noise from the build" && provide "$2/bin" gradus-compare gradus-bench ;;
'micromamba create '*lavapipe=*) provide "$4/share/vulkan/icd.d" lvp_icd.json ;;
'micromamba create '*gxx=12) provide "$4/bin" nvcc g++ ;;
'micromamba create '*) provide "$4/bin" python pip nvcc && mkdir "$4/conda-meta" ;;
'python3 -m venv '*) provide "${*: -1}/bin" python pip && : >"${*: -1}/pyvenv.cfg" ;;
'python -m pip '*nvidia-cuda-nvcc*) provide "$9/nvidia/cu13/bin" nvcc ;;
gradus-*) printf 'in %s:' "$PWD" && printf ' [%s]' "$@" && echo "${VK_DRIVER_FILES:+ on $VK_DRIVER_FILES}" ;;
esac
