"""Runs kernels that Triton compiled on gpusim, with all its checks on, and compares with NumPy.

Usage: check_triton.py BUILD_FOLDER. No GPU is needed: Triton compiles ahead of time.
"""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from ctypes import c_uint64
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import triton
from triton.backends.compiler import GPUTarget

import triton_kernels
from cuda_driver import Argument, Array, Driver, TensorMap, stored_as

Verdicts = Iterator[tuple[str, bool]]

ARCHITECTURES = (75, 80, 90)
# Triton turns sizes that it knows to be multiples of 16 into vector loads, so both kinds are tried.
ROWS = ((1, 1), (5, 37), (3, 781), (4, 1024), (2, 2000))
PRODUCTS = ((1, 1, 1), (33, 17, 5), (37, 65, 51), (64, 48, 80))
KINDS = ("fp16", "bf16", "fp32")  # the last is multiplied as tf32
# The depth of a tile sets the swizzle. Then: A is transposed, B is, A passes through registers.
TENSOR_VARIANTS = ((32, 0, 0, 0), (64, 0, 1, 0), (16, 1, 0, 0), (32, 1, 1, 1))
TMA_VARIANTS = ((128, 64, 0), (32, 32, 0), (64, 16, 1))  # columns, depth, B is transposed

random = np.random.default_rng(5)


@dataclass
class Described:
    """A matrix that Triton reaches through a tensor descriptor."""

    array: Array
    block: tuple[int, int]


def element_name(array: Array) -> str:
    return "bf16" if array.dtype == np.uint16 else str(array.dtype.name.replace("float", "fp"))


def type_name(argument: Argument | Described) -> str:
    if isinstance(argument, Described):
        return f"tensordesc<{element_name(argument.array)}{list(argument.block)}>"
    if isinstance(argument, np.ndarray):
        return "*" + element_name(argument)
    return "i32" if isinstance(argument, int) else "fp32"


def expanded(argument: Argument | Described, maps: Iterator[dict[str, Any]]) -> list[Argument]:
    """A descriptor is a map, with the box and swizzle that Triton chose, then sizes and strides."""
    if not isinstance(argument, Described):
        return [argument]
    chosen, (rows, columns) = next(maps), argument.array.shape
    matrix = TensorMap(argument.array, tuple(chosen["block_size"]), chosen["swizzle"])
    return [matrix, rows, columns, c_uint64(columns), c_uint64(1)]


@dataclass
class Target:
    driver: Driver
    architecture: int

    def run(
        self,
        kernel: triton.JITFunction,
        grid: tuple[int, int],
        arguments: Sequence[Argument | Described],
        **constants: int,
    ) -> str:
        """Compiles with the knowledge of alignment that a launch would give. Returns the PTX."""
        aligned = {
            (index,): [["tt.divisibility", 16]]
            for index, value in enumerate(arguments)
            if isinstance(value, np.ndarray) or (isinstance(value, int) and value % 16 == 0)
        }
        types = [*map(type_name, arguments), *["constexpr"] * len(constants)]
        signature = dict(zip(kernel.arg_names, types, strict=True))
        compiled = triton.compile(
            triton.compiler.ASTSource(kernel, signature, constants, aligned),
            target=GPUTarget("cuda", self.architecture, 32),
            options={"num_stages": 3},
        )
        facts, ptx = compiled.metadata, str(compiled.asm["ptx"])
        maps = iter(facts.tensordesc_meta or [])
        values = [value for argument in arguments for value in expanded(argument, maps)]
        function = self.driver.load(ptx, facts.name)
        # Triton appends two pointers to scratch memory, which these kernels do not use.
        self.driver.run(function, grid, 32 * facts.num_warps, facts.shared, [*values, None, None])
        return ptx


def normal(*shape: int) -> Array:
    return random.standard_normal(shape, dtype=np.float32)


def unwritten(*shape: int) -> Array:
    return np.full(shape, np.nan, np.float32)


def softmax(target: Target) -> Verdicts:
    for rows, columns in ROWS:
        x, y = 3 * normal(rows, columns) + 100, unwritten(rows, columns)
        width = triton.next_power_of_2(columns)
        target.run(triton_kernels.softmax, (rows, 1), [x, y, columns], width=width)
        powers = np.exp(x.astype(np.float64))
        expected = powers / powers.sum(axis=1, keepdims=True)
        yield f"{rows}x{columns}", np.allclose(y, expected, rtol=1e-5, atol=0)


