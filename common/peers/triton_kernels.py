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


@triton.jit
def tensor_matmul(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    rows: tl.constexpr,
    columns: tl.constexpr,
    depth: tl.constexpr,
    a_transposed: tl.constexpr,
    b_transposed: tl.constexpr,
    doubled: tl.constexpr,
) -> None:
    """With `doubled`, A passes through registers on its way to the product."""
    row = (tl.program_id(0) * rows + tl.arange(0, rows))[:, None]
    column = (tl.program_id(1) * columns + tl.arange(0, columns))[None, :]
    total = tl.zeros((rows, columns), tl.float32)
    for start in range(0, k, depth):
        inner = start + tl.arange(0, depth)
        across, down = inner[None, :], inner[:, None]
        in_a = across * m + row if a_transposed else row * k + across
        in_b = column * k + down if b_transposed else down * n + column
        left = tl.load(a + in_a, mask=(row < m) & (across < k), other=0.0)
        right = tl.load(b + in_b, mask=(down < k) & (column < n), other=0.0)
        total = tl.dot(left + left if doubled else left, right, total, input_precision="tf32")
    tl.store(c + row * n + column, total, mask=(row < m) & (column < n))


@triton.jit
def tma_matmul(
    a: tl.tensor_descriptor,
    b: tl.tensor_descriptor,
    c: tl.tensor_descriptor,
    k: tl.tensor,
    rows: tl.constexpr,
    columns: tl.constexpr,
    depth: tl.constexpr,
    b_transposed: tl.constexpr,
) -> None:
    row, column = tl.program_id(0) * rows, tl.program_id(1) * columns
    total = tl.zeros((rows, columns), tl.float32)
    for start in range(0, k, depth):
        right = b.load([column, start]).T if b_transposed else b.load([start, column])
        total = tl.dot(a.load([row, start]), right, total, input_precision="tf32")
    c.store([row, column], total)
