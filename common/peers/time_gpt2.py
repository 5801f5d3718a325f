#!/usr/bin/env python3
"""Time `gradus` beside each mode of PyTorch on GPT-2 124M, in f32 on two threads.

`training` is AdamW on every weight, on 4 x 64 tokens with no dropout, and `long` the same on
1 x 1,024; a run's time is its fastest step. `decoding` is 64 greedy tokens with a KV cache, the
prompt's pass included. `growth` trains a narrow GPT-2 on ever longer sequences, for its memory.
The contenders take turns, each run in a new process. The model is a download of 550 MB.
"""

import argparse
import json
import resource
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from pytorch_modes import MODES, require_good_compiler, run_contender, training_step

STORY = Path(__file__).resolve().parents[2] / "03-tensors/examples/lighthouse.txt"
PROMPT, PROMPT_IDS = "The old man", [464, 1468, 582]
STEPS, TOKENS = 6, 64
BATCHES = {"training": "4x64", "long": "1x1024"}
GROWING_LENGTHS = [1024, 2048, 4096, 8192]
TINY_TOKENIZER = STORY.parents[2] / "08-fusion-codegen/tests/samples/tiny-gpt2/tokenizer.json"


def pytorch_training(folder: Path, mode: str, batch: int, length: int) -> float:
    import torch

    from gpt2_peers import load

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.gpt = load(folder)

        def forward(self, tokens: torch.Tensor) -> torch.Tensor:
            return torch.flatten(self.gpt(tokens, use_cache=False).logits, 0, 1)

    model = Logits()
    step, seconds = training_step(model, mode), []
    for tokens in torch.randint(model.gpt.config.vocab_size, (STEPS, batch, length + 1)):
        start = time.perf_counter()
        step(tokens[:, :-1].contiguous(), tokens[:, 1:].flatten()).item()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def pytorch_decoding(folder: Path, mode: str) -> float:
    import torch
    import transformers

    from gpt2_peers import load

    model = load(folder)
    forward = model if mode == "eager" else torch.compile(model, dynamic=False)
    with torch.no_grad():
        for _ in range(2):  # the first warms up
            cache = (
                transformers.DynamicCache()
                if mode == "eager"
                else transformers.StaticCache(model.config, len(PROMPT_IDS) + TOKENS)
            )
            start, tokens = time.perf_counter(), torch.tensor([PROMPT_IDS])
            for step in range(TOKENS):
                logits = (forward if step else model)(tokens, past_key_values=cache).logits
                tokens = logits[:, -1:].argmax(-1)
    return time.perf_counter() - start


