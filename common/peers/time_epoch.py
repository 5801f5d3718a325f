#!/usr/bin/env python3
"""Time a Fashion-MNIST epoch in Gradus and in each mode of PyTorch, and print the ratios.

Both train 784-256-10 with ReLU, batch 128 and AdamW at 1e-3, in f32, on shuffled data that is
already in memory. They take turns, each run in a new process, so that a drift in the machine's
speed hits both and neither has idle threads spinning beside the other.
"""

import argparse
import gzip
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from pytorch_modes import MODES, require_good_compiler, run_contender, training_step

BATCH = 128


class Run(NamedTuple):
    seconds: float  # of the fastest epoch
    accuracy: float


def read_idx(folder: Path, name: str) -> bytearray:
    """The bytes after the header of an IDX file, plain or gzipped."""
    plain = folder / name
    data = (
        plain.read_bytes()
        if plain.exists()
        else gzip.decompress((folder / f"{name}.gz").read_bytes())
    )
    return bytearray(data[4 + 4 * data[3] :])


def train_pytorch(folder: Path, epochs: int, mode: str, results: Path) -> None:
    """Train in this process, and write what gradus-compare would."""
    import torch  # here, so that the process that waits for the contenders holds no threads

    def load(part: str) -> tuple[torch.Tensor, torch.Tensor]:
        pixels = torch.frombuffer(read_idx(folder, f"{part}-images-idx3-ubyte"), dtype=torch.uint8)
        labels = torch.frombuffer(read_idx(folder, f"{part}-labels-idx1-ubyte"), dtype=torch.uint8)
        return pixels.reshape(len(labels), -1) / 255, labels.long()

    torch.manual_seed(0)
    inputs, labels = load("train")
    model = torch.nn.Sequential(
        torch.nn.Linear(inputs.shape[1], 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)
    )
    step = training_step(model, mode)
    seconds = []
    for _ in range(epochs):
        start = time.perf_counter()
        # Indexing directly is several times as fast as a DataLoader.
        for rows in torch.randperm(len(labels)).split(BATCH):
            step(inputs.index_select(0, rows), labels.index_select(0, rows))
        seconds.append(time.perf_counter() - start)

    inputs, labels = load("t10k")
    with torch.no_grad():
        accuracy = (model(inputs).argmax(1) == labels).float().mean().item()
    results.write_text(json.dumps({"final": {"epoch_seconds": seconds, "test_accuracy": accuracy}}))


def measure(command: list[str], threads: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        run_contender([*command, "--json", str(results)], threads)
        final = json.loads(results.read_text())["final"]
    return Run(min(final["epoch_seconds"]), final["test_accuracy"])


def report(runs: dict[str, list[Run]]) -> None:
    ours = [run.seconds for run in runs["Gradus"]]
    print("The best epoch, Gradus's speed-up over it, and the median of the rounds' speed-ups")
    print(f"{'':<32}{'seconds':>8}{'ratio':>7}{'median':>8}{'accuracy':>10}")
    for name, theirs in runs.items():
        best = min(run.seconds for run in theirs)
        median = statistics.median(run.seconds / x for run, x in zip(theirs, ours, strict=True))
        accuracy = theirs[-1].accuracy
        print(f"{name:<32}{best:>8.3f}{best / min(ours):>7.2f}{median:>8.2f}{accuracy:>10.1%}")


def main() -> None:
    built = Path(__file__).resolve().parents[2] / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=built, help="the build folder")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--epochs", type=int, default=3, help="in each run")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=2)
    # With these two the script is PyTorch's contender.
    parser.add_argument("--pytorch", choices=MODES, help=argparse.SUPPRESS)
    parser.add_argument("--json", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if min(options.epochs, options.rounds, options.threads) < 1:
        parser.error("--epochs, --rounds and --threads must be at least 1")
    if options.pytorch:
        train_pytorch(options.data, options.epochs, options.pytorch, options.json)
        return

    compare = options.build.resolve() / "bin/gradus-compare"
    if not compare.is_file():
        sys.exit(f"time_epoch: {compare} is missing: build Gradus, or name its build folder")
    if not options.data.is_dir():
        sys.exit(f"time_epoch: there is no folder {options.data} (Debian: dataset-fashion-mnist)")
    require_good_compiler()
    contenders = {"Gradus": [str(compare)]}
    for mode, text in MODES.items():
        contenders[f"PyTorch {text}"] = [sys.executable, __file__, "--pytorch", mode]
    shared = ["--data", str(options.data), "--epochs", str(options.epochs)]
    runs: dict[str, list[Run]] = {name: [] for name in contenders}
    for number in range(1, options.rounds + 1):
        print(f"round {number} of {options.rounds}, {options.threads} threads", file=sys.stderr)
        for name, command in contenders.items():
            runs[name].append(measure(command + shared, options.threads))
    report(runs)


if __name__ == "__main__":
    main()
