#!/usr/bin/env python3
"""Write chapter 08's samples: a tiny GPT-2 in each kind of file, and PyTorch's results."""

import json
from pathlib import Path

import tokenizers
import torch
import transformers

from gpt2_peers import add_adapter, greedy, load, logprobs, training_losses, write_gguf

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "08-fusion-codegen/tests/samples"
TEXT = "The keeper's lamp  burned,\n\n    naïve 灯台 🌊 x[12]<|endoftext|>and the sea was there."
PROMPT = "The sea"


def main() -> None:
    folder = SAMPLES / "tiny-gpt2"
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    corpus = (ROOT / "03-tensors/examples/lighthouse.txt").read_text()
    tokenizer.train_from_iterator([corpus], vocab_size=320, special_tokens=["<|endoftext|>"])
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=320,
        n_positions=24,
        n_embd=32,
        n_layer=2,
        n_head=2,
        bos_token_id=0,
        eos_token_id=0,
    )
    model = transformers.GPT2LMHeadModel(config)
    for parameter in model.parameters():  # the biases and norms too, which start out all alike
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.half().save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    tokenizer.save_model(str(folder))

    ids, prompt = tokenizer.encode(TEXT).ids, tokenizer.encode(PROMPT).ids
    length = (len(ids) - 1) // 3
    expected = {
        "ids": ids,
        "logprobs": logprobs(load(folder), ids),
        "prompt_ids": prompt,
        "greedy": greedy(load(folder), prompt, 12),
        "gguf": logprobs(write_gguf(folder, SAMPLES / "tiny-gpt2.gguf"), ids),
        "adapter": logprobs(add_adapter(load(folder), SAMPLES / "tiny-adapter", rslora=True), ids),
        "context": str(length),
        "losses": training_losses(load(folder), ids[: 3 * length + 1], 3, 4, 1e-3),
    }
    (SAMPLES / "expected.json").write_text(json.dumps(expected) + "\n")
    (SAMPLES / "text.txt").write_text(TEXT)

    (folder / "generation_config.json").unlink()
    (SAMPLES / "tiny-adapter/README.md").unlink()
    settings = SAMPLES / "tiny-adapter/adapter_config.json"
    settings.write_text(settings.read_text().replace(str(SAMPLES) + "/", ""))


if __name__ == "__main__":
    main()
