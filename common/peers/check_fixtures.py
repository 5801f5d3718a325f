#!/usr/bin/env python3
"""Hold the committed fixtures to a fresh run of PyTorch.

They are equal only within rounding, since PyTorch's kernels differ from processor to processor.
"""

import sys
from collections.abc import Iterable, Iterator

import torch

from make_fixtures import FIXTURES, ROOT

ROUNDING_STEPS = 32


def parse(lines: Iterable[str]) -> dict[str, list[float]]:
    """The values of each array, under its name and shape."""
    halves = (line.split(" : ") for line in lines if not line.startswith("#"))
    return {head: [float(value) for value in values.split()] for head, values in halves}


def differences(committed: Iterable[str], fresh: Iterable[str], tolerance: float) -> Iterator[str]:
    ours, theirs = parse(committed), parse(fresh)
    for head in sorted(ours.keys() | theirs.keys()):
        if head not in ours or head not in theirs or len(ours[head]) != len(theirs[head]):
            yield f"'{head}' is missing, or is not whole, on one side"
            continue
        for index, (got, wanted) in enumerate(zip(ours[head], theirs[head], strict=True)):
            if got != wanted and not abs(got - wanted) <= tolerance * max(1, abs(wanted)):
                yield f"'{head}' has {got} at {index}, where PyTorch gives {wanted}"


def main() -> None:
    faults = []
    for fixture in FIXTURES:
        committed = (ROOT / fixture.path).read_text().splitlines()
        tolerance = ROUNDING_STEPS * torch.finfo(fixture.dtype).eps
        found = differences(committed, fixture.lines(), tolerance)
        faults += [f"{fixture.path}: {fault}" for fault in found]
    if faults:
        sys.exit("\n".join([*faults, "If a case was changed, run common/peers/make_fixtures.py."]))
    print(f"{len(FIXTURES)} fixture files agree with PyTorch {torch.__version__}")


if __name__ == "__main__":
    main()