def gradus_training(program: Path, folder: Path, batch: int, length: int) -> float:
    story = STORY.read_text()
    with tempfile.NamedTemporaryFile("w") as text:
        text.write(story * (1 + batch * length // len(story.split())))  # a word is a token or more
        text.flush()
        words = ["finetune", "--text", text.name, "--lora-rank", "0", "--steps", str(STEPS)]
        words += ["--batch", str(batch), "--context", str(length)]
        return float(min(run_gradus(program, folder, *words)["step_seconds"]))


def gradus_decoding(program: Path, folder: Path) -> float:
    words = ["generate", "--prompt", PROMPT, "--temperature", "0", "--tokens", str(TOKENS)]
    result = run_gradus(program, folder, *words)
    assert result["prompt_ids"] == PROMPT_IDS and len(result["ids"]) == TOKENS
    return float(TOKENS / result["tokens_per_second"])


def be_contender(program: Path, folder: Path, work: str, mode: str) -> None:
    """Print the seconds, and the most GiB that were resident. Training's `work` is like "4x64"."""
    if work == "decoding":
        ours = mode == "gradus"
        seconds = gradus_decoding(program, folder) if ours else pytorch_decoding(folder, mode)
    elif mode == "gradus":
        seconds = gradus_training(program, folder, *map(int, work.split("x")))
    else:
        seconds = pytorch_training(folder, mode, *map(int, work.split("x")))
    who = resource.RUSAGE_CHILDREN if mode == "gradus" else resource.RUSAGE_SELF
    print(seconds, resource.getrusage(who).ru_maxrss / 2**20)


def run_gradus(program: Path, folder: Path, *words: str) -> Any:  # noqa: ANN401
    command = [str(program), *words, "--model", str(folder), "--device", "cpu", "--json"]
    return json.loads(run_contender(command, 2))


def contend(build: Path, folder: Path, work: str, mode: str) -> list[float]:
    command = [sys.executable, __file__, str(build), "--model", str(folder), "--contender"]
    return [float(x) for x in run_contender([*command, work, mode], 2).split()]


def compare(build: Path, folder: Path, work: str, rounds: int) -> None:
    modes = ["gradus", *(MODES if work in BATCHES else ["eager", "compiled"])]
    runs = [
        [contend(build, folder, BATCHES.get(work, work), mode) for mode in modes]
        for _ in range(rounds)
    ]
    ours = min(row[0][0] for row in runs)
    for i, mode in enumerate(modes):
        name = f"PyTorch {MODES[mode] if work in BATCHES else mode}" if i else "Gradus"
        best, memory = (min(row[i][k] for row in runs) for k in range(2))
        median = statistics.median(row[i][0] / row[0][0] for row in runs)
        print(f"{work:<10}{name:<32}{best:>8.3f}{best / ours:>7.2f}{median:>8.2f}{memory:>7.2f}")


def compare_growth(build: Path) -> None:
    """Two layers, with two heads of 64 and a vocabulary of 320: little but attention can grow."""
    make = (
        "import sys, transformers as t; t.GPT2LMHeadModel(t.GPT2Config(vocab_size=320, n_embd=128,"
        f" n_positions={GROWING_LENGTHS[-1]}, n_layer=2, n_head=2)).save_pretrained(sys.argv[1])"
    )
    with tempfile.TemporaryDirectory() as folder:
        run_contender([sys.executable, "-c", make, folder], 1)
        shutil.copy(TINY_TOKENIZER, folder)
        for length in GROWING_LENGTHS:
            runs = [contend(build, Path(folder), f"1x{length}", m) for m in ("gradus", "fused")]
            for name, (seconds, memory) in zip(("Gradus", "PyTorch"), runs, strict=True):
                label, ratio = f"{name}, 1 x {length}", seconds / runs[0][0]
                print(f"{'growth':<10}{label:<32}{seconds:>8.3f}{ratio:>7.2f}{memory:>15.3f}")


def time_first_token(program: Path, folder: Path, rounds: int) -> None:
    seconds = []
    for _ in range(1 + rounds):
        start = time.perf_counter()
        run_gradus(program, folder, "generate", "--prompt", PROMPT, "--tokens", "1")
        seconds.append(time.perf_counter() - start)
    print(f"one token, from start to exit: {min(seconds[1:]):.2f} to {max(seconds[1:]):.2f} s")


def main() -> None:
    workloads = [*BATCHES, "growth", "decoding", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=STORY.parents[2] / "build")
    parser.add_argument("--model", type=Path, help="its folder, in place of the download")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--contender", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    program = options.build.resolve() / "bin/gradus"
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.contender:
        be_contender(program, options.model, *options.contender)
        return

    if not program.is_file():
        sys.exit(f"time_gpt2: {program} is missing: build Gradus, or name its build folder")
    require_good_compiler()
    # In another process, so that this one holds no threads.
    fetch = "from gpt2_peers import download; print(download('openai-community/gpt2'))"
    here = str(Path(__file__).parent)
    folder = options.model or Path(
        run_contender([sys.executable, "-c", fetch], 1, PYTHONPATH=here).strip()
    )
    print("The best time, its ratio to Gradus's, the median of the rounds' ratios, and peak memory")
    print(f"{'':<42}{'seconds':>8}{'ratio':>7}{'median':>8}{'GiB':>7}")
    for work in options.only:
        if work == "start":
            time_first_token(program, folder, options.rounds)
        elif work == "growth":
            compare_growth(options.build)
        else:
            compare(options.build, folder, work, options.rounds)


if __name__ == "__main__":
    main()
