"""Holds gpusim's tensor cores to CuTe, NVIDIA's own description of their layouts.

Usage: check_cute.py BUILD_FOLDER. No GPU is needed.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from cuda_driver import Driver, stored_as

HERE = Path(__file__).resolve().parent
CUTLASS = Path(sys.prefix, "include")
SIDE = 64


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


def main() -> None:
    driver = Driver(sys.argv[1])
    if not (CUTLASS / "cute").is_dir():
        print("skipped: CUTLASS comes from conda-forge; put micromamba or conda on the PATH")
        sys.exit(77)
    nvcc = find_nvcc(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        tables, ptx = Path(folder, "tables"), Path(folder, "kernels.ptx")
        compilers = [
            compile_with(nvcc, "cute_tables.cu", tables, "-x", "c++", "-c"),
            compile_with(nvcc, "cute_kernels.cu", ptx, "-ptx", "-arch=compute_90a"),
        ]
        if [compiler.wait() for compiler in compilers] != [0, 0]:
            sys.exit("nvcc failed")
        program = tables.with_suffix(".out")
        subprocess.run(["c++", tables, "-o", program], check=True)
        faults = wrong_kernels(driver, ptx.read_text())
        if subprocess.run([program], check=False).returncode:
            faults.append("the fragment layouts differ from CuTe's tables")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
