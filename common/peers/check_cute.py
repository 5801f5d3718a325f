"""Holds gpusim's tensor cores and clusters to CuTe, NVIDIA's own description of them.

Usage: check_cute.py BUILD_FOLDER. No GPU is needed.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from cuda_driver import Driver, DriverError, TensorMap, stored_as

HERE = Path(__file__).resolve().parent
CUTLASS = Path(sys.prefix, "include")
SIDE = 64
SWIZZLE_128B = 3
TO_PTX = ("-ptx", "-U_GNU_SOURCE", "-D_DEFAULT_SOURCE")  # Cuda.cmake gives the reason


def find_nvcc(build: str) -> str:
    cache = Path(build, "CMakeCache.txt").read_text()
    return str(re.findall(r"^GRADUS_NVCC:\w+=(.*)$", cache, re.MULTILINE)[0])


def compile_with(nvcc: str, source: str, output: Path, *options: str) -> subprocess.Popen[bytes]:
    includes = (f"-I{CUTLASS}", f"-I{HERE.parent / 'gpusim'}")
    common = ("-std=c++17", "--expt-relaxed-constexpr", "-DNDEBUG", "-w", *includes)
    return subprocess.Popen([nvcc, *common, *options, HERE / source, "-o", output])


def wrong_kernels(driver: Driver, ptx: str) -> list[str]:
    random = np.random.default_rng(7)
    names = re.findall(r"\.entry (\w+)", ptx)
    wrong = []
    for name in names:
        a, b = random.integers(-5, 6, (2, SIDE, SIDE))  # so that even f16 holds every sum
        c = np.full((SIDE, SIDE), np.nan, np.float32)
        kind = "fp32" if name.endswith("tf32") else "fp16"
        driver.run(
            driver.load(ptx, name), (1, 1), 128, 0, [stored_as(a, kind), stored_as(b, kind), c]
        )
        if not np.array_equal(c, a @ b.T):
            wrong.append(f"{name} differs")
    print(f"CuTe's kernels: {len(names) - len(wrong)} of {len(names)} agree")
    return wrong if names else ["no kernel was compiled"]


def multiplies_in_clusters(driver: Driver, ptx: str, across: int, down: int) -> bool:
    """Five steps along k go round the two stages twice, and the last tiles are cut short."""
    m, n, k = 4 * SIDE - 8, 4 * SIDE - 24, 5 * SIDE
    random = np.random.default_rng(8)
    a, b = random.integers(-5, 6, (m, k)), random.integers(-5, 6, (n, k))
    c = np.full((m, n), np.nan, np.float32)
    maps = [
        TensorMap(stored_as(a, "fp16"), (SIDE // down, SIDE), SWIZZLE_128B),
        TensorMap(stored_as(b, "fp16"), (SIDE // across, SIDE), SWIZZLE_128B),
        TensorMap(c, (SIDE, SIDE), 0),
    ]
    driver.run(driver.load(ptx, f"cluster_{across}_{down}"), (4, 4), 160, 49 << 10, [*maps, k])
    return np.array_equal(c, a @ b.T)


def wrong_clusters(driver: Driver, ptx: str) -> list[str]:
    shapes = re.findall(r"\.entry cluster_(\d)_(\d)", ptx)
    wrong = [
        f"a cluster of {x} by {y} differs"
        for x, y in shapes
        if not multiplies_in_clusters(driver, ptx, int(x), int(y))
    ]
    print(f"CUTLASS's pipeline in clusters: {len(shapes) - len(wrong)} of {len(shapes)} agree")
    return wrong if shapes and "multicast::cluster" in ptx else ["no multicast was compiled"]


def misses_the_fence(driver: Driver, ptx: str) -> bool:
    """Runs a kernel without its proxy fence. The fault spoils the context, so this comes last."""
    print("Without its fence.proxy.async, a kernel must be reported:", flush=True)
    try:
        multiplies_in_clusters(driver, re.sub(r"fence\.proxy\.async\S*;", "", ptx), 2, 1)
    except DriverError as error:
        return "LAUNCH_FAILED" not in str(error)
    return True


def main() -> None:
    driver = Driver(sys.argv[1])
    if not (CUTLASS / "cute").is_dir():
        print("skipped: CUTLASS comes from conda-forge; put micromamba or conda on the PATH")
        sys.exit(77)
    nvcc = find_nvcc(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        tables, ptx = Path(folder, "tables"), Path(folder, "kernels.ptx")
        clusters = Path(folder, "clusters.ptx")
        compilers = [
            compile_with(nvcc, "cute_tables.cu", tables, "-x", "c++", "-c"),
            compile_with(nvcc, "cute_kernels.cu", ptx, *TO_PTX, "-arch=compute_90a"),
            compile_with(nvcc, "cute_clusters.cu", clusters, *TO_PTX, "-arch=compute_90a"),
        ]
        if [compiler.wait() for compiler in compilers] != [0, 0, 0]:
            sys.exit("nvcc failed")
        program = tables.with_suffix(".out")
        subprocess.run(["c++", tables, "-o", program], check=True)
        faults = wrong_kernels(driver, ptx.read_text())
        faults += wrong_clusters(driver, clusters.read_text())
        if misses_the_fence(driver, clusters.read_text()):
            faults.append("the missing fence.proxy.async was not reported")
        if subprocess.run([program], check=False).returncode:
            faults.append("the fragment layouts differ from CuTe's tables")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
