#!/usr/bin/env python3
"""Write chapter 08's tiny Llama, Qwen2 and Qwen3, and what other programs make of them.

The GGUF files come from llama.cpp's own converter.
"""

import importlib
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from llama_cpp_source import llama_cpp_source

# The converter needs the gguf package that came with it.
sys.path.insert(1, str(llama_cpp_source()))
sys.path.insert(1, str(llama_cpp_source() / "gguf-py"))

import gguf
import peft
import torch
import transformers

from gpt2_peers import Model, greedy, load, logprobs, training_losses
from model_peers import llama3_rope, random_model, save_tokenizer

SAMPLES = Path(__file__).resolve().parents[2] / "08-fusion-codegen/tests/samples"
SETTINGS: dict[str, dict[str, object]] = {
    "llama": {"rope_parameters": llama3_rope(), "rms_norm_eps": 1e-5},
    "qwen2": {"tie_word_embeddings": True, "intermediate_size": 32, "rope_theta": 1000.0},
    "qwen3": {"tie_word_embeddings": True, "intermediate_size": 40, "head_dim": 16},
}

# Changes to config.json, with ' for ". Some change nothing in transformers, and so must not here.
PATCHES = {
    "gpt2": [
        "{'activation_function': 'relu'}",
        "{'activation_function': 'gelu'}",
        "{'layer_norm_epsilon': 0.01}",
        "{'scale_attn_weights': false}",
        "{'scale_attn_by_inverse_layer_idx': true}",
        "{'num_attention_heads': 4}",
        "{'reorder_and_upcast_attn': true, 'n_inner': 128, 'pruned_heads': {}}",
    ],
    "llama": [
        "{'hidden_act': 'gelu_pytorch_tanh', 'rms_norm_eps': 0.01}",
        "{'rope_parameters': null}",
        "{'rope_parameters': null, 'rope_theta': 50}",
        "{'rope_theta': 50, 'rope_scaling': null}",
        "{'rope_scaling': {'type': 'linear', 'factor': 3.0}}",
        "{'original_max_position_embeddings': 32}",
        "{'rope_theta': 50, 'rope_scaling': {'rope_type': 'llama3', 'factor': 4.0,"
        " 'low_freq_factor': 2.0, 'high_freq_factor': 8.0}}",
        "{'tie_word_embeddings': true}",
        "{'pretraining_tp': 2, 'attention_dropout': 0.5, 'notes': 1, 'sliding_window': 256}",
    ],
    "qwen2": [
        "{'sliding_window': 4, 'max_window_layers': 0, 'layer_types': null}",
        "{'use_sliding_window': true, 'sliding_window': 4, 'layer_types': null}",
        "{'attention_bias': false, 'mlp_bias': true}",
    ],
    "qwen3": ["{'rope_parameters': {'rope_type': 'linear', 'factor': 2.0, 'rope_theta': 70.0}}"],
}


def convert(folder: Path, path: Path, kind: str) -> None:
    """The converter knows a pre-tokenizer only by the ids of a published vocabulary."""
    config = json.loads((folder / "config.json").read_text())
    converter = importlib.import_module("conversion").get_model_class(config["architectures"][0])
    name = {"gpt2": "gpt-2", "llama": "llama-bpe"}.get(config["model_type"], "qwen2")
    converter.get_vocab_base_pre = lambda *_: name
    converter.set_vocab = converter._set_vocab_gpt2
    config["n_ctx"] = config.get("n_positions")
    file_type = gguf.LlamaFileType[f"MOSTLY_{kind.upper()}"]
    converter(folder, file_type, path, hparams=config).write()


def checksum(path: Path) -> int:
    """Of each tensor's name, type and f32 values, in any order of the tensors."""
    total = 0
    for tensor in gguf.GGUFReader(path).tensors:
        values = gguf.dequantize(tensor.data, tensor.tensor_type).astype("<f4").tobytes()
        if tensor.name == "rope_freqs.weight":  # whose last bits depend on the order of the steps
            values = b""
        word = 0
        for byte in (tensor.name + tensor.tensor_type.name.lower()).encode() + values:
            word = (word * 31 + byte) % 2**32
        total += word
    return total % 2**32


