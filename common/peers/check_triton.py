"""Runs kernels that Triton compiled on gpusim, with all its checks on, and compares with NumPy.

Usage: check_triton.py BUILD_FOLDER. No GPU is needed: Triton compiles ahead of time.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import triton
from triton.backends.compiler import GPUTarget

import triton_kernels
from cuda_driver import Argument, Array, Driver

Verdicts = Iterator[tuple[str, bool]]

ARCHITECTURES = (75, 80, 90)
# Triton turns sizes that it knows to be multiples of 16 into vector loads, so both kinds are tried.
ROWS = ((1, 1), (5, 37), (3, 781), (4, 1024), (2, 2000))
PRODUCTS = ((1, 1, 1), (33, 17, 5), (37, 65, 51), (64, 48, 80))

random = np.random.default_rng(5)


def type_name(argument: Argument) -> str:
    if isinstance(argument, np.ndarray):
        return "*" + argument.dtype.name.replace("float", "fp")
    return "i32" if isinstance(argument, int) else "fp32"


@dataclass
class Target:
    driver: Driver
    architecture: int

    def run(
        self,
        kernel: triton.JITFunction,
        grid: tuple[int, int],
        arguments: list[Argument],
        **constants: int,
    ) -> None:
        """Compiles the kernel with the knowledge of alignment that a launch would give it."""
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
            options={"num_stages": 1},  # more would bring asynchronous copies
        )
        facts = compiled.metadata
        function = self.driver.load(compiled.asm["ptx"], facts.name)
        # Triton appends two pointers to scratch memory, which these kernels do not use.
        self.driver.run(
            function, grid, 32 * facts.num_warps, facts.shared, [*arguments, None, None]
        )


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


def main() -> None:
    for name in [name for name in os.environ if name.startswith("GPUSIM_")]:
        del os.environ[name]  # so that no check is off
    os.environ["GPUSIM_ARCH"] = str(max(ARCHITECTURES))
    driver = Driver(sys.argv[1])
    faults = []
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        for architecture in ARCHITECTURES:
            for check in (softmax, layer_norm, matmul):
                title = f"{check.__name__} for sm_{architecture}"
                verdicts = list(check(Target(driver, architecture)))
                wrong = [f"{title}: {what} differs" for what, equal in verdicts if not equal]
                print(f"{title}: {len(verdicts) - len(wrong)} of {len(verdicts)} agree")
                faults += wrong
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
