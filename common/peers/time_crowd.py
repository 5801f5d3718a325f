#!/usr/bin/env python3
"""Time trainings that share the machine, with Gradus's default threads and with one thread each.

Threads that wait badly make the first far slower than the second. Each training is a whole
`gradus train`, and the two ways take turns. This needs no PyTorch.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path


def time_together(command: list[str], copies: int, threads: str | None) -> tuple[float, set[str]]:
    """Return the seconds until the last copy has ended, and each different series of losses."""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    if threads:
        environment["OMP_NUM_THREADS"] = threads
    start = time.perf_counter()
    processes = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        for _ in range(copies)
    ]
    outputs = [process.communicate() for process in processes]
    seconds = time.perf_counter() - start
    for process, (_, errors) in zip(processes, outputs, strict=True):
        if process.returncode != 0:
            sys.exit(f"time_crowd: {' '.join(command)} failed:\n{errors.decode()}")
    return seconds, {str(json.loads(output)["losses"]) for output, _ in outputs}


def main() -> None:
    built = Path(__file__).resolve().parents[2] / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=built, help="the build folder")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--epochs", default="5")
    parser.add_argument("--copies", type=int, action="append", help="default: 1, 2, then 3")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    gradus = options.build.resolve() / "bin/gradus"
    if not gradus.is_file() or options.rounds < 1:
        sys.exit(f"time_crowd: it needs {gradus} and at least one round")

    train = [str(gradus), "train", "--data", str(options.data), "--epochs", options.epochs]
    train += ["--device", "cpu", "--json"]
    _, expected = time_together(train, 1, "1")  # which also compiles the kernels
    print("Seconds in the median round, and the median and the largest of the rounds' ratios")
    print(f"{'trainings':>9}{'default':>10}{'one each':>10}{'ratio':>7}{'worst':>7}")
    for copies in options.copies or [1, 2, 3]:
        seconds: dict[str | None, list[float]] = {None: [], "1": []}
        for _ in range(options.rounds):
            for threads, times in seconds.items():
                elapsed, losses = time_together(train, copies, threads)
                if losses != expected:
                    sys.exit("time_crowd: the losses depend on the threads")
                times.append(elapsed)
        ratios = [a / b for a, b in zip(*seconds.values(), strict=True)]
        figures = "".join(f"{statistics.median(times):>10.2f}" for times in seconds.values())
        print(f"{copies:>9}{figures}{statistics.median(ratios):>7.2f}{max(ratios):>7.2f}")


if __name__ == "__main__":
    main()
