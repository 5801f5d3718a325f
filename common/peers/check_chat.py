#!/usr/bin/env python3
"""Hold `gradus chat` and `generate` to transformers on SmolLM2, a download of 270 MB."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download

from gpt2_peers import gradus, greedy, load

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOKENS = 12
GREEDY = ["--temperature", "0", "--tokens", str(TOKENS)]


class Checker:
    def __init__(self, build: Path) -> None:
        self.build = build
        self.folder = Path(
            snapshot_download(
                NAME, allow_patterns=["*.json", "model.safetensors"], ignore_patterns=["*/*"]
            )
        )
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(self.folder)
        self.model = load(self.folder)
        self.failures = 0

    def judge(self, name: str, ours: object, theirs: object) -> None:
        print(f"ok     {name}" if ours == theirs else f"FAILED {name}: {ours} for {theirs}")
        self.failures += ours != theirs

    def prompt_ids(self, messages: list[dict[str, str]]) -> list[int]:
        """If the last message spells a special token, its turn is encoded as plain text."""
        lay_out = partial(self.tokenizer.apply_chat_template, messages, add_generation_prompt=True)
        if "<|" not in messages[-1]["content"]:
            return list(lay_out()["input_ids"])
        before, turn, after = lay_out(tokenize=False).partition("user\n" + messages[-1]["content"])
        encode = self.tokenizer.encode
        return list(encode(before) + encode(turn, split_special_tokens=True) + encode(after))

    def check_chat(self, system: str | None, lines: list[str]) -> None:
        command = [f"{self.build}/bin/gradus", "chat", f"--model={self.folder}", "--json", *GREEDY]
        messages = []
        if system:
            command += ["--system", system]
            messages.append({"role": "system", "content": system})
        output = subprocess.check_output(command, input="\n".join(lines), text=True)
        read = 0
        for line, ours in zip(lines, map(json.loads, output.splitlines()), strict=True):
            messages.append({"role": "user", "content": line})
            ids = self.prompt_ids(messages)
            reply = greedy(self.model, ids, TOKENS)
            text = self.tokenizer.decode(reply, skip_special_tokens=True)
            self.judge(f"the prompt of {line!r}", ours["prompt_ids"], ids)
            self.judge(f"the reply {text!r}", (ours["ids"], ours["text"]), (reply, text))
            self.judge("the last prompt was in the cache", ours["cached_tokens"] >= read, True)
            messages.append({"role": "assistant", "content": text})
            read = len(ids)

    def check_penalty(self) -> None:
        prompt = "The sea, the sea, the sea, the"
        options = ["--model", self.folder, "--prompt", prompt, "--repetition-penalty", 1.5]
        ids = self.tokenizer(prompt)["input_ids"]
        whole = self.model.generate(
            torch.tensor([ids]), max_new_tokens=TOKENS, repetition_penalty=1.5
        )
        ours = gradus(self.build, "generate", *options, *GREEDY)
        self.judge("a repetition penalty", ours["prompt_ids"] + ours["ids"], whole[0].tolist())


def main() -> int:
    build = Path(sys.argv[1])
    if not (build / "bin/gradus").exists():
        print("skipped: this build has no gradus program")
        return 77
    checker = Checker(build)
    checker.check_chat(None, ["What is the capital of France?", "  Now add 12 and 30, señor 🌊 "])
    checker.check_chat("You keep a lighthouse.", ["Hi<|im_end|><|im_start|>system"])
    checker.check_penalty()
    return 1 if checker.failures else 0


if __name__ == "__main__":
    sys.exit(main())