def layer_norm(target: Target) -> Verdicts:
    for rows, columns in ROWS:
        x, y = normal(rows, columns) + 2, unwritten(rows, columns)
        scale, shift, epsilon = normal(columns), normal(columns), 1e-3
        arguments: list[Argument] = [x, scale, shift, y, columns, epsilon]
        width = triton.next_power_of_2(columns)
        target.run(triton_kernels.layer_norm, (rows, 1), arguments, width=width)
        centred = x - x.mean(axis=1, keepdims=True, dtype=np.float64)
        expected = centred / np.sqrt(centred.var(axis=1, keepdims=True) + epsilon) * scale + shift
        yield f"{rows}x{columns}", np.allclose(y, expected, rtol=0, atol=1e-5)


def matmul(target: Target) -> Verdicts:
    tile = 32
    for m, n, k in PRODUCTS:
        # Every sum is an integer below 2^24, so it is exact; `a` has more bits than tf32 keeps.
        a = random.integers(-8000, 8000, (m, k)).astype(np.float32)
        b = random.integers(-20, 20, (k, n)).astype(np.float32)
        c = unwritten(m, n)
        grid = (triton.cdiv(m, tile), triton.cdiv(n, tile))
        target.run(triton_kernels.matmul, grid, [a, b, c, m, n, k], tile=tile, depth=16)
        yield f"{m}x{n}x{k}", np.array_equal(c, a.astype(np.float64) @ b)


def small_integers(m: int, n: int, k: int) -> tuple[Array, Array]:
    """A and B, which every precision holds exactly, as f32 does their product."""
    return random.integers(-100, 100, (m, k)), random.integers(-100, 100, (k, n))


def tensor_matmul(target: Target) -> Verdicts:
    instruction = "wgmma.mma_async" if target.architecture == 90 else "mma.sync"
    m, n, k = 80, 144, 208
    for kind, (depth, a_transposed, b_transposed, doubled) in product(KINDS, TENSOR_VARIANTS):
        (a, b), c = small_integers(m, n, k), unwritten(m, n)
        left, right = a.T if a_transposed else a, b.T if b_transposed else b
        ptx = target.run(
            triton_kernels.tensor_matmul,
            (2, 3),
            [stored_as(left, kind), stored_as(right, kind), c, m, n, k],
            rows=64,
            columns=64,
            depth=depth,
            a_transposed=a_transposed,
            b_transposed=b_transposed,
            doubled=doubled,
        )
        right_way = instruction in ptx and "cp.async" in ptx
        what = f"{kind}, variant {depth, a_transposed, b_transposed, doubled}"
        yield what, right_way and np.array_equal(c, (1 + doubled) * a @ b)


def tma_matmul(target: Target) -> Verdicts:
    m, n, k = 70, 136, 200
    for kind, (columns, depth, b_transposed) in product(KINDS, TMA_VARIANTS):
        (a, b), c = small_integers(m, n, k), unwritten(m, n)
        right, block = (b.T, (columns, depth)) if b_transposed else (b, (depth, columns))
        matrices = [
            Described(stored_as(a, kind), (64, depth)),
            Described(stored_as(right, kind), block),
            Described(c, (64, columns)),
        ]
        ptx = target.run(
            triton_kernels.tma_matmul,
            (2, triton.cdiv(n, columns)),
            [*matrices, k],
            rows=64,
            columns=columns,
            depth=depth,
            b_transposed=b_transposed,
        )
        right_way = "wgmma.mma_async" in ptx and "cp.async.bulk.tensor" in ptx
        what = f"{kind}, variant {columns, depth, b_transposed}"
        yield what, right_way and np.array_equal(c, a @ b)


# Each with the oldest architecture that it is for.
CHECKS = ((softmax, 75), (layer_norm, 75), (matmul, 75), (tensor_matmul, 80), (tma_matmul, 90))


def main() -> None:
    driver = Driver(sys.argv[1])
    faults = []
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        for architecture in ARCHITECTURES:
            for check in (check for check, oldest in CHECKS if architecture >= oldest):
                title = f"{check.__name__} for sm_{architecture}"
                verdicts = list(check(Target(driver, architecture)))
                wrong = [f"{title}: {what} differs" for what, equal in verdicts if not equal]
                print(f"{title}: {len(verdicts) - len(wrong)} of {len(verdicts)} agree")
                faults += wrong
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
