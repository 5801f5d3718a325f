#!/usr/bin/env python3
"""Hold the committed GPT fixture to a fresh run of PyTorch."""

import sys

import torch

from check_fixtures import differences
from make_fixtures import ROOT
from make_gpt_fixture import PATH, lines


def main() -> None:
    committed = (ROOT / PATH).read_text().splitlines()
    faults = list(differences(committed, lines(), 2 * torch.finfo(torch.float32).eps))
    if faults:
        sys.exit("\n".join([*faults, "If it was changed, run common/peers/make_gpt_fixture.py."]))
    print(f"{PATH} agrees with PyTorch {torch.__version__}")


if __name__ == "__main__":
    main()
