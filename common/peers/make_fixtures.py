#!/usr/bin/env python3
"""Write PyTorch's values and gradients as the text fixtures that the C tests are held to.

fixture.h gives the format. Each case here has a row of the same name in its chapter's
tests/test_pytorch.c.
"""

import math
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

ROOT = Path(__file__).resolve().parents[2]
STEPS = 5

Shape = tuple[int, ...]
Arrays = Iterator[tuple[str, Tensor]]
Loss = Callable[[Tensor, Tensor], Tensor]


class Input(NamedTuple):
    shape: Shape
    low: float = -2
    high: float = 2
    kind: str = "variable"  # or "constant", or "labels" in [low, high)


def draw(name: str, wanted: Input, dtype: torch.dtype) -> Tensor:
    """Odd multiples of 1/128, which are never zero, short in print and exact in f32.

    They follow from the name alone, so a new case leaves the others as they were.
    """
    stream = random.Random(name)
    span = wanted.high - wanted.low
    values = [wanted.low + span * stream.random() for _ in range(math.prod(wanted.shape))]
    if wanted.kind == "labels":
        return torch.tensor([int(value) for value in values]).reshape(wanted.shape)
    values = [(math.floor(value * 64) + 0.5) / 64 for value in values]
    tensor = torch.tensor(values, dtype=dtype).reshape(wanted.shape)
    return tensor.requires_grad_(wanted.kind == "variable")


def plain(*shape: int) -> Input:
    return Input(shape)


def wide(*shape: int) -> Input:
    return Input(shape, -8, 8)


def positive(*shape: int) -> Input:
    return Input(shape, 0.25, 3)


def fractions(*shape: int) -> Input:
    return Input(shape, 0, 1)


def ties(*shape: int, kind: str = "variable") -> Input:
    """Only two different values."""
    return Input(shape, 0, 2 / 64, kind)


def labels(*shape: int, classes: int) -> Input:
    return Input(shape, 0, classes, "labels")


# ---- One op: its inputs a, b and c, its result, and the gradients of sum(result × seed)

Cases = dict[str, tuple[Callable[..., Tensor], list[Input]]]

ELEMENTWISE: Cases = {
    "add": (torch.add, [plain(7), plain(7)]),
    "sub": (torch.sub, [plain(7), plain(7)]),
    "mul": (torch.mul, [plain(7), plain(7)]),
    "div": (torch.div, [plain(7), positive(7)]),
    "neg": (torch.neg, [plain(7)]),
    "shift": (lambda a: a + 0.3, [plain(7)]),
    "scale": (lambda a: a * -1.7, [plain(7)]),
    "cube": (lambda a: a**3, [plain(7)]),
    "pow": (lambda a: a**-1.5, [positive(7)]),
    "exp": (torch.exp, [wide(19)]),
    "log": (torch.log, [positive(19)]),
    "tanh": (torch.tanh, [wide(19)]),
    "relu": (torch.relu, [plain(19)]),
    "sigmoid": (torch.sigmoid, [wide(19)]),
}

