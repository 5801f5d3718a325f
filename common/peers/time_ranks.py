#!/usr/bin/env python3
"""Time data-parallel training on two cores against one, and print the speed-ups.

Each contender trains the same model on the same batches with `gradus train`, and they take turns.
The first epoch compiles the kernels and is not counted. This needs no PyTorch.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
from pathlib import Path

from pytorch_modes import run_contender

LOOPBACK = ["--mca", "oob_tcp_if_include", "lo", "--mca", "pml", "ob1"]
SHARED_MEMORY = ["--mca", "btl", "self,vader"]
TCP = ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]


def main() -> None:
    built = Path(__file__).resolve().parents[2] / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=built, help="the build folder")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--hidden", default="1024,1024")
    parser.add_argument("--batch", default="2000")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    gradus = options.build.resolve() / "bin/gradus"
    if not gradus.is_file() or not shutil.which("mpirun") or options.rounds < 1:
        sys.exit(f"time_ranks: it needs {gradus}, Open MPI's mpirun and at least one round")

    train = [str(gradus), "train", "--data", str(options.data), "--hidden", options.hidden]
    train += ["--batch", options.batch, "--epochs", "2", "--json", "--device"]
    mpirun = ["mpirun", "-n", "2", *LOOPBACK] + ["--allow-run-as-root"] * (os.geteuid() == 0)
    contenders = {
        "one rank": ([*train, "cpu"], 1),
        "two ranks, shared memory": ([*mpirun, *SHARED_MEMORY, *train, "cpu"], 1),
        "two ranks, TCP": ([*mpirun, *TCP, *train, "cpu"], 1),
        "two replicas, the ring": ([*train, "cpu,cpu"], 2),
        "one replica, two threads": ([*train, "cpu"], 2),
    }
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    expected: list[float] = []
    for number in range(1, options.rounds + 1):
        print(f"round {number} of {options.rounds}", file=sys.stderr)
        for name, (command, threads) in contenders.items():
            result = json.loads(run_contender(command, threads))
            losses = result["losses"][:5]
            expected = expected or losses
            if not all(abs(a - b) < 1e-4 for a, b in zip(losses, expected, strict=True)):
                sys.exit(f"time_ranks: {name} gave the losses {losses}, not {expected}")
            seconds[name].append(result["epoch_seconds"][-1] / (len(result["losses"]) / 2))

    alone = seconds["one rank"]
    print("A step in the best epoch, its speed-up, and the median of the rounds' speed-ups")
    print(f"{'':<28}{'ms':>8}{'ratio':>7}{'median':>8}")
    for name, times in seconds.items():
        median = statistics.median(a / b for a, b in zip(alone, times, strict=True))
        print(f"{name:<28}{1000 * min(times):>8.1f}{min(alone) / min(times):>7.2f}{median:>8.2f}")


if __name__ == "__main__":
    main()
