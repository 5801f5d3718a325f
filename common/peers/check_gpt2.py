#!/usr/bin/env python3
"""Hold `gradus` to tokenizers, transformers and peft on distilgpt2, a download of 350 MB."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import peft
import tokenizers
import torch
import transformers

from gpt2_peers import (
    Model,
    add_adapter,
    download,
    gradus,
    greedy,
    load,
    logprobs,
    training_losses,
    write_gguf,
)

TEXTS = {
    "English": "It's late; we'll see. They'd've said I'M HERE, 1,234.5 times!<|endoftext|>Next.",
    "code": "for (int i = 0; i < n; ++i) {\n\tsum += a[i]*b[i]; // Σ\n}\n" + "-" * 300 + "\n",
    "accents": "Ça va, naïve señor? Größe İstanbul e\u0301 Привет Ελλάδα שלום مرحبا",
    "CJK": "灯台守は海を見た。我们爱深度学习！안녕하세요 ｆｕｌｌ１２３",
    "emoji": "🌊🙂 👩‍👩‍👧‍👦 ok👍🏽!! 🇳🇴 ❤️ ½²Ⅷ",
    "white space": "  a   b\t\tc\n\n d \n\u00a0\u00a0e\u3000 f\u2003\u180e\x85\x1c\x0b\x0c g    ",
}
STORY = Path(__file__).resolve().parents[2] / "03-tensors/examples/lighthouse.txt"


class Checker:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.build, self.scratch = build, scratch
        self.folder = download("distilbert/distilgpt2")
        self.tokenizer = tokenizers.Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        self.failures = 0

    def judge(self, name: str, passed: bool, detail: str = "") -> None:
        print(f"{'ok    ' if passed else 'FAILED'} {name}{detail and ': '}{detail}", flush=True)
        self.failures += not passed

    def compare(self, name: str, ours: list[float], theirs: list[float]) -> None:
        gap = float((torch.tensor(ours) - torch.tensor(theirs)).abs().max())
        self.judge(name, gap <= 1e-3, f"{len(ours)} values within {gap:.1e}")

    def text_file(self, text: str) -> Path:
        path = self.scratch / "text.txt"
        path.write_text(text)
        return path

    def check_score(self, name: str, model: Model, text: str, *options: object) -> list[float]:
        ours = gradus(self.build, "score", "--text", self.text_file(text), *options)
        ids = self.tokenizer.encode(text).ids
        self.judge(f"{name}, ids", ours["ids"] == ids)
        self.compare(name, ours["logprobs"], logprobs(model, ids))
        return list(ours["logprobs"])

    def check_inference(self) -> None:
        model = load(self.folder)
        for name, text in TEXTS.items():
            self.check_score(name, model, text, "--model", self.folder)
        long_text = (STORY.read_text() * 4)[:5500]
        self.judge("past the context", len(self.tokenizer.encode(long_text).ids) > 1100)
        self.check_score("a long text", model, long_text, "--model", self.folder)

        prompt = "In the last winter of the war, the lighthouse"
        options = ["--model", self.folder, "--prompt", prompt, "--tokens", 50, "--temperature", 0]
        ours = gradus(self.build, "generate", *options)
        theirs = greedy(model, self.tokenizer.encode(prompt).ids, 50)
        self.judge("50 greedy tokens", ours["ids"] == theirs and len(theirs) == 50)
        self.judge("their text", ours["text"] == self.tokenizer.decode(theirs))

    def finetune(self, model: Path, name: str, *options: object) -> Path:
        out = self.scratch / name
        options += ("--model", model, "--text", STORY, "--batch", 2, "--context", 16, "--steps", 4)
        gradus(self.build, "finetune", "--out", out, *options)
        return out

    def check_folder(self, name: str, folder: Path, text: str) -> list[float]:
        ids = transformers.AutoTokenizer.from_pretrained(folder)(text)["input_ids"]
        self.judge(f"{name}, its tokenizer", ids == self.tokenizer.encode(text).ids)
        return self.check_score(name, load(folder), text, "--model", folder)

    def check_adapters(self, text: str) -> None:
        base = ("--model", self.folder, "--adapter")
        theirs = add_adapter(load(self.folder), self.scratch / "theirs", rslora=False)
        self.check_score("peft's adapter", theirs, text, *base, self.scratch / "theirs")

        out = self.finetune(self.folder, "ours")
        loaded = peft.PeftModel.from_pretrained(load(self.folder), out).eval()
        adapted = self.check_score("our adapter in peft", loaded, text, *base, out)
        plain = logprobs(load(self.folder), self.tokenizer.encode(text).ids)
        self.judge("it has learned", sum(adapted) > sum(plain) + 0.1)
        adapter = shutil.copytree(out, self.scratch / "adapter")
        merged = self.finetune(self.folder, "ours", "--merge", "--resume")
        self.compare("merged as adapted", self.check_folder("merged", merged, text), adapted)
        self.check_fingerprint(self.folder, adapter, "")
        self.check_fingerprint(merged, adapter, "merged in already")

    def check_fingerprint(self, folder: Path, adapter: Path, refusal: str) -> None:
        """The verdict on a model must hold in the coarsest ways to store it."""
        stored = {"f32": folder, "bf16": self.scratch / "bf16", "Q4_0": self.scratch / "q4_0.gguf"}
        load(folder).to(torch.bfloat16).save_pretrained(stored["bf16"])
        shutil.copy(folder / "tokenizer.json", stored["bf16"])
        write_gguf(folder, stored["Q4_0"], "Q4_0")
        for name, model in stored.items():
            words = ["generate", "--model", model, "--adapter", adapter, "--tokens", 0, "--no-fuse"]
            command = [str(self.build / "bin/gradus"), *map(str, words)]
            run = subprocess.run(command, capture_output=True, text=True)
            passed = run.returncode == bool(refusal) and refusal in run.stderr
            self.judge(
                f"our adapter on {'the merged' if refusal else 'its'} model in {name}", passed
            )

    def check_gguf_and_training(self, text: str) -> None:
        path = self.scratch / "q8_0.gguf"
        expanded = write_gguf(self.folder, path)
        self.check_score("Q8_0 on ref", expanded, text[:100], "--model", path, "--device", "ref")
        # Other devices may round a product's inputs to 8 bits, which PyTorch does not.
        scored = gradus(self.build, "score", "--text", self.text_file(text), "--model", path)
        gaps = torch.tensor(scored["logprobs"]) - torch.tensor(logprobs(expanded, scored["ids"]))
        self.judge("Q8_0, ids", scored["ids"] == self.tokenizer.encode(text).ids)
        mean = float(gaps.abs().mean())
        self.judge("Q8_0", mean <= 0.08, f"within {mean:.3f} on average")

        ids = self.tokenizer.encode(STORY.read_text()).ids[:33]
        options = ["--model", path, "--text", self.text_file(self.tokenizer.decode(ids))]
        options += ["--lora-rank", 0, "--batch", 2, "--context", 16, "--steps", 3, "--lr", 1e-5]
        ours = gradus(self.build, "finetune", *options, "--out", self.scratch / "full")
        self.compare("training", ours["losses"], training_losses(expanded, ids, 2, 3, 1e-5))
        self.check_folder("a full fine-tune", self.scratch / "full", text)


def main() -> int:
    build = Path(sys.argv[1])
    if not (build / "bin/gradus").exists():
        print("skipped: this build has no gradus program")
        return 77
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        checker = Checker(build, Path(scratch))
        text = STORY.read_text()[:300] + TEXTS["accents"]
        checker.check_inference()
        checker.check_adapters(text)
        checker.check_gguf_and_training(text)
    return 1 if checker.failures else 0


if __name__ == "__main__":
    sys.exit(main())
