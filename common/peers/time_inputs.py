#!/usr/bin/env python3
"""Time each reader at a usual size and at ten times that, and each refusal past a limit.

Every figure is of one whole process: the least time of some rounds, and its peak memory.
"""

import argparse
import gzip
import json
import random
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

Writer = Callable[[Path, int], object]
LOAD_PTX = """import ctypes, sys
cuda, handle = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuCtxCreate_v2(ctypes.byref(handle), 0, 0)
sys.exit(cuda.cuModuleLoad(ctypes.byref(handle), sys.argv[2].encode()))"""


def write_table(path: Path, rows: int, columns: int) -> None:
    header = ",".join(f"column {i}" for i in range(columns + 1))
    lines = (f"\n{f'{row % 7}.25,' * columns}{row % 2}" for row in range(rows))
    path.write_text(header + "".join(lines))


def write_idx(folder: Path, count: int) -> None:
    folder.mkdir()
    for part, samples in ("train", count), ("test", 10):
        images = struct.pack(">4I", 0x803, samples, 28, 28) + bytes(784 * samples)
        labels = struct.pack(">2I", 0x801, samples) + b"\0\1" * (samples // 2)
        (folder / f"{part}-images.gz").write_bytes(gzip.compress(images, 1))
        (folder / f"{part}-labels").write_bytes(labels)


def write_safetensors(path: Path, count: int) -> None:
    entries = {
        f"layer.{i}": {"dtype": "U8", "shape": [1, 1], "data_offsets": [i, i + 1]}
        for i in range(count)
    }
    header = json.dumps(entries).encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header + bytes(count))


def gguf_strings(count: int, keys: int = 1) -> bytes:
    """The start of a file whose first key has that many strings."""
    return b"GGUF" + struct.pack("<IQQQcIIQ", 3, 0, keys, 1, b"a", 9, 8, count)


def write_ptx(path: Path, count: int) -> None:
    head = f".version 8.0\n.target sm_75\n.address_size 64\n.entry k() {{\n.reg .b32 %r<{count}>;\n"
    lines = (f"add.u32 %r{i}, %r{i // 2}, {i};\nL{i}: bra L{i + 1};\n" for i in range(count))
    path.write_text(head + "".join(lines) + f"L{count}: ret;\n}}")


def write_word(path: Path, size: int) -> None:
    path.write_text("".join(random.Random(1).choices("etaoinshr", k=size)))


def write_sparse(path: Path, size: int, head: bytes) -> None:
    with path.open("wb") as file:
        file.write(head)
        file.truncate(size)


def measure(command: list[str], write: Writer, size: int, rounds: int, status: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "input"), size)
        times = []
        for _ in range(rounds):
            start = time.perf_counter()
            ended = subprocess.run(
                ["/usr/bin/time", "--format", "%M", *command],
                cwd=folder,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                check=False,
            )
            times.append(time.perf_counter() - start)
            if ended.returncode != status or (status != 0) != ("limit" in ended.stderr):
                sys.exit(f"time_inputs: {command} gave {ended.returncode}: {ended.stderr}")
    return f"{min(times):6.2f} s {int(ended.stderr.split()[-1]) / 1024:6.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("model", type=Path, help="a GPT-2 folder, for its tokenizer")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    gradus = str(options.build.resolve() / "bin/gradus")
    no_steps = ["--steps", "0", "--device", "cpu", "--no-fuse"]
    train = [gradus, "train", "--data", "input", "--hidden", "1", *no_steps]
    tune = [gradus, "finetune", "--model", str(options.model.resolve()), "--text", "input"]
    tune += no_steps
    inspect = [gradus, "inspect", "input"]
    ptx = [
        sys.executable,
        "-c",
        LOAD_PTX,
        str(options.build.resolve() / "lib/libgpusim.so"),
        "input",
    ]

    token = struct.pack("<Q", 6) + b"tokens"
    sizes: list[tuple[str, list[str], Writer, int]] = [
        ("CSV, rows of 20 numbers", train, lambda p, n: write_table(p, n, 20), 100_000),
        ("CSV, named columns", train, lambda p, n: write_table(p, 10, n), 20_000),
        ("gzipped IDX, images", train, write_idx, 60_000),
        ("safetensors, tensors", inspect, write_safetensors, 10_000),
        (
            "GGUF, strings",
            inspect,
            lambda p, n: p.write_bytes(gguf_strings(n) + token * n),
            500_000,
        ),
        ("PTX, pairs of lines", ptx, write_ptx, 20_000),
        ("text, short (the model's load)", tune, lambda p, n: p.write_text("sea " * n), 1_000),
        ("text, bytes of words", tune, lambda p, n: p.write_text("the seas, " * (n // 10)), 10**6),
        ("text, bytes with no space", tune, write_word, 10**6),
        ("text, bytes of spaces", tune, lambda p, n: p.write_text(" " * n + "x"), 10**6),
    ]
    for name, command, write, usual in sizes:
        figures = (measure(command, write, n, options.rounds, 0) for n in (usual, 10 * usual))
        print(f"{name:32} {usual:9}", *figures, sep="  ", flush=True)

    values = struct.pack("<Q", 10**8 - 8) + b'{"a":[' + b"{}," * 1_100_000
    refusals = [
        ("text: size", train, b"", 2**33),
        ("text: line", train, b"", 2**30),
        ("safetensors: header", inspect, struct.pack("<Q", 2**30) + b"{", 2**33),
        ("safetensors: values", inspect, values, 2**33),
        ("GGUF: header", inspect, gguf_strings(12_400_000, 250_000), 2**33),
    ]
    for name, command, head, size in refusals:
        figure = measure(command, partial(write_sparse, head=head), size, options.rounds, 1)
        print(f"refused, {name:33}  {figure}", flush=True)


if __name__ == "__main__":
    main()
