#!/usr/bin/env python3
"""Hold `gradus` to transformers, peft and llama.cpp on each family of language model.

The models are small random ones, and SmolLM2-135M-Instruct, a download of 270 MB.
"""

import math
import statistics
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import peft
import torch
import transformers
from huggingface_hub import snapshot_download

from gpt2_peers import Model, gradus, load, logprobs
from llama_cpp_programs import llama_cpp_programs, run
from model_peers import STORY, llama3_rope, random_model, save_tokenizer

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
RANDOM: dict[str, tuple[str, dict[str, object]]] = {
    "GPT-2": ("gpt2", {"n_inner": 96, "tie_word_embeddings": False}),
    "Llama 2": (
        "llama",
        {"num_key_value_heads": 4, "rope_scaling": {"type": "linear", "factor": 2.0}},
    ),
    "Llama 3": (
        "llama",
        {"rope_parameters": llama3_rope(), "attention_bias": True, "mlp_bias": True},
    ),
    "Qwen2": ("qwen2", {"num_key_value_heads": 1}),
    "Qwen3": ("qwen3", {"head_dim": 16, "tie_word_embeddings": True}),
}


def perplexity(scores: list[float]) -> float:
    return math.exp(-statistics.fmean(scores))


class Checker:
    def __init__(self, build: Path, scratch: Path, programs: Path | None) -> None:
        self.build, self.scratch, self.programs = build, scratch, programs
        self.text = scratch / "text.txt"
        self.failures = 0

    def judge(self, name: str, passed: bool, detail: str = "") -> None:
        print(f"{'ok    ' if passed else 'FAILED'} {name}{detail and ': '}{detail}", flush=True)
        self.failures += not passed

    def score(self, model: Path, *options: object) -> tuple[list[int], list[float]]:
        found = gradus(self.build, "score", "--model", model, "--text", self.text, *options)
        return found["ids"], found["logprobs"]

    def quantize(self, model: Path, kind: str) -> Path:
        out = self.scratch / f"ours-{kind}.gguf"
        gradus(
            self.build, "quantize", "--model", model, "--type", kind, "--out", out, "--overwrite"
        )
        return out

    def check_score(self, name: str, theirs: Model, folder: Path, *options: object) -> list[float]:
        ids, ours = self.score(folder, *options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        same_ids = ids == tokenizer(self.text.read_text())["input_ids"]
        gap = float((torch.tensor(ours) - torch.tensor(logprobs(theirs, ids))).abs().max())
        self.judge(name, same_ids and gap <= 1e-3, f"{len(ours)} values within {gap:.1e}")
        return ours

    def check_in_llama_cpp(self, name: str, folder: Path, programs: Path) -> None:
        """llama-debug saves a prompt's ids, and the logits after the last of them."""
        prompt = self.text.read_text()[:200]
        ids = transformers.AutoTokenizer.from_pretrained(folder)(prompt)["input_ids"]
        expected = load(folder)(torch.tensor([ids])).logits[0, -1].detach().numpy()
        for kind, tolerance in {"f16": 0.01, "q8_0": 0.25}.items():
            words = ["-m", self.quantize(folder, kind), "-p", prompt, "-t", 1, "--save-logits"]
            run(programs / "llama-debug", *words, "--logits-output-dir", self.scratch)
            saved = f"{self.scratch}/llamacpp-ours-{kind}"
            gap = np.abs(np.fromfile(f"{saved}.bin", np.float32) - expected).max()
            passed = np.fromfile(f"{saved}-tokens.bin", np.int32).tolist() == ids
            self.judge(f"{name} in {kind}, in llama.cpp", passed and gap <= tolerance, f"{gap:.1e}")

    def check_training(self, name: str, folder: Path) -> None:
        """From a GGUF file, whose rows may be in another order than peft's and transformers'."""
        out = self.scratch / f"{name} tuned"
        words = ["finetune", "--model", self.quantize(folder, "f16"), "--text", self.text]
        words += ["--steps", 3, "--lr", 0.02, "--context", 16, "--no-fuse", "--out", out]
        gradus(self.build, *words)
        adapted = peft.PeftModel.from_pretrained(load(folder), out).eval()
        before = self.check_score(f"{name}, our adapter in peft", adapted, folder, "--adapter", out)
        self.judge(f"{name}, it has learned", sum(before) > sum(self.score(folder)[1]) + 1)
        gradus(self.build, *words, "--resume", "--merge")
        after = self.check_score(f"{name}, merged", load(out), out)
        self.judge(f"{name}, merged as adapted", math.dist(before, after) <= 1e-3)

    def check_adapter_of_peft(self, name: str, folder: Path, family: str) -> None:
        model = load(folder)
        targets = ["c_attn", "c_fc"] if family == "gpt2" else ["q_proj", "k_proj", "up_proj"]
        config = peft.LoraConfig(
            target_modules=targets + ([] if model.config.tie_word_embeddings else ["lm_head"]),
            layers_to_transform=[1],
            init_lora_weights=False,
            fan_in_fan_out=family == "gpt2",
        )
        adapted = peft.get_peft_model(model, config).eval()
        adapted.save_pretrained(str(self.scratch / "peft"))
        self.check_score(
            f"{name}, peft's adapter", adapted, folder, "--adapter", self.scratch / "peft"
        )

    def check_random_models(self) -> None:
        self.text.write_text(STORY.read_text()[:400])
        for name, (family, settings) in RANDOM.items():
            folder = self.scratch / name
            random_model(family, **settings).save_pretrained(folder)
            save_tokenizer(family, folder)
            self.check_score(name, load(folder), folder)
            self.check_adapter_of_peft(name, folder, family)
            self.check_training(name, folder)
            if self.programs:
                self.check_in_llama_cpp(name, folder, self.programs)

    def check_quantized(self, half: Path, kind: str, programs: Path, full: list[float]) -> None:
        path = self.scratch / f"{kind}.gguf"
        run(programs / "llama-quantize", half, path, kind, 2)
        ids, ours = self.score(path)
        model = transformers.AutoModelForCausalLM.from_pretrained(
            self.scratch, gguf_file=path.name, dtype=torch.float32
        )
        theirs = logprobs(model.eval(), ids)
        gap = float((torch.tensor(ours) - torch.tensor(theirs)).abs().mean())
        self.judge(f"SmolLM2 in {kind}", gap <= 0.08, f"within {gap:.3f} on average")
        ratio = perplexity(ours) / perplexity(theirs)
        detail = f"{perplexity(ours):.2f} for {perplexity(theirs):.2f}"
        self.judge("its perplexity", abs(ratio - 1) <= 0.01, detail)
        if kind == "Q8_0":
            self.judge(
                "it is the same model", abs(perplexity(theirs) / perplexity(full) - 1) <= 0.02
            )
        if kind != "Q4_K_M":
            own = self.score(self.quantize(half, kind.lower()))[1]
            self.judge("our file scores as llama-quantize's does", own == ours)

    def check_smollm2(self) -> None:
        files = ["*.json", "model.safetensors"]
        folder = Path(snapshot_download(NAME, allow_patterns=files, ignore_patterns=["*/*"]))
        self.text.write_text(STORY.read_text())
        full = self.check_score("SmolLM2", load(folder), folder)
        if self.programs:
            half = self.quantize(folder, "f16")
            for kind in ("Q8_0", "Q4_0", "Q4_K_M"):
                self.check_quantized(half, kind, self.programs, full)


def main() -> int:
    build = Path(sys.argv[1])
    if not (build / "bin/gradus").exists():
        print("skipped: this build has no gradus program")
        return 77
    torch.manual_seed(0)
    transformers.logging.disable_progress_bar()
    warnings.filterwarnings("ignore", module="peft")
    with tempfile.TemporaryDirectory() as scratch:
        checker = Checker(build, Path(scratch), llama_cpp_programs())
        checker.check_random_models()
        checker.check_smollm2()
    if not checker.programs:
        print("skipped: the quantized files need llama.cpp; put micromamba or conda on the PATH")
    return 1 if checker.failures else 0 if checker.programs else 77


if __name__ == "__main__":
    sys.exit(main())
