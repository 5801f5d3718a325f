#!/usr/bin/env python3
"""Time chapter 08 beside each mode of PyTorch on the CPU, and print the ratios.

The chains are 4096 x 1024 in f32, forward and backward, on two threads. The tiny step is 8-16-3
with GELU, batch 32 and AdamW, on one thread, with a fresh batch and the loss read. The contenders
take turns, each run in a new process. A run's time is the best of ten means.
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pytorch_modes import MODES, require_good_compiler, run_contender, training_step

CHAINS = ("gelu", "softmax", "layer-norm")
SHAPE = (4096, 1024)


def best_mean(work: Callable[[], object], count: int) -> float:
    means = []
    for _ in range(1 + 10):
        start = time.perf_counter()
        for _ in range(count):
            work()
        means.append((time.perf_counter() - start) / count)
    return min(means[1:])


def pytorch_chain(name: str, mode: str) -> float:
    import torch
    from torch.nn import functional

    functions: dict[str, tuple[Callable[..., torch.Tensor], list[tuple[int, ...]]]] = {
        "gelu": (lambda x, a, b: functional.gelu(x * a + b), [SHAPE] * 3),
        "softmax": (lambda x: functional.softmax(x, -1), [SHAPE]),
        "layer-norm": (
            lambda x, a, b: functional.layer_norm(x, SHAPE[1:], a, b),
            [SHAPE, SHAPE[1:], SHAPE[1:]],
        ),
    }
    function, shapes = functions[name]
    function = function if mode == "eager" else torch.compile(function, dynamic=False)
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    given = torch.randn(SHAPE)
    return best_mean(lambda: torch.autograd.grad(function(*inputs), inputs, given), 10)


def pytorch_tiny(mode: str) -> float:
    import itertools

    import torch

    model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.GELU(), torch.nn.Linear(16, 3))
    step = training_step(model, mode)
    batches = itertools.cycle([(x, x[:, :3].argmax(1)) for x in torch.randn(32, 32, 8)])
    return best_mean(lambda: step(*next(batches)).item(), 200)


def time_pytorch(name: str, mode: str) -> float:
    command = [sys.executable, __file__, "--pytorch", name, mode]
    return float(run_contender(command, 1 if name == "tiny" else 2))


def time_chain(programs: Path, name: str) -> float:
    command = [str(programs / "gradus-bench"), "--device", "cpu", "--benchmark_format=json"]
    command += [f"--benchmark_filter=chain/08.*/{name}/4096x1024"]
    command += ["--benchmark_repetitions=10", "--benchmark_min_time=0.05"]
    runs = json.loads(run_contender(command, 2))["benchmarks"]
    return 1e-6 * min(float(run["real_time"]) for run in runs if run["run_type"] == "iteration")


def read_seconds(text: str, word: str) -> float:
    number, unit = re.findall(rf"{word} ([\d.]+) ([mu])s", text)[0]
    return float(number) * (1e-3 if unit == "m" else 1e-6)


def time_tiny(programs: Path, *how: str) -> float:
    return read_seconds(run_contender([str(programs / "08-steps"), "tiny", *how], 1), "step")


def compare(name: str, programs: Path, rounds: int) -> None:
    """The first contender is the one that the others are measured against."""
    contenders: dict[str, Callable[[], float]] = {}
    if name == "tiny":
        contenders["Gradus, replayed"] = partial(time_tiny, programs, "fused:cpu", "replay")
        contenders["Gradus, fused"] = partial(time_tiny, programs, "fused:cpu")
        contenders["Gradus, eager"] = partial(time_tiny, programs, "cpu")
    else:
        contenders["Gradus, fused"] = partial(time_chain, programs, name)
    for mode, text in (MODES if name == "tiny" else {m: m for m in ("eager", "compiled")}).items():
        contenders[f"PyTorch {text}"] = partial(time_pytorch, name, mode)

    times = [[measure() for measure in contenders.values()] for _ in range(rounds)]
    ours = min(row[0] for row in times)
    for column, contender in enumerate(contenders):
        best = min(row[column] for row in times)
        median = statistics.median(row[column] / row[0] for row in times)
        print(f"{name:<12}{contender:<32}{1e6 * best:>10.1f}{best / ours:>8.2f}{median:>8.2f}")


def time_starts(programs: Path, rounds: int) -> None:
    """From opening the device to the end of the third step of 784-256-10, compiled at once."""
    times: dict[str, list[float]] = {"eager": [], "cold cache": [], "warm cache": []}
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            for kind, seconds in times.items():
                device = "cpu" if kind == "eager" else "fused:cpu"
                command = [str(programs / "08-steps"), "fashion", device]
                text = run_contender(command, 2, XDG_CACHE_HOME=cache, GRADUS_FUSE="always")
                seconds.append(read_seconds(text, "start"))
    for kind, seconds in times.items():
        print(f"start, {kind}: {1e3 * min(seconds):.0f} to {1e3 * max(seconds):.0f} ms")


def main() -> None:
    built = Path(__file__).resolve().parents[2] / "build"
    workloads = [*CHAINS, "tiny", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=built, help="the build folder")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--pytorch", nargs=2, help=argparse.SUPPRESS)  # to be a contender
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.pytorch:
        name, mode = options.pytorch
        print(pytorch_tiny(mode) if name == "tiny" else pytorch_chain(name, mode))
        return

    programs = options.build.resolve() / "bin"
    if not (programs / "08-steps").is_file():
        sys.exit(f"time_fusion: {programs} lacks 08-steps: build Gradus, or name its build folder")
    require_good_compiler()
    print("The best time, its ratio to the first row's, and the median of the rounds' ratios")
    print(f"{'':<44}{'us':>10}{'ratio':>8}{'median':>8}")
    for name in options.only:
        if name == "start":
            time_starts(programs, options.rounds)
        else:
            compare(name, programs, options.rounds)


if __name__ == "__main__":
    main()
