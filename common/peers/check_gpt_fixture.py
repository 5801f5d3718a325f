#!/usr/bin/env python3
"""Hold the committed fixtures of the decoders and of attention to a fresh run of PyTorch."""

import sys

import torch

import make_attention_fixture
import make_decoder_fixture
import make_gpt_fixture
from check_fixtures import differences
from make_fixtures import ROOT


def main() -> None:
    rounding = 2 * torch.finfo(torch.float32).eps
    # transformers computes some steps in f32, whose rounding depends on the processor.
    tolerances = {
        make_gpt_fixture: rounding,
        make_attention_fixture: rounding,
        make_decoder_fixture: 1e-5,
    }
    for maker, tolerance in tolerances.items():
        committed = (ROOT / maker.PATH).read_text().splitlines()
        faults = list(differences(committed, maker.lines(), tolerance))
        if faults:
            advice = f"If it was changed, run common/peers/{maker.__name__}.py."
            sys.exit("\n".join([*faults, advice]))
        print(f"{maker.PATH} agrees with PyTorch {torch.__version__}")


if __name__ == "__main__":
    main()
