#!/usr/bin/env python3
"""Write chapter 08's tiny Llama, Qwen2 and Qwen3, and what other programs make of them.

Usage: make_tiny_models.py LLAMA_CPP_SOURCE, whose converter writes the GGUF files.
"""

import importlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

sys.path[1:1] = [sys.argv[1], f"{sys.argv[1]}/gguf-py"]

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


def convert(folder: Path, path: Path, kind: str) -> None:
    """The converter knows a pre-tokenizer only by the ids of a published vocabulary."""
    config = json.loads((folder / "config.json").read_text())
    converter = importlib.import_module("conversion").get_model_class(config["architectures"][0])
    name = {"gpt2": "gpt-2", "llama": "llama-bpe"}.get(config["model_type"], "qwen2")
    converter.get_vocab_base_pre = lambda *_: name
    converter.set_vocab = converter._set_vocab_gpt2  # noqa: SLF001
    config["n_ctx"] = config.get("n_positions")
    file_type = gguf.LlamaFileType[f"MOSTLY_{kind.upper()}"]
    converter(folder, file_type, path, hparams=config).write()


def checksum(path: Path) -> int:
    """Of each tensor's name, type and f32 values, in any order of the tensors."""
    total = 0
    for tensor in gguf.GGUFReader(path).tensors:
        values = gguf.dequantize(tensor.data, tensor.tensor_type).astype("<f4").tobytes()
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


def main() -> None:
    torch.manual_seed(0)
    expected: dict[str, dict[str, object]] = {"gpt2": {}}
    for family, settings in SETTINGS.items():
        folder = SAMPLES / f"tiny-{family}"
        shutil.rmtree(folder, ignore_errors=True)
        shard = "40KB" if family == "llama" else "1GB"
        random_model(family, **settings).save_pretrained(folder, max_shard_size=shard)
        save_tokenizer(family, folder)
        expected[family] = results(folder)
    with tempfile.TemporaryDirectory() as scratch:
        for family, found in expected.items():
            for kind in ("f16", "q8_0"):
                convert(SAMPLES / f"tiny-{family}", Path(scratch, "file.gguf"), kind)
                found[f"{kind}_checksum"] = checksum(Path(scratch, "file.gguf"))

    folder, adapter = SAMPLES / "tiny-llama", SAMPLES / "tiny-llama-adapter"
    convert(folder, SAMPLES / "tiny-llama.gguf", "q8_0")
    save_adapter(load(folder), adapter)
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    ids = tokenizer((SAMPLES / "text.txt").read_text())["input_ids"]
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
