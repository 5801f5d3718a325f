#!/usr/bin/env python3
"""Write what PyTorch's attention gives, for 03-tensors/tests/gpt/check_attention.c.

It runs in f64, on inputs that every real type holds exactly. The results are rounded to f32 once.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention.bias import causal_lower_right

from make_fixtures import ROOT, Arrays, Input, draw
from make_gpt_fixture import line_of

PATH = "03-tensors/tests/fixtures/pytorch_attention.txt"


class Case(NamedTuple):
    sizes: tuple[int, int, int, int, int, int]  # batch, heads, key heads, queries, keys, head size
    causal: str = ""  # or "upper left", or "lower right"
    mask: str = ""  # or "boolean", "additive", or "learned", which has a gradient
    lengths: tuple[int, ...] = ()
    scale: float | None = None


CASES = {
    "plain": Case((2, 2, 2, 3, 5, 8), scale=0.25),
    "causal": Case((1, 1, 1, 67, 67, 3), causal="upper left"),
    "upper_left": Case((1, 2, 2, 3, 7, 8), causal="upper left"),
    "lower_right": Case((1, 2, 2, 3, 7, 8), causal="lower right"),
    "grouped": Case((1, 6, 2, 5, 5, 8), causal="upper left"),
    "boolean": Case((2, 2, 1, 5, 9, 8), mask="boolean"),
    "additive": Case((2, 2, 2, 5, 7, 8), mask="additive"),
    "learned": Case((2, 2, 1, 3, 5, 4), mask="learned"),
    "lengths": Case((3, 2, 1, 2, 9, 8), lengths=(4, 0, 9)),
    "long": Case((1, 2, 1, 1, 131, 1), lengths=(129,)),
}


def mask_of(name: str, case: Case) -> Tensor:
    """It is shared by the heads, and hides every key from each sample's second query."""
    batch, _, _, queries, keys, _ = case.sizes
    terms = draw(f"{name}.mask", Input((batch, 1, queries, keys), kind="constant"), torch.float64)
    hidden = terms < -1
    hidden[:, :, 1] = True
    if case.mask == "boolean":
        return ~hidden
    return terms.masked_fill(hidden, -math.inf).requires_grad_(case.mask == "learned")


def arrays(name: str, case: Case) -> Arrays:
    batch, heads, key_heads, queries, keys, size = case.sizes
    asking, offering = Input((batch, heads, queries, size)), Input((batch, key_heads, keys, size))
    parts = {"query": asking, "key": offering, "value": offering, "out_grad": asking}
    given = {part: draw(f"{name}.{part}", wanted, torch.float64) for part, wanted in parts.items()}

    mask: Tensor | None = None
    if case.mask:
        mask = given["mask"] = mask_of(name, case)
    elif case.lengths:
        given["lengths"] = torch.tensor(case.lengths)
        mask = torch.arange(keys) < given["lengths"].reshape(batch, 1, 1, 1)
    elif case.causal == "lower right":
        mask = causal_lower_right(queries, keys)
    out = functional.scaled_dot_product_attention(
        given["query"],
        given["key"],
        given["value"],
        mask,
        is_causal=case.causal == "upper left",
        scale=case.scale,
        enable_gqa=heads != key_heads,
    )
    torch.autograd.backward(out, given["out_grad"])

    yield f"{name}.out", out
    for part, tensor in given.items():
        yield f"{name}.{part}", tensor
        if tensor.grad is not None:
            yield f"{name}.{part}_grad", tensor.grad


def lines() -> Iterator[str]:
    for name, case in CASES.items():
        yield from (line_of(*each) for each in arrays(name, case))


def main() -> None:
    header = f"# Made by common/peers/make_attention_fixture.py with PyTorch {torch.__version__}."
    (ROOT / PATH).write_text("\n".join([header, *lines(), ""]))
    print(f"wrote {PATH}")


if __name__ == "__main__":
    main()