def rounded(model: Model) -> Model:
    """With the values that its matrices have in Q8_0."""
    kind = gguf.GGMLQuantizationType.Q8_0
    for parameter in model.parameters():
        if parameter.dim() == 2:
            blocks = gguf.quantize(parameter.detach().numpy(), kind)
            parameter.data = torch.from_numpy(gguf.dequantize(blocks, kind))
    return model


def save_adapter(model: Model, folder: Path) -> None:
    config = peft.LoraConfig(
        r=2,
        lora_alpha=3,
        target_modules=r".*\.(q_proj|k_proj|down_proj)",
        exclude_modules=["layers.0.mlp.down_proj"],
        rank_pattern={"k_proj": 3},
        alpha_pattern={r"1\.self_attn.q_proj": 5},
        task_type="CAUSAL_LM",
    )
    adapted = peft.get_peft_model(model, config)
    for name, parameter in adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.2)
    adapted.save_pretrained(str(folder))
    (folder / "README.md").unlink()
    settings = folder / "adapter_config.json"
    settings.write_text(settings.read_text().replace(f"{SAMPLES}/", ""))


def results(folder: Path) -> dict[str, object]:
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    ids, prompt = tokenizer([(SAMPLES / "text.txt").read_text(), "The sea"])["input_ids"]
    length = (len(ids) - 1) // 3
    return {
        "ids": ids,
        "logprobs": logprobs(load(folder), ids),
        "prompt_ids": prompt,
        "greedy": greedy(load(folder), prompt, 12),
        "context": str(length),
        "losses": training_losses(load(folder), ids[: 3 * length + 1], 3, 4, 1e-3),
    }


def sum_with(folder: Path, patch: str, ids: list[int]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(shutil.copytree(folder, scratch, dirs_exist_ok=True), "config.json")
        config = json.loads(path.read_text()) | json.loads(patch.replace("'", '"'))
        path.write_text(json.dumps(config))
        return sum(logprobs(load(path.parent), ids))


def gpt2_results() -> dict[str, Any]:
    """Of the model that make_tiny_gpt2.py wrote."""
    ids = json.loads((SAMPLES / "expected.json").read_text())["ids"]
    model = load(SAMPLES / "tiny-gpt2")
    found = {"ids": ids, "logprobs": logprobs(model, ids)}
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight / 2)
    return found | {"halved_head": sum(logprobs(model, ids))}


def main() -> None:
    torch.manual_seed(0)
    expected: dict[str, dict[str, Any]] = {"gpt2": gpt2_results()}
    for family, settings in SETTINGS.items():
        folder = SAMPLES / f"tiny-{family}"
        shutil.rmtree(folder, ignore_errors=True)
        shard = "40KB" if family == "llama" else "1GB"
        random_model(family, **settings).save_pretrained(folder, max_shard_size=shard)
        save_tokenizer(family, folder)
        expected[family] = results(folder)
    with tempfile.TemporaryDirectory() as scratch:
        for family, found in expected.items():
            folder = SAMPLES / f"tiny-{family}"
            found["sums"] = {p: sum_with(folder, p, found["ids"]) for p in PATCHES[family]}
            for kind in ("f16", "q8_0"):
                convert(folder, Path(scratch, "file.gguf"), kind)
                found[f"{kind}_checksum"] = checksum(Path(scratch, "file.gguf"))

    folder, adapter = SAMPLES / "tiny-llama", SAMPLES / "tiny-llama-adapter"
    convert(folder, SAMPLES / "tiny-llama.gguf", "q8_0")
    save_adapter(load(folder), adapter)
    ids = expected["llama"]["ids"]
    models = {
        "gguf": rounded(load(folder)),
        "adapter": peft.PeftModel.from_pretrained(load(folder), adapter),
        "gguf_adapter": peft.PeftModel.from_pretrained(rounded(load(folder)), adapter),
    }
    expected["llama"] |= {name: logprobs(model, ids) for name, model in models.items()}
    short = json.loads(json.dumps(expected), parse_float=lambda text: round(float(text), 7))
    (SAMPLES / "models.json").write_text(json.dumps(short) + "\n")


if __name__ == "__main__":
    main()
