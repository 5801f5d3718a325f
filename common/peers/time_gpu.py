#!/usr/bin/env python3
"""Time in PyTorch what `08-speed --json` has timed, on the same device, and print the ratios.

The inputs are the same, and each result is checked against that file's samples before it is timed.
On a card, attention must take PyTorch's flash kernel. A ratio above 1 means that Gradus is faster.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SKIPPED = 77

try:
    import torch
    from torch import Tensor
    from torch.nn import functional
    from torch.nn.attention import SDPBackend, sdpa_kernel

    from twin_gpt import Cache, Gpt, Sizes, filled, scramble
except ImportError:
    print(f"skipped: {sys.executable} has no PyTorch 2.3 or later", file=sys.stderr)
    sys.exit(SKIPPED)

ROUNDS, ROUND_SECONDS = 5, 0.05
LAYERS = {"qkv": (1, 3), "projection": (1, 1), "up": (1, 4), "down": (4, 1)}  # in widths


@dataclass
class Job:
    run: Callable[[], Sequence[Tensor]]
    restart: Callable[[], object] = lambda: None
    most_runs: int = 0  # after a restart, or 0 for any number


@dataclass
class Setting:
    sizes: Sizes
    batch: int
    compiles: bool

    def compiled(self, function: Callable[..., Tensor], **options: str) -> Callable[..., Tensor]:
        return torch.compile(function, dynamic=False, **options) if self.compiles else function  # type: ignore[call-overload, unused-ignore]


def tokens(seed: int, count: int, sizes: Sizes) -> Tensor:
    return scramble(seed, count) % sizes.vocabulary


def step(setting: Setting) -> Job:
    sizes, count = setting.sizes, setting.batch * setting.sizes.context
    model = Gpt(sizes)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0, fused=True)
    inputs, targets = tokens(1, count, sizes).view(setting.batch, -1), tokens(2, count, sizes)

    def forward() -> Tensor:
        with torch.autocast(inputs.device.type, torch.bfloat16):
            return functional.cross_entropy(model.logits(model(inputs)).flatten(0, 1), targets)

    loss_of = setting.compiled(forward)

    def run() -> list[Any]:
        optimizer.zero_grad()
        loss = loss_of()
        torch.autograd.backward(loss)
        optimizer.step()
        first = model.get_submodule("blocks.0")
        return [loss, *(first.get_parameter(f"{name}.weight").grad for name in ("qkv", "up"))]

    return Job(run)


def decode(setting: Setting) -> Job:
    """Compiled, the position is a tensor, so that each token replays one CUDA graph."""
    sizes = setting.sizes
    model = Gpt(sizes).bfloat16().requires_grad_(False)
    cache, half = Cache(sizes), sizes.context // 2
    prompt, token = tokens(1, half, sizes)[None], torch.full((1, 1), 7)
    place = torch.zeros(1, dtype=torch.int64)
    for fixed in (token, place):
        torch._dynamo.mark_static_address(fixed)
    next_logits = setting.compiled(
        lambda start: model.logits(model(token, cache, start)), mode="reduce-overhead"
    )
    length = 0

    def restart() -> None:
        nonlocal length
        model(prompt, cache, 0)
        place.fill_(length := half)

    def run() -> list[Tensor]:
        nonlocal length
        if not setting.compiles:
            length += 1
            return [next_logits(length - 1)]
        torch.compiler.cudagraph_mark_step_begin()  # type: ignore[no-untyped-call, unused-ignore]
        logits = next_logits(place)
        place.add_(1)
        return [logits]

    return Job(run, restart, sizes.context // 4)


def differentiated(function: Callable[..., Tensor], values: list[Tensor]) -> Job:
    """The last of the values is the result's gradient."""
    inputs = [value.requires_grad_() for value in values[:-1]]

    def run() -> list[Tensor]:
        result = function(*inputs)
        return [result, *torch.autograd.grad(result, inputs, values[-1])]

    return Job(run)


def operands(*shapes: Sequence[int], dtype: torch.dtype) -> list[Tensor]:
    return [filled(1 + number, shape, 1).to(dtype) for number, shape in enumerate(shapes)]


def chain(setting: Setting, kind: str) -> Job:
    whole = (setting.batch * setting.sizes.context, 4 * setting.sizes.width)
    row = whole[1:]
    chains: dict[str, tuple[Callable[..., Tensor], list[tuple[int, ...]]]] = {
        "gelu": (lambda x, a, b: functional.gelu(x * a + b), [whole] * 3),
        "softmax": (lambda x: functional.softmax(x, -1), [whole]),
        "layer-norm": (lambda x, a, b: functional.layer_norm(x, row, a, b), [whole, row, row]),
    }
    function, shapes = chains[kind]
    return differentiated(setting.compiled(function), operands(*shapes, whole, dtype=torch.float32))


