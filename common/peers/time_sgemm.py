#!/usr/bin/env python3
"""Time gr_sgemm beside the cblas_sgemm of OpenBLAS, BLIS and MKL, and print the ratios.

Each library runs in a process of its own, which is stopped while another is timed, since idle
BLAS threads spin. They take turns shape by shape, so a drift in the machine's speed hits all.
A result is checked before it is timed. Needs only Python's standard library.
"""

import argparse
import ctypes
import ctypes.util
import math
import mmap
import multiprocessing
import os
import random
import re
import signal
import statistics
import sys
import time
from array import array
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

ROW_MAJOR, NO_TRANSPOSE, TRANSPOSE = 101, 111, 112
SHAPES = (
    "64 128 256 512 1023 1024 2048 128x256x784 256x2304x768 256x768x3072 1x3072x768 "
    "100x75x51 128x256x784:NT 256x784x128:TN 128x10x256:NT 16x3072x768:NT 1x3072x768:NT "
    "2x3072x768:NT 3x3072x768:NT 4x3072x768:NT 8x3072x768:NT 2x256x784:NT 6x768x3072:NT"
)


class Shape(NamedTuple):
    m: int
    n: int
    k: int
    transposes: str

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}:{self.transposes}"


def parse_shape(text: str) -> Shape:
    match = re.fullmatch(r"([1-9]\d*)(?:x([1-9]\d*)x([1-9]\d*))?(?::([NT]{2}))?", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape like 512 or 128x256x784:NT")
    m, n, k, transposes = match.groups()
    return Shape(int(m), int(n or m), int(k or m), transposes or "NN")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def matrix(count: int, seed: int) -> "ctypes.Array[ctypes.c_float]":
    """Page-aligned values in [-1, 1), which repeat with a prime period to be quick to make."""
    stream = random.Random(seed)
    period = array("f", (stream.uniform(-1, 1) for _ in range(min(count, 10007))))
    memory = mmap.mmap(-1, 4 * count, flags=mmap.MAP_PRIVATE)
    memory.write((period * (count // len(period) + 1))[:count].tobytes())
    return (ctypes.c_float * count).from_buffer(memory)


def checked_call(sgemm: Callable[..., object], shape: Shape) -> Callable[[], object]:
    """Return a call of `sgemm` on this shape, once its corners and 60 more elements are right."""
    m, n, k, transposes = shape
    flip_a, flip_b = (letter == "T" for letter in transposes)
    a, b, c = matrix(m * k, 1), matrix(k * n, 2), matrix(m * n, 3)
    flags = [TRANSPOSE if flip else NO_TRANSPOSE for flip in (flip_a, flip_b)]
    one, zero = ctypes.c_float(1), ctypes.c_float(0)
    lda, ldb = m if flip_a else k, k if flip_b else n
    arguments = (ROW_MAJOR, *flags, m, n, k, one, a, lda, b, ldb, zero, c, n)
    sgemm(*arguments)

    stream = random.Random(4)
    corners = [(i, j) for i in (0, m - 1) for j in (0, n - 1)]
    for i, j in corners + [(stream.randrange(m), stream.randrange(n)) for _ in range(60)]:
        row = a[i::m] if flip_a else a[i * k : (i + 1) * k]
        column = b[j * k : (j + 1) * k] if flip_b else b[j::n]
        terms = [x * y for x, y in zip(row, column, strict=True)]
        exact, got = math.fsum(terms), c[i * n + j]
        if not abs(got - exact) <= 2**-22 * math.sqrt(k) * sum(map(abs, terms)):
            raise ArithmeticError(f"{shape}: C[{i}, {j}] is {got}, not {exact}")
    return lambda: sgemm(*arguments)


def best_seconds(call: Callable[[], object], budget: float) -> float:
    """The least time per call, over batches of a millisecond or more."""
    best, calls, end = math.inf, 1, time.perf_counter() + budget
    while (start := time.perf_counter()) < end:
        for _ in range(calls):
            call()
        elapsed = time.perf_counter() - start
        best = min(best, elapsed / calls)
        if elapsed < 1e-3:
            calls *= 2
    return best


def serve(pipe: Connection, path: str, symbol: str, threads: int) -> None:
    """A contender's process: answer each shape with its time, or with what went wrong."""
    for library in ("OMP", "OPENBLAS", "BLIS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
    calls: dict[Shape, Callable[[], object]] = {}
    while True:
        shape = pipe.recv()
        try:
            if shape not in calls:
                calls = {shape: checked_call(ctypes.CDLL(path)[symbol], shape)}
            pipe.send(best_seconds(calls[shape], 0.04))
        except (OSError, AttributeError, ArithmeticError) as error:
            pipe.send(f"{symbol}: {error}")


class Contender:
    def __init__(self, path: str, symbol: str, threads: int) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("spawn").Process(
            target=serve, args=(theirs, path, symbol, threads)
        )
        self.process.start()
        theirs.close()

    def send_signal(self, number: signal.Signals) -> None:
        if self.process.pid is not None:
            os.kill(self.process.pid, number)

    def gflops(self, shape: Shape) -> float:
        self.send_signal(signal.SIGCONT)
        self.pipe.send(shape)
        try:
            answer = self.pipe.recv()
        except EOFError:
            answer = f"a library crashed on {shape}"
        if isinstance(answer, str):
            sys.exit(f"time_sgemm: {answer}")
        self.send_signal(signal.SIGSTOP)
        return 2e-9 * shape.m * shape.n * shape.k / float(answer)


def compare(libraries: dict[str, str], threads: int, shapes: list[Shape], rounds: int) -> None:
    contenders = [
        Contender(path, "gr_sgemm" if name == "Gradus" else "cblas_sgemm", threads)
        for name, path in libraries.items()
    ]
    ratios = []
    try:
        for shape in shapes:
            speeds = [[each.gflops(shape) for each in contenders] for _ in range(rounds)]
            best = [max(column) for column in zip(*speeds, strict=True)]
            rival = best.index(max(best[1:]), 1)
            ratios.append(best[0] / best[rival])
            median = statistics.median(row[0] / row[rival] for row in speeds)
            figures = "".join(f"{speed:>10.1f}" for speed in best)
            print(f"{shape!s:<20}{threads:>8}{figures}{ratios[-1]:>7.2f}{median:>8.2f}", flush=True)
    finally:
        for contender in contenders:
            contender.process.kill()
            contender.process.join()
    mean = statistics.geometric_mean(ratios)
    print(f"on {threads}: geometric mean {mean:.2f}, least {min(ratios):.2f}", flush=True)


def describe_openblas(path: str) -> str:
    """Its version and the kernel it chose, which is a slow one on a processor it does not know."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # so that this process starts no threads
    config = ctypes.CDLL(path).openblas_get_config
    config.restype = ctypes.c_char_p
    return str(config().decode())


def find_mkl() -> str | None:
    """The one that came with PyTorch into this environment."""
    return next((str(path) for path in Path(sys.prefix, "lib").glob("libmkl_rt.so*")), None)


def main() -> None:
    built = Path(__file__).resolve().parents[2] / "build/lib/libgradus.so"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", type=parse_shape, help="512, or MxNxK[:NT]")
    parser.add_argument("--library", type=Path, default=built, help="libgradus.so")
    parser.add_argument("--openblas", default=ctypes.util.find_library("openblas"))
    parser.add_argument("--blis", default=ctypes.util.find_library("blis"))
    parser.add_argument("--mkl", default=find_mkl())
    parser.add_argument("--threads", type=positive, action="append", help="default: 1, then 2")
    parser.add_argument("--rounds", type=positive, default=5)
    options = parser.parse_args()
    if not options.library.is_file():
        sys.exit(f"time_sgemm: {options.library} is missing: build Gradus, or pass --library")
    libraries = {"Gradus": str(options.library.resolve())}
    for name, path, source in (
        ("OpenBLAS", options.openblas, "Debian: libopenblas-dev"),
        ("BLIS", options.blis, "Debian: libblis4-openmp"),
        ("MKL", options.mkl, "run this in the peers' environment"),
    ):
        if path:
            libraries[name] = path
        else:
            print(f"skipped: {name} is missing ({source})")
    if len(libraries) == 1:
        sys.exit("time_sgemm: there is no library to compare with")
    try:
        print(describe_openblas(options.openblas) if options.openblas else "")
    except (OSError, AttributeError) as error:
        sys.exit(f"time_sgemm: cannot use OpenBLAS: {error}")

    shapes = options.shapes or [parse_shape(text) for text in SHAPES.split()]
    print("GFLOPS in the best round, the ratio to the fastest other, and that of the median round")
    names = "".join(f"{name:>10}" for name in libraries)
    print(f"{'M x N x K':<20}{'threads':>8}{names}{'ratio':>7}{'median':>8}")
    for threads in options.threads or [1, 2]:
        compare(libraries, threads, shapes, options.rounds)


if __name__ == "__main__":
    main()
