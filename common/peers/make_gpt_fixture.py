#!/usr/bin/env python3
"""Write what PyTorch makes of a small GPT, for 03-tensors/tests/gpt/check_pytorch.c.

The model runs in f64, and its results are rounded to f32 once.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import lr_scheduler

from make_fixtures import ROOT, Arrays, Input, draw, labels

PATH = "03-tensors/tests/fixtures/pytorch_gpt.txt"
VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS = 11, 6, 8, 2, 2
STEPS, BATCH = 10, 2
RANK, ALPHA = 2, 3.0
PEAK_RATE, LAST_RATE, WARMUP, CLIP_NORM = 0.01, 0.001, 3, 0.9


class Adapted(nn.Module):
    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.lora_A = nn.Linear(base.in_features, RANK, bias=False)
        self.lora_B = nn.Linear(RANK, base.out_features, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.base(x) + ALPHA / RANK * self.lora_B(self.lora_A(x))
        return y


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ln_1 = nn.LayerNorm(WIDTH)
        self.attn = nn.ModuleDict(
            {"c_attn": nn.Linear(WIDTH, 3 * WIDTH), "c_proj": nn.Linear(WIDTH, WIDTH)}
        )
        self.ln_2 = nn.LayerNorm(WIDTH)
        self.mlp = nn.ModuleDict(
            {"c_fc": nn.Linear(WIDTH, 4 * WIDTH), "c_proj": nn.Linear(4 * WIDTH, WIDTH)}
        )

    def forward(self, x: Tensor) -> Tensor:
        packed = self.attn["c_attn"](self.ln_1(x)).unflatten(-1, (3, HEADS, -1))
        queries, keys, values = packed.permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        x = x + self.attn["c_proj"](mixed.transpose(1, 2).flatten(2))
        hidden = functional.gelu(self.mlp["c_fc"](self.ln_2(x)), approximate="tanh")
        y: Tensor = x + self.mlp["c_proj"](hidden)
        return y


class Gpt(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.wte = nn.Embedding(VOCABULARY, WIDTH)
        self.wpe = nn.Embedding(CONTEXT, WIDTH)
        self.h = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.ln_f = nn.LayerNorm(WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.h(self.wte(tokens) + self.wpe(torch.arange(tokens.shape[1])))
        return functional.linear(self.ln_f(x), self.wte.weight)


def trained(model: nn.Module) -> dict[str, nn.Parameter]:
    return {name: each for name, each in model.named_parameters() if each.requires_grad}


def randomize(model: nn.Module) -> None:
    """Far larger than GPT-2's starting weights, so that every part shows in the result."""
    for name, parameter in trained(model.double()).items():
        middle = 1 if "ln_" in name and name.endswith("weight") else 0
        wanted = Input(tuple(parameter.shape), middle - 0.5, middle + 0.5, "constant")
        parameter.data = draw(name, wanted, torch.float64)


def create(*targets: str) -> Gpt:
    """With targets, those layers get adapters and all else is frozen."""
    model = Gpt()
    randomize(model)
    model.requires_grad_(not targets)
    for group in [each for each in model.modules() if isinstance(each, nn.ModuleDict)]:
        for name, layer in list(group.items()):
            if name in targets and isinstance(layer, nn.Linear):
                group[name] = Adapted(layer)
    randomize(model)
    return model


def loss_of(model: Gpt, batch: Tensor) -> Tensor:
    return functional.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())


def one_pass(case: str, model: Gpt, batch: Tensor) -> Arrays:
    yield f"{case}.logits", model(batch[:, :-1])
    parameters = trained(model)
    gradients = torch.autograd.grad(loss_of(model, batch), list(parameters.values()))
    for (name, parameter), gradient in zip(parameters.items(), gradients, strict=True):
        yield f"start.{name}", parameter.detach().clone()
        yield f"{case}.{name}", gradient


def train(model: Gpt, batches: Tensor, *, scheduled: bool = False) -> Tensor:
    parameters = list(trained(model).values())
    optimizer = torch.optim.AdamW(parameters, PEAK_RATE)
    schedule = None
    if scheduled:
        rise = lr_scheduler.LinearLR(optimizer, 1 / WARMUP, total_iters=WARMUP - 1)
        fall = lr_scheduler.CosineAnnealingLR(optimizer, STEPS - WARMUP, LAST_RATE)
        schedule = lr_scheduler.SequentialLR(optimizer, [rise, fall], [WARMUP])
    losses = []
    for batch in batches:
        optimizer.zero_grad()
        losses.append(loss_of(model, batch))
        torch.autograd.backward(losses[-1])
        if schedule:
            nn.utils.clip_grad_norm_(parameters, CLIP_NORM)
        optimizer.step()
        if schedule:
            schedule.step()
    return torch.stack(losses)


def arrays() -> Arrays:
    batches = draw("tokens", labels(STEPS, BATCH, CONTEXT + 1, classes=VOCABULARY), torch.float64)
    yield "start.tokens", batches
    for case, model in {"gpt": create(), "lora": create("c_attn", "c_proj")}.items():
        yield from one_pass(case, model, batches[0])
        yield f"{case}.losses", train(model, batches)
    yield "scheduled.losses", train(create(), batches, scheduled=True)


def line_of(name: str, array: Tensor) -> str:
    values = (f"{value:.9g}" for value in array.float().flatten().tolist())
    return " ".join([name, *map(str, array.shape), ":", *values])


def lines() -> Iterator[str]:
    return (line_of(name, array) for name, array in arrays())


def main() -> None:
    header = f"# Made by common/peers/make_gpt_fixture.py with PyTorch {torch.__version__}."
    (ROOT / PATH).write_text("\n".join([header, *lines(), ""]))
    print(f"wrote {PATH}")


if __name__ == "__main__":
    main()