def attention(setting: Setting, passes: str) -> Job:
    sizes = setting.sizes
    shape = (setting.batch, sizes.heads, sizes.context, sizes.width // sizes.heads)
    values = operands(*[shape] * 4, dtype=torch.bfloat16)

    def attend(*inputs: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(
            inputs[0], inputs[1], inputs[2], is_causal=True
        )

    return differentiated(attend, values) if passes == "both" else Job(lambda: [attend(*values)])


def gemm(setting: Setting, layer: str, part: str) -> Job:
    sizes, rows = setting.sizes, setting.batch * setting.sizes.context
    narrow, wide = sizes.width, sizes.vocabulary
    if layer != "logits":
        narrow, wide = (sizes.width * factor for factor in LAYERS[layer])
    a, b = operands(
        (rows, narrow if part == "forward" else wide),
        (rows if part == "weight-gradient" else wide, narrow),
        dtype=torch.bfloat16,
    )
    a, b = a.T if part == "weight-gradient" else a, b.T if part == "forward" else b
    return Job(lambda: [a @ b])


WORKLOADS: dict[str, Callable[..., Job]] = {
    work.__name__: work for work in (step, decode, chain, attention, gemm)
}
LONE_KERNELS = ("attention", "gemm")  # for which a compiler has nothing to do


def relative_error(outputs: Sequence[Tensor], samples: list[list[float]]) -> float:
    errors = []
    for output, values in zip(outputs, samples, strict=True):
        exact = torch.tensor(values)
        got = output.detach().flatten()[scramble(0, len(values)) % output.numel()]
        errors.append((got - exact).norm() / exact.norm())
    return float(torch.stack(errors).max())


def wait() -> None:
    if torch.get_default_device().type == "cuda":
        torch.cuda.synchronize(torch.get_default_device())


def time_round(job: Job, runs: int) -> float:
    job.restart()
    wait()
    start = time.perf_counter()
    for _ in range(runs):
        job.run()
    wait()
    return (time.perf_counter() - start) / runs


def measure(theirs: dict[str, Any], setting: Setting) -> float:
    kind, *parts = theirs["name"].split("/")
    job = WORKLOADS[kind](setting, *parts)
    job.restart()
    error = relative_error(job.run(), theirs["samples"])
    # Its few samples scatter more widely than the many that the tolerance is for.
    if not error <= 2 * theirs["tolerance"]:
        raise ArithmeticError(f"it is off by {error:.2g} of Gradus's result in f32")
    runs = job.most_runs or 1
    while time_round(job, runs) * runs < ROUND_SECONDS and not job.most_runs:
        runs *= 2
    return min(time_round(job, runs) for _ in range(ROUNDS))


def compare(theirs: dict[str, Any], sizes: Sizes, mode: str) -> dict[str, Any]:
    row = {"name": theirs["name"], "mode": mode, "gradus_seconds": theirs["seconds"]}
    flash = row["name"].startswith("attention") and torch.get_default_device().type == "cuda"
    start = f"{row['name']:<32}{mode:<10}"
    try:
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION) if flash else nullcontext():
            row["seconds"] = measure(theirs, Setting(sizes, theirs["batch"], mode == "compiled"))
    except (ArithmeticError, RuntimeError) as error:
        print(f"{start}FAILED, and was given no time: {error}", flush=True)
        return row | {"failure": str(error)}
    ours, ratio = 1e3 * theirs["seconds"], row["seconds"] / theirs["seconds"]
    print(f"{start}{1e3 * row['seconds']:>11.4f}{ours:>11.4f}{ratio:>7.2f}", flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="what `08-speed --json` printed")
    parser.add_argument(
        "--modes", nargs="+", choices=("eager", "compiled"), default=["eager", "compiled"]
    )
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    options = parser.parse_args()
    try:
        results = json.loads(options.results.read_text())
        device, sizes = results["device"], Sizes(**results["model"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"time_gpu: {options.results} holds no results of 08-speed: {error}")
    if device != "cpu" and not (device.startswith("cuda") and torch.cuda.is_available()):
        print(f"skipped: PyTorch {torch.__version__} cannot use {device}", file=sys.stderr)
        sys.exit(SKIPPED)
    torch.set_default_device(device)

    output, sys.stdout = sys.stdout, sys.stderr if options.json else sys.stdout
    print(f"{f'PyTorch {torch.__version__}':<42}{'ms':>11}{'Gradus':>11}{'ratio':>7}")
    rows = [
        compare(theirs, sizes, mode)
        for mode in options.modes
        for theirs in results["workloads"]
        if mode == "eager" or not theirs["name"].startswith(LONE_KERNELS)
    ]
    if options.json:
        json.dump({"pytorch": torch.__version__, "workloads": rows}, output, indent=1)
        print(file=output)
    sys.exit(any("failure" in row for row in rows))


if __name__ == "__main__":
    main()
