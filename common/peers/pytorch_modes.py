"""The ways in which PyTorch can run a training step, for the scripts that time it."""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

MODES = {
    "eager": "eager",
    "fused": "eager, fused AdamW",
    "compiled": "compiled, fused AdamW",
    "all-compiled": "compiled with AdamW",
}
Step = Callable[["torch.Tensor", "torch.Tensor"], "torch.Tensor"]


def require_good_compiler() -> None:
    """Exit unless torch.compile will have g++ 14. With 12 it quietly emits scalar code."""
    try:
        version = subprocess.check_output([os.environ.get("CXX", "g++"), "-dumpversion"], text=True)
    except (OSError, subprocess.CalledProcessError):
        version = "0"
    if int(re.split(r"\D", version)[0]) < 14:
        sys.exit(
            "torch.compile needs g++ 14 to be at its best. Get it with\n"
            "    micromamba create -p FOLDER --override-channels -c conda-forge gxx=14\n"
            "and set CXX=FOLDER/bin/g++"
        )


def training_step(model: "torch.nn.Module", mode: str) -> Step:
    """A function from a batch to its cross-entropy, which takes a step of AdamW at 1e-3."""
    import torch

    fused = mode in ("fused", "compiled")
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=fused or None)

    def forward(inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(model(inputs), labels)

    loss_of = torch.compile(forward, dynamic=False) if "compiled" in mode else forward
    update = torch.compile(optimizer.step) if mode == "all-compiled" else optimizer.step

    def step(inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        optimizer.zero_grad()
        loss = loss_of(inputs, labels)
        loss.backward()
        update()
        return loss

    return step


def run_contender(command: list[str], threads: int, **settings: str) -> str:
    """Run a command in a process of its own, and return what it printed."""
    counts = {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
    process = subprocess.run(
        command, env=os.environ | counts | settings, capture_output=True, text=True
    )
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{process.stderr}")
    return process.stdout
