"""The kernels that check_triton.py compiles."""

import triton
import triton.language as tl


@triton.jit
def softmax(x: tl.tensor, y: tl.tensor, columns: tl.tensor, width: tl.constexpr) -> None:
    column = tl.arange(0, width)
    at = tl.program_id(0) * columns + column
    row = tl.load(x + at, mask=column < columns, other=float("-inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(y + at, powers / tl.sum(powers, axis=0), mask=column < columns)


@triton.jit
def layer_norm(
    x: tl.tensor,
    scale: tl.tensor,
    shift: tl.tensor,
    y: tl.tensor,
    columns: tl.tensor,
    epsilon: tl.tensor,
    width: tl.constexpr,
) -> None:
    column = tl.arange(0, width)
    inside = column < columns
    at = tl.program_id(0) * columns + column
    row = tl.load(x + at, mask=inside, other=0.0)
    centred = tl.where(inside, row - tl.sum(row, axis=0) / columns, 0.0)
    normal = centred / tl.sqrt(tl.sum(centred * centred, axis=0) / columns + epsilon)
    result = normal * tl.load(scale + column, mask=inside) + tl.load(shift + column, mask=inside)
    tl.store(y + at, result, mask=inside)


@triton.jit
def matmul(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    tile: tl.constexpr,
    depth: tl.constexpr,
) -> None:
    row = (tl.program_id(0) * tile + tl.arange(0, tile))[:, None]
    column = (tl.program_id(1) * tile + tl.arange(0, tile))[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, k, depth):
        inner = start + tl.arange(0, depth)
        across, down = inner[None, :], inner[:, None]
        left = tl.load(a + row * k + across, mask=(row < m) & (across < k), other=0.0)
        right = tl.load(b + down * n + column, mask=(down < k) & (column < n), other=0.0)
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(c + row * n + column, total, mask=(row < m) & (column < n))
