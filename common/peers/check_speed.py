"""Holds what gpu-check times to its twin in PyTorch, on the CPU and at a small size.

Usage: check_speed.py BUILD_FOLDER
"""

import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> None:
    program, twin = Path(sys.argv[1], "bin", "08-speed"), Path(__file__).with_name("time_gpu.py")
    if not program.exists():
        print(f"skipped: {program} is missing")
        sys.exit(77)
    with tempfile.NamedTemporaryFile() as results:
        subprocess.run(
            [program, "--device", "cpu", "--small", "--json"], stdout=results, check=True
        )
        sys.exit(subprocess.call([sys.executable, "-B", twin, results.name, "--modes", "eager"]))


if __name__ == "__main__":
    main()
