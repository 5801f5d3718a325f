#!/usr/bin/env python3
"""Hold the committed fixtures of the GPT and of attention to a fresh run of PyTorch."""

import sys

import torch

import make_attention_fixture
import make_gpt_fixture
from check_fixtures import differences
from make_fixtures import ROOT


def main() -> None:
    for maker in (make_gpt_fixture, make_attention_fixture):
        committed = (ROOT / maker.PATH).read_text().splitlines()
        faults = list(differences(committed, maker.lines(), 2 * torch.finfo(torch.float32).eps))
        if faults:
            advice = f"If it was changed, run common/peers/{maker.__name__}.py."
            sys.exit("\n".join([*faults, advice]))
        print(f"{maker.PATH} agrees with PyTorch {torch.__version__}")


if __name__ == "__main__":
    main()
