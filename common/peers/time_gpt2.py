#!/usr/bin/env python3
"""Time `gradus` beside each mode of PyTorch on GPT-2 124M, in f32 on two threads.

Training is AdamW on every weight, on 4 x 64 tokens with no dropout; a run's time is its fastest
step. Decoding is 64 greedy tokens with a KV cache, the prompt's pass included. The contenders take
turns, each run in a new process. The model is a download of 550 MB.
"""

import argparse
import json
import resource
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from pytorch_modes import MODES, require_good_compiler, run_contender, training_step

STORY = Path(__file__).resolve().parents[2] / "03-tensors/examples/lighthouse.txt"
PROMPT, PROMPT_IDS = "The old man", [464, 1468, 582]
STEPS, TOKENS = 6, 64


def pytorch_training(folder: Path, mode: str) -> float:
    import torch

    from gpt2_peers import load

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.gpt = load(folder)

        def forward(self, tokens: torch.Tensor) -> torch.Tensor:
            return torch.flatten(self.gpt(tokens, use_cache=False).logits, 0, 1)

    step, seconds = training_step(Logits(), mode), []
    for tokens in torch.randint(50257, (STEPS, 4, 65)):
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


def be_contender(program: Path, folder: Path, work: str, mode: str) -> None:
    """Print the seconds, and the most GiB that were resident."""
    if mode != "gradus":
        seconds = (pytorch_training if work == "training" else pytorch_decoding)(folder, mode)
    elif work == "training":
        words = ["finetune", "--text", str(STORY), "--lora-rank", "0", "--steps", str(STEPS)]
        seconds = min(run_gradus(program, folder, *words)["step_seconds"])
    else:
        words = ["generate", "--prompt", PROMPT, "--temperature", "0", "--tokens", str(TOKENS)]
        result = run_gradus(program, folder, *words)
        assert result["prompt_ids"] == PROMPT_IDS and len(result["ids"]) == TOKENS
        seconds = TOKENS / result["tokens_per_second"]
    who = resource.RUSAGE_CHILDREN if mode == "gradus" else resource.RUSAGE_SELF
    print(seconds, resource.getrusage(who).ru_maxrss / 2**20)


def run_gradus(program: Path, folder: Path, *words: str) -> Any:  # noqa: ANN401
    command = [str(program), *words, "--model", str(folder), "--device", "cpu", "--json"]
    return json.loads(run_contender(command, 2))


def compare(build: Path, folder: Path, work: str, rounds: int) -> None:
    modes = ["gradus", *(MODES if work == "training" else ["eager", "compiled"])]
    command = [sys.executable, __file__, str(build), "--model", str(folder), "--contender", work]
    runs = [
        [[float(x) for x in run_contender([*command, mode], 2).split()] for mode in modes]
        for _ in range(rounds)
    ]
    ours = min(row[0][0] for row in runs)
    for i, mode in enumerate(modes):
        name = f"PyTorch {MODES[mode] if work == 'training' else mode}" if i else "Gradus"
        best, memory = (min(row[i][k] for row in runs) for k in range(2))
        median = statistics.median(row[i][0] / row[0][0] for row in runs)
        print(f"{work:<10}{name:<32}{best:>8.3f}{best / ours:>7.2f}{median:>8.2f}{memory:>7.2f}")


def time_first_token(program: Path, folder: Path, rounds: int) -> None:
    seconds = []
    for _ in range(1 + rounds):
        start = time.perf_counter()
        run_gradus(program, folder, "generate", "--prompt", PROMPT, "--tokens", "1")
        seconds.append(time.perf_counter() - start)
    print(f"one token, from start to exit: {min(seconds[1:]):.2f} to {max(seconds[1:]):.2f} s")


def main() -> None:
    workloads = ["training", "decoding", "start"]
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
        else:
            compare(options.build, folder, work, options.rounds)


if __name__ == "__main__":
    main()