TENSOR_OPS: Cases = {
    **ELEMENTWISE,
    "add_row": (torch.add, [plain(2, 3, 4), plain(4)]),
    "sub_outer": (torch.sub, [plain(3, 1), plain(1, 4)]),
    "mul_across": (torch.mul, [plain(2, 1, 4), plain(3, 1)]),
    "div_scalar": (torch.div, [plain(2, 3), positive()]),
    "div_column": (torch.div, [plain(3, 1), positive(3, 4)]),
    "sqrt": (torch.sqrt, [positive(19)]),
    "gelu": (functional.gelu, [Input((19,), -4, 4)]),
    "gelu_tanh": (lambda a: functional.gelu(a, approximate="tanh"), [Input((19,), -4, 4)]),
    "slice": (lambda a: a[:, 1:-1:2], [plain(2, 7)]),
    "transpose": (lambda a: a.transpose(0, -1), [plain(2, 3, 2)]),
    "permute": (lambda a: a.permute(2, 0, 1), [plain(2, 3, 4)]),
    "reshape_transposed": (lambda a: a.transpose(0, -1).reshape(-1, 6), [plain(3, 4)]),
    "unsqueeze": (lambda a: a.unsqueeze(1), [plain(2, 3)]),
    "broadcast": (lambda a: a.expand(2, 3, 2), [plain(3, 1)]),
    "copy": (torch.clone, [plain(2, 3)]),
    "cast": (lambda a: a.to(torch.float32), [plain(2, 3)]),
    "detach": (lambda a: a * a.detach(), [plain(5)]),
    "sum_all": (torch.sum, [plain(3, 4)]),
    "sum_middle": (lambda a: a.sum(1), [plain(2, 3, 4)]),
    "mean_all": (torch.mean, [plain(3, 4)]),
    "mean_last": (lambda a: a.mean(-1), [plain(2, 11)]),
    "max_all": (torch.amax, [plain(3, 4)]),
    "max_first": (lambda a: a.amax(0), [plain(3, 4)]),
    "max_ties": (lambda a: a.amax(-1), [ties(3, 6)]),
    "argmax_all": (torch.argmax, [Input((3, 4), kind="constant")]),
    "argmax_ties": (lambda a: a.argmax(-1), [ties(4, 6, kind="constant")]),
    "softmax_last": (lambda a: a.softmax(-1), [wide(2, 11)]),
    "softmax_middle": (lambda a: a.softmax(1), [plain(2, 3, 2)]),
    "matmul": (torch.matmul, [plain(3, 5), plain(5, 4)]),
    "matmul_batched": (torch.matmul, [plain(2, 1, 2, 3), plain(3, 3, 2)]),
    "matmul_shared": (torch.matmul, [plain(2, 3, 4), plain(4, 2)]),
    "matmul_row": (torch.matmul, [plain(3), plain(2, 3, 4)]),
    "matmul_column": (torch.matmul, [plain(4, 3), plain(3)]),
    "matmul_dot": (torch.matmul, [plain(5), plain(5)]),
    "matmul_gram": (lambda a: a.T @ a, [plain(4, 3)]),
    "affine": (functional.linear, [plain(2, 3, 4), plain(5, 4), plain(5)]),
    "mse": (functional.mse_loss, [plain(3, 4), plain(3, 4)]),
    "bce": (functional.binary_cross_entropy, [fractions(3, 4), fractions(3, 4)]),
    "bce_logits": (functional.binary_cross_entropy_with_logits, [wide(3, 4), fractions(3, 4)]),
    "cross_entropy": (functional.cross_entropy, [wide(4, 5), labels(4, classes=5)]),
    "cross_entropy_batched": (
        lambda a, b: functional.cross_entropy(a.flatten(0, 1), b.flatten()),
        [plain(2, 3, 4), labels(2, 3, classes=4)],
    ),
}


def op_arrays(cases: Cases, dtype: torch.dtype) -> Arrays:
    for name, (function, wanted) in cases.items():
        names = [f"{name}.{letter}" for letter in "abc"[: len(wanted)]]
        inputs = {part: draw(part, each, dtype) for part, each in zip(names, wanted, strict=True)}
        result = function(*inputs.values())
        yield from inputs.items()
        yield f"{name}.result", result
        if result.requires_grad:
            seed = draw(f"{name}.seed", Input(tuple(result.shape), kind="constant"), result.dtype)
            torch.autograd.backward(result, seed)
            yield f"{name}.seed", seed
            yield from (
                (f"{part}_grad", x.grad) for part, x in inputs.items() if x.grad is not None
            )


# ---- Training: a network of 4-6-5-N, with a new batch of 3 for each step


class Training(NamedTuple):
    activation: Callable[[], nn.Module]
    outputs: int
    loss: Loss
    targets: Input
    optimizer: Callable[[Iterator[nn.Parameter]], torch.optim.Optimizer]


def hinge(scores: Tensor, classes: Tensor) -> Tensor:
    return torch.relu(1 - (2 * classes - 1) * scores[:, 0]).mean()


def sgd(parameters: Iterator[nn.Parameter]) -> torch.optim.Optimizer:
    return torch.optim.SGD(parameters, lr=0.1)


THREE_CLASSES = labels(STEPS, 3, classes=3)
TWO_NUMBERS = Input((STEPS, 3, 2), kind="constant")

