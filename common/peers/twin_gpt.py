"""GPT-2 in plain PyTorch, with the weights that 08-fusion-codegen/speed/workloads.c makes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass
class Sizes:
    vocabulary: int
    context: int
    width: int
    heads: int
    layers: int


def scramble(seed: int, count: int) -> Tensor:
    """The random bits of an input's first places."""
    bits = (torch.arange(count) + seed * 0x9E3779B1) & 0xFFFFFFFF
    for _ in range(2):
        bits = ((bits ^ bits >> 16) * 0x45D9F3B) & 0xFFFFFFFF
    return bits ^ bits >> 16


def filled(seed: int, shape: Sequence[int], scale: float) -> Tensor:
    return (scramble(seed, math.prod(shape)) % 255 - 127).view(*shape) * (scale / 128)


class Cache:
    """Each layer's keys and values, for one sequence."""

    def __init__(self, sizes: Sizes) -> None:
        shape = (1, sizes.heads, sizes.context, sizes.width // sizes.heads)
        self.layers = [
            [torch.zeros(shape, dtype=torch.bfloat16) for _ in "kv"] for _ in range(sizes.layers)
        ]
        for pair in self.layers:
            for memory in pair:
                torch._dynamo.mark_static_address(memory)

    def attend(
        self, layer: int, query: Tensor, new: Sequence[Tensor], start: int | Tensor
    ) -> Tensor:
        """A start that is a tensor is of one token, which a mask keeps from the later places."""
        keys, values = self.layers[layer]
        if isinstance(start, Tensor):
            keys[:, :, start], values[:, :, start] = new
            seen = torch.arange(keys.shape[2], device=keys.device)[None] <= start
            return functional.scaled_dot_product_attention(query, keys, values, seen)
        end = start + query.shape[2]
        keys[:, :, start:end], values[:, :, start:end] = new
        return functional.scaled_dot_product_attention(
            query, keys[:, :, :end], values[:, :, :end], is_causal=start == 0
        )


class Block(nn.Module):
    def __init__(self, sizes: Sizes, number: int) -> None:
        super().__init__()
        width, self.heads, self.number = sizes.width, sizes.heads, number
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.projection = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor, cache: Cache | None, start: int | Tensor) -> Tensor:
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in self.qkv(self.first_norm(x)).chunk(3, -1)
        )
        if cache is None:
            heads = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        else:
            heads = cache.attend(self.number, query, (key, value), start)
        x = x + self.projection(heads.transpose(1, 2).flatten(2))
        hidden = functional.gelu(self.up(self.second_norm(x)), approximate="tanh")
        return torch.add(x, self.down(hidden))


class Gpt(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.tokens = nn.Embedding(sizes.vocabulary, sizes.width)
        self.places = nn.Embedding(sizes.context, sizes.width)
        self.blocks = nn.ModuleList(Block(sizes, number) for number in range(sizes.layers))
        self.last_norm = nn.LayerNorm(sizes.width)
        matrices = (parameter for parameter in self.parameters() if parameter.dim() == 2)
        for seed, matrix in enumerate(matrices, start=3):
            matrix.data = filled(seed, matrix.shape, 2**-5)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.zeros_(layer.bias)

    def forward(
        self, tokens: Tensor, cache: Cache | None = None, start: int | Tensor = 0
    ) -> Tensor:
        places = start + torch.arange(tokens.shape[1], device=tokens.device)
        x: Tensor = self.tokens(tokens) + self.places(places)
        for block in self.blocks:
            x = block(x, cache, start)
        return x

    def logits(self, x: Tensor) -> Tensor:
        return functional.linear(self.last_norm(x), self.tokens.weight)
