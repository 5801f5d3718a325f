"""Time SmolLM2-135M in three quantized files beside a native build of llama.cpp.

Usage: time_llama.py [BUILD] [--rounds N] [--threads N]

The first run builds llama-bench for this processor, which takes several minutes, and makes the
files. Both stay in the user's cache. llama.cpp runs with and without its flash attention, and each
of its figures is the better of the two. check_models.py checks the results on such files.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download

from llama_cpp_programs import llama_cpp_programs, run
from llama_cpp_source import llama_cpp_source

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
KINDS = ("Q8_0", "Q4_0", "Q4_K_M")
RUNS = 2  # in each process, after its warm-up


@dataclass
class Figures:
    prompt: float  # tokens a second
    decoding: float
    mebibytes: float


def native_bench() -> Path:
    source = llama_cpp_source()
    build = source / "build-native"
    program = build / "bin/llama-bench"
    if not program.exists():
        print(f"building llama-bench in {build}", file=sys.stderr)
        unwanted = ("OPENSSL", "BUILD_SERVER", "BUILD_APP", "USE_PREBUILT_UI", "BUILD_TESTS")
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON"]
        run("cmake", "-S", source, "-B", build, *options, *(f"-DLLAMA_{x}=OFF" for x in unwanted))
        run("cmake", "--build", build, "--target", "llama-bench", "--parallel", os.cpu_count())
    return program


def model_file(gradus: Path, kind: str) -> Path:
    programs = llama_cpp_programs()
    if not programs:
        sys.exit("making the files needs llama-quantize, and so micromamba or conda on the PATH")
    path = programs.parent / f"smollm2-{kind}.gguf"
    if not path.exists():
        folder = snapshot_download(
            NAME, allow_patterns=["*.json", "model.safetensors"], ignore_patterns=["*/*"]
        )
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            half, fresh = Path(scratch, "f16.gguf"), Path(scratch, path.name)
            run(gradus, "quantize", "--model", folder, "--type", "f16", "--out", half)
            run(programs / "llama-quantize", half, fresh, kind)
            fresh.rename(path)
    return path


def measure(command: list[object], threads: int) -> tuple[str, float]:
    """What a process printed, and its peak resident memory in MiB, mapped files included."""
    with tempfile.NamedTemporaryFile("r") as peak:
        process = subprocess.run(
            ["time", "--format=%M", f"--output={peak.name}", *map(str, command)],
            env=os.environ | {"OMP_NUM_THREADS": str(threads)},
            capture_output=True,
            text=True,
        )
        if process.returncode != 0:
            sys.exit(f"{command[0]} failed:\n{process.stderr}")
        return process.stdout, int(peak.read()) / 1024


def time_gradus(build: Path, model: Path, threads: int) -> Figures:
    output, peak = measure([build / "bin/08-language-speed", model, "fused:cpu", RUNS], threads)
    return Figures(**json.loads(output), mebibytes=peak)


def time_llama(bench: Path, model: Path, threads: int, flash: str) -> Figures:
    sizes = ["-p", 512, "-n", 128, "-t", threads, "-r", RUNS]
    output, peak = measure([bench, "-m", model, *sizes, "-fa", flash, "-o", "json"], threads)
    prompt, decoding = (max(test["samples_ts"]) for test in json.loads(output))
    return Figures(prompt, decoding, peak)


def first_token(gradus: Path, model: Path, threads: int) -> float:
    """Seconds from the start of `gradus generate` until it exits after one token."""
    command: list[object] = [gradus, "generate", "--model", model, "--device", "cpu"]
    started = time.perf_counter()
    measure([*command, "--chat", "--prompt", "Why is the sky blue?", "--tokens", 1], threads)
    return time.perf_counter() - started


def best(rounds: list[Figures]) -> Figures:
    return Figures(
        max(each.prompt for each in rounds),
        max(each.decoding for each in rounds),
        min(each.mebibytes for each in rounds),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", default="build", type=Path)
    parser.add_argument("--rounds", default=5, type=int)
    parser.add_argument("--threads", default=2, type=int)
    chosen = parser.parse_args()
    gradus, bench, threads = chosen.build / "bin/gradus", native_bench(), chosen.threads
    models = {kind: model_file(gradus, kind) for kind in KINDS}

    print("| File | Prompt | llama.cpp | Ratio | Decoding | llama.cpp | Ratio ", end="")
    print("| MiB | llama.cpp | First token |\n" + "|---" * 10 + "|")
    prompts, decodings = [], []
    for kind, model in models.items():
        our_rounds, their_rounds, starts = [], [], []
        for _ in range(chosen.rounds):
            our_rounds.append(time_gradus(chosen.build, model, threads))
            their_rounds += [time_llama(bench, model, threads, flash) for flash in ("off", "on")]
            starts.append(first_token(gradus, model, threads))
        ours, theirs = best(our_rounds), best(their_rounds)
        prompts.append(ours.prompt / theirs.prompt)
        decodings.append(ours.decoding / theirs.decoding)
        print(
            f"| {kind} | {ours.prompt:.0f} | {theirs.prompt:.0f} | {prompts[-1]:.2f} "
            f"| {ours.decoding:.0f} | {theirs.decoding:.0f} | {decodings[-1]:.2f} "
            f"| {ours.mebibytes:.0f} | {theirs.mebibytes:.0f} | {min(starts):.2f} s |",
            flush=True,
        )
    prompt, decoding = map(statistics.geometric_mean, (prompts, decodings))
    print(f"| geometric mean | | | {prompt:.2f} | | | {decoding:.2f} | | | |")


if __name__ == "__main__":
    main()
