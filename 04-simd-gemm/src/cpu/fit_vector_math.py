"""Fits the polynomials of vector_math.h by Remez's exchange, and prints their coefficients."""

import math
import struct
from collections.abc import Callable
from fractions import Fraction

Function = Callable[[float], float]
GRID = 4000


def solve(equations: list[list[float]]) -> list[float]:
    """Solves a linear system exactly. Each row ends in its right-hand side."""
    rows = [[Fraction(value) for value in row] for row in equations]
    for i in range(len(rows)):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [float(row[-1]) for row in rows]


def peaks(errors: list[float]) -> list[int]:
    """Where the error is largest in each stretch of one sign."""
    found = [0]
    for i, error in enumerate(errors):
        if (error > 0) != (errors[found[-1]] > 0):
            found.append(i)
        elif abs(error) > abs(errors[found[-1]]):
            found[-1] = i
    return found


def fit(target: Function, weight: Function, low: float, high: float, terms: int) -> list[float]:
    """The polynomial p, lowest power first, with the smallest worst weight * |p - target|."""
    grid = [low + (high - low) * (i + 0.5) / GRID for i in range(GRID)]
    angles = [math.pi * (i + 0.5) / (terms + 1) for i in range(terms + 1)]
    nodes = [low + (high - low) * (1 - math.cos(angle)) / 2 for angle in angles]
    for _ in range(12):
        equations = [
            [x**k for k in range(terms)] + [(-1) ** i / weight(x), target(x)]
            for i, x in enumerate(nodes)
        ]
        p = solve(equations)[:terms]
        errors = [weight(x) * (sum(c * x**k for k, c in enumerate(p)) - target(x)) for x in grid]
        found = peaks(errors)
        while len(found) > terms + 1:
            found.pop(0 if abs(errors[found[0]]) < abs(errors[found[-1]]) else -1)
        nodes = [grid[i] for i in found]
    return p


def show(name: str, coefficients: list[float]) -> None:
    singles = [struct.unpack("f", struct.pack("f", c))[0] for c in reversed(coefficients)]
    print(name, *(f"{c:.9g}F" for c in singles))


def main() -> None:
    # Each weight turns the polynomial's error into the relative error of the whole function. The
    # small constant keeps it from vanishing at 0.
    def exp_rest(r: float) -> float:
        return (math.expm1(r) - r) / r**2

    def log_rest(f: float) -> float:
        return (math.log1p(f) - f) / f**2

    def tanh_rest(s: float) -> float:
        return (math.tanh(math.sqrt(s)) / math.sqrt(s) - 1) / s

    def erf_rest(s: float) -> float:
        return math.erf(math.sqrt(s)) / math.sqrt(s) - 1

    def erf_exponent(t: float) -> float:
        return math.log(math.erfc(t + 1))

    show("exp", fit(exp_rest, lambda r: r * r / math.exp(r) + 1e-3, -0.347, 0.347, 5))
    show("log", fit(log_rest, lambda f: abs(f) + 1e-2, -0.293, 0.415, 9))
    show("tanh", fit(tanh_rest, lambda s: s + 1e-3, 0, 0.75**2, 6))
    show("erf_near", fit(erf_rest, lambda s: 1 / (1 + erf_rest(s)), 0, 1, 7))
    show("erf_far", fit(erf_exponent, lambda t: math.erfc(t + 1), 0, 3, 7))


if __name__ == "__main__":
    main()
