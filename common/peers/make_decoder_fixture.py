#!/usr/bin/env python3
"""Write what transformers makes of small decoders, for 03-tensors/tests/gpt/check_families.c.

The models run in f64, but transformers keeps RMSNorm and RoPE's angles in f32.
"""

from collections.abc import Iterator
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn import functional
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding

from make_fixtures import ROOT, Arrays, Input, draw, labels
from make_gpt_fixture import BATCH, CONTEXT, HEADS, LAYERS, VOCABULARY, WIDTH, line_of

PATH = "03-tensors/tests/fixtures/transformers_decoders.txt"
Settings = dict[str, Any]


def llama3_rope(theta: float, factor: float, context: int) -> Settings:
    return {
        "rope_type": "llama3",
        "rope_theta": theta,
        "factor": factor,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": context,
    }


# The same as `families` in check_families.c.
SHARED: Settings = {
    "vocab_size": VOCABULARY,
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
    "max_position_embeddings": 64,
    "bos_token_id": None,
    "eos_token_id": None,
}
FAMILIES: dict[str, Settings] = {
    # Of its four frequencies one is kept, one is blended, and two are slowed.
    "llama": {
        "num_key_value_heads": 1,
        "head_dim": 8,
        "intermediate_size": 12,
        "rms_norm_eps": 0.01,
        "attention_bias": True,
        "mlp_bias": True,
        "tie_word_embeddings": False,
        "rope_parameters": llama3_rope(100.0, 8.0, 32),
    },
    "qwen2": {
        "num_hidden_layers": 1,
        "num_key_value_heads": 2,
        "intermediate_size": 12,
        "rms_norm_eps": 1e-5,
        "tie_word_embeddings": True,
        "rope_parameters": {"rope_type": "linear", "rope_theta": 10000.0, "factor": 2.0},
    },
    "qwen3": {
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 4,
        "intermediate_size": 12,
        "rms_norm_eps": 1e-6,
        "tie_word_embeddings": True,
        "rope_parameters": {"rope_type": "default", "rope_theta": 50.0},
    },
    "gpt2": {
        "n_inner": 12,
        "activation_function": "gelu",
        "layer_norm_epsilon": 0.01,
        "scale_attn_weights": False,
        "scale_attn_by_inverse_layer_idx": True,
        "tie_word_embeddings": False,
        "max_position_embeddings": CONTEXT,
    },
}


def as_ours(name: str, tensor: Tensor) -> Tensor:
    """transformers keeps GPT-2's linear weights as [inputs, outputs]."""
    return tensor.T if ".c_" in name and tensor.dim() == 2 else tensor


def one_pass(family: str, text: Tensor) -> Arrays:
    config = transformers.AutoConfig.for_model(family, **SHARED | FAMILIES[family])
    model = transformers.AutoModelForCausalLM.from_config(config).double().eval()
    named = {name.removeprefix("transformer."): each for name, each in model.named_parameters()}
    for name, parameter in named.items():
        middle = 1 if parameter.dim() == 1 and name.endswith("weight") else 0
        wanted = Input(tuple(parameter.shape), middle - 0.5, middle + 0.5, "constant")
        parameter.data = draw(name, wanted, torch.float64)
    logits = model(text[:, :-1]).logits
    yield f"{family}.logits", logits
    loss = functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())
    gradients = torch.autograd.grad(loss, list(named.values()))
    for (name, parameter), gradient in zip(named.items(), gradients, strict=True):
        yield f"{family}.{name}", as_ours(name, parameter.detach())
        yield f"{family}_grad.{name}", as_ours(name, gradient)


def far_positions() -> Arrays:
    """Llama 3.2's own settings, up to the end of its context."""
    config = transformers.LlamaConfig(
        head_dim=64, max_position_embeddings=131072, rope_parameters=llama3_rope(5e5, 32.0, 8192)
    )
    positions = torch.tensor([0, 1, 1000, 8191, 65537, 131071])
    cosines, sines = LlamaRotaryEmbedding(config)(torch.zeros(1), positions[None])
    yield "far.positions", positions
    yield "far.cosines", cosines[0, :, :32]
    yield "far.sines", sines[0, :, :32]


def arrays() -> Arrays:
    text = draw("text", labels(BATCH, CONTEXT + 1, classes=VOCABULARY), torch.float64)
    yield "all.text", text
    for family in FAMILIES:
        yield from one_pass(family, text)
    yield from far_positions()


def lines() -> Iterator[str]:
    return (line_of(name, array) for name, array in arrays())


def main() -> None:
    version = transformers.__version__
    header = f"# Made by common/peers/make_decoder_fixture.py with transformers {version}."
    (ROOT / PATH).write_text("\n".join([header, *lines(), ""]))
    print(f"wrote {PATH}")


if __name__ == "__main__":
    main()
