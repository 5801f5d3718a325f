"""What transformers, peft and gguf make of a GPT-2, for the scripts that compare with them."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import gguf
import peft
import torch
import transformers
from huggingface_hub import snapshot_download

Model = Any  # transformers', or peft's around one

GGUF_NAMES = {
    "transformer.": "",
    "wte": "token_embd",
    "wpe": "position_embd",
    "ln_f": "output_norm",
    "h.": "blk.",
    "ln_1": "attn_norm",
    "ln_2": "ffn_norm",
    "attn.c_attn": "attn_qkv",
    "attn.c_proj": "attn_output",
    "mlp.c_fc": "ffn_up",
    "mlp.c_proj": "ffn_down",
}


def download(name: str) -> Path:
    files = ["config.json", "model.safetensors", "tokenizer*.json", "vocab.json", "merges.txt"]
    return Path(snapshot_download(name, allow_patterns=files))


def load(folder: Path) -> Model:
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()


def gradus(build: Path, *words: object) -> Any:  # noqa: ANN401
    command = [str(build / "bin/gradus"), *map(str, words), "--json"]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{process.stderr}")
    return json.loads(process.stdout)


@torch.no_grad()
def logprobs(model: Model, ids: list[int]) -> list[float]:
    """Of each id after the first. Past the first window, each moves on by half the context."""
    context = model.config.max_position_embeddings
    found: list[float] = []
    while len(found) < len(ids) - 1:
        end = min(len(found) + (context + 1) // 2 if found else context, len(ids) - 1)
        window = torch.tensor(ids[max(0, end - context) : end + 1])
        scores = model(window[None, :-1]).logits[0].log_softmax(-1)
        found += scores.gather(1, window[1:, None])[len(found) - end :, 0].tolist()
    return found


def greedy(model: Model, ids: list[int], count: int) -> list[int]:
    whole = model.generate(torch.tensor([ids]), max_new_tokens=count, do_sample=False)
    return list(whole[0, len(ids) :].tolist())


def training_losses(
    model: Model, ids: list[int], batch: int, steps: int, rate: float
) -> list[float]:
    """Of AdamW on a text that is exactly one batch, with no dropout."""
    tokens = torch.tensor(ids)
    optimizer = torch.optim.AdamW(model.parameters(), lr=rate)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        logits = model(tokens[:-1].view(batch, -1)).logits
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens[1:])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def add_adapter(model: Model, folder: Path, *, rslora: bool) -> Model:
    """B starts at zero, where an adapter would test nothing, so it gets random values."""
    targets = ["c_attn", "c_proj"]
    config = peft.LoraConfig(
        r=4, lora_alpha=6, target_modules=targets, fan_in_fan_out=True, use_rslora=rslora
    )
    adapted = peft.get_peft_model(model, config).eval()
    for name, parameter in adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.02)
    adapted.save_pretrained(str(folder))
    return adapted


def write_gguf(folder: Path, path: Path, quantization: str = "Q8_0") -> Model:
    """Write the model quantized as llama.cpp lays it out, and return it with that expanded."""
    model, kind = load(folder), gguf.GGMLQuantizationType[quantization]
    writer = gguf.GGUFWriter(path, "gpt2")
    writer.add_context_length(model.config.n_positions)
    writer.add_embedding_length(model.config.n_embd)
    writer.add_head_count(model.config.n_head)
    writer.add_block_count(model.config.n_layer)
    writer.add_layer_norm_eps(model.config.layer_norm_epsilon)
    bpe = json.loads((folder / "tokenizer.json").read_text())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(sorted(bpe["vocab"], key=bpe["vocab"].get))
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in bpe["merges"]])
    for name, parameter in model.named_parameters():
        values = parameter.data.t() if ".c_" in name else parameter.data
        for ours, theirs in GGUF_NAMES.items():
            name = name.replace(ours, theirs)
        if values.dim() == 1 or name.startswith("position"):
            writer.add_tensor(name, values.numpy())
            continue
        blocks = gguf.quantize(values.contiguous().numpy(), kind)
        values.copy_(torch.from_numpy(gguf.dequantize(blocks, kind)))
        writer.add_tensor(name, blocks, raw_dtype=kind)
        if name.startswith("token_embd"):
            writer.add_tensor("output.weight", blocks, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return model