SCALAR_TRAINING = {
    "relu_cross_entropy": Training(nn.ReLU, 3, functional.cross_entropy, THREE_CLASSES, sgd),
    "tanh_mse": Training(nn.Tanh, 2, functional.mse_loss, TWO_NUMBERS, sgd),
    "sigmoid_hinge": Training(nn.Sigmoid, 1, hinge, labels(STEPS, 3, classes=2), sgd),
}

TENSOR_TRAINING = {
    "sgd": Training(nn.ReLU, 3, functional.cross_entropy, THREE_CLASSES, sgd),
    "sgd_momentum": Training(
        nn.ReLU,
        2,
        functional.mse_loss,
        TWO_NUMBERS,
        lambda parameters: torch.optim.SGD(parameters, 0.02, momentum=0.9, weight_decay=0.05),
    ),
    "adamw": Training(
        nn.Tanh,
        3,
        functional.cross_entropy,
        THREE_CLASSES,
        lambda parameters: torch.optim.AdamW(parameters, 0.01),
    ),
    "adamw_settings": Training(
        nn.GELU,
        2,
        functional.mse_loss,
        TWO_NUMBERS,
        lambda parameters: torch.optim.AdamW(parameters, 0.05, (0.8, 0.95), 1e-3, 0.2),
    ),
}


def training_arrays(cases: dict[str, Training], dtype: torch.dtype) -> Arrays:
    """Parameters are flat: for each layer the weight [out, in], then the bias."""
    for name, case in cases.items():
        model = nn.Sequential(
            nn.Linear(4, 6),
            case.activation(),
            nn.Linear(6, 5),
            case.activation(),
            nn.Linear(5, case.outputs),
        ).to(dtype)
        count = sum(parameter.numel() for parameter in model.parameters())
        first = draw(f"{name}.parameters", Input((count,), -1, 1, "constant"), dtype)
        inputs = draw(f"{name}.inputs", Input((STEPS, 3, 4), kind="constant"), dtype)
        targets = draw(f"{name}.targets", case.targets, dtype)
        nn.utils.vector_to_parameters(first.clone(), model.parameters())

        optimizer = case.optimizer(model.parameters())
        losses = []
        for batch, target in zip(inputs, targets, strict=True):
            optimizer.zero_grad()
            losses.append(case.loss(model(batch), target))
            torch.autograd.backward(losses[-1])
            optimizer.step()

        gradients = [x.grad for x in model.parameters() if x.grad is not None]
        yield f"{name}.parameters", first
        yield f"{name}.inputs", inputs
        yield f"{name}.targets", targets
        yield f"{name}.losses", torch.stack(losses)
        yield f"{name}.last_gradients", nn.utils.parameters_to_vector(gradients)
        yield f"{name}.trained", nn.utils.parameters_to_vector(model.parameters())


# ---- The files


class Fixture(NamedTuple):
    path: str
    dtype: torch.dtype
    ops: Cases
    training: dict[str, Training]

    def lines(self) -> Iterator[str]:
        digits = 9 if self.dtype == torch.float32 else 17  # enough to give back every bit
        arrays = [*op_arrays(self.ops, self.dtype), *training_arrays(self.training, self.dtype)]
        for name, array in arrays:
            values = (f"{value:.{digits}g}" for value in array.flatten().tolist())
            yield " ".join([name, *map(str, array.shape), ":", *values])


FIXTURES = [
    Fixture("02-mlp/tests/fixtures/pytorch.txt", torch.float64, ELEMENTWISE, SCALAR_TRAINING),
    Fixture(
        "03-tensors/tests/fixtures/pytorch_f64.txt", torch.float64, TENSOR_OPS, TENSOR_TRAINING
    ),
    Fixture(
        "03-tensors/tests/fixtures/pytorch_f32.txt", torch.float32, TENSOR_OPS, TENSOR_TRAINING
    ),
]


def main() -> None:
    header = f"# Made by common/peers/make_fixtures.py with PyTorch {torch.__version__}."
    for fixture in FIXTURES:
        path = ROOT / fixture.path
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join([header, *fixture.lines(), ""]))
        print(f"wrote {fixture.path}")


if __name__ == "__main__":
    main()
