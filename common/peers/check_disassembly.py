"""Assembles chapter 07's kernels, and looks for the tensor cores' instructions in the machine code.

Usage: check_disassembly.py BUILD_FOLDER. No GPU is needed.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path


def run(*command: str | Path) -> str:
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return done.stdout + done.stderr


def faults_in(ptx: Path, ptxas: str, cubin: Path) -> list[str]:
    target = re.findall(r"^\.target (\w+)", ptx.read_text(), re.MULTILINE)[0]
    wanted = "HGMMA" if target == "sm_90a" else "HMMA"
    report = run(ptxas, "-v", f"-arch={target}", ptx, "-o", cubin)
    # ptxas says so when it has had to make each wgmma wait for the one before.
    faults = [line for line in report.splitlines() if "Performance Loss" in line]
    listing = run(next(Path(sys.prefix).rglob("nvdisasm")), "--print-code", cubin)
    parts = re.split(r"^\.text\.(\w+):$", listing, flags=re.MULTILINE)
    for kernel, code in zip(parts[1::2], parts[2::2], strict=True):
        found = re.findall(rf"\b{wanted}\.[\w.]+", code)
        print(f"{kernel} for {target}: {len(found)} of {', '.join(sorted(set(found))) or wanted}")
        if not found or not all(".F32" in name for name in found):
            faults.append(f"{kernel} for {target} has no {wanted} that sums in f32")
    return faults if parts[1:] else [f"{ptx.name} has no kernel"]


def main() -> None:
    build = Path(sys.argv[1])
    folders = (build / "ptx", build / "07-tensor-cores" / "ptx")
    files = sorted(path for folder in folders for path in folder.glob("kernels_mma_*.ptx"))
    rungs = [path for path in files if not re.search("pack|add_splits", path.name)]
    if not rungs:
        print("skipped: this build has no CUDA kernels of chapter 07")
        sys.exit(77)
    cache = (build / "CMakeCache.txt").read_text()
    ptxas = re.findall(r"^GRADUS_PTXAS:\w+=(.*)$", cache, re.MULTILINE)[0]
    with tempfile.TemporaryDirectory() as folder:
        faults = [fault for ptx in rungs for fault in faults_in(ptx, ptxas, Path(folder, "cubin"))]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
