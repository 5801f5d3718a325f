#!/usr/bin/env python3
"""Hold `gradus train` to PyTorch, and ONNX Runtime and the exported C to `gradus predict`."""

import csv
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file

from gpt2_peers import gradus

Table = NDArray[np.float64]


def check_exports(build: Path, model: Path, data: Path, rows: Table) -> bool:
    expected = [
        str(x) for x in gradus(build, "predict", "--model", model, "--data", data)["labels"]
    ]
    source, graph, program = (model.with_suffix(suffix) for suffix in (".c", ".onnx", ".run"))
    gradus(build, "export", "--model", model, "--format", "c", "--out", source)
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.run([*compiler, "-O2", source, "-o", program, "-lm"], check=True)
    lines = "".join(",".join(map(repr, row)) + "\n" for row in rows.tolist())
    said = subprocess.check_output([program], input=lines, text=True)
    from_c = [record[0] for record in csv.reader(said.splitlines())]

    gradus(build, "export", "--model", model, "--format", "onnx", "--out", graph)
    onnx.checker.check_model(graph, full_check=True)
    runtime = onnxruntime.InferenceSession(graph)
    names = json.loads(runtime.get_modelmeta().custom_metadata_map["classes"])
    classes = runtime.run(["classes"], {"features": rows.astype(np.float32)})[0]

    size = program.stat().st_size
    agree = from_c == expected == [names[i] for i in classes] and len(set(expected)) > 2
    print(f"{data.name}: {len(expected)} predictions agree: {agree}; the program has {size} bytes")
    return agree and size < 2_000_000


def check_csv(build: Path, scratch: Path, random: np.random.Generator) -> bool:
    plain = random.normal(size=(300, 4))
    rows, names = plain * [1, 100, 0.01, 5] + [0, 2000, 1, -7], ['a "b"', "ünï??/", "c\\"]
    lines = ["w;x;kind;y;z"]
    for (w, x, y, z), kind in zip(rows.tolist(), plain[:, :3].argmax(1), strict=True):
        lines.append(f"{w};{x};{names[kind]};{y};{z}".replace(".", ","))
    data, model = scratch / "table.csv", scratch / "table.safetensors"
    data.write_text("\r\n".join(lines), encoding="utf-16")
    gradus(build, "train", "--data", data, "--label", "kind", "--hidden", "9,7", "--out", model)
    return check_exports(build, model, data, rows)


def check_idx(build: Path, scratch: Path, random: np.random.Generator) -> bool:
    """From PyTorch's own starting weights, through an epoch with a short last batch."""
    folder, model, start = (
        scratch / "idx",
        scratch / "idx.safetensors",
        scratch / "start.safetensors",
    )
    folder.mkdir()
    pixels = random.integers(0, 256, (300, 28, 28), dtype=np.uint8)
    labels = (np.arange(300) % 10).astype(np.uint8)
    pixels[np.arange(300), labels] = 255
    for part in ("train", "t10k"):
        for name, array in (("images-idx3", pixels), ("labels-idx1", labels)):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            (folder / f"{part}-{name}-ubyte").write_bytes(header + array.tobytes())

    net = torch.nn.Sequential(torch.nn.Linear(784, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10))
    save_file(net.state_dict(), start)
    optimizer, losses = torch.optim.AdamW(net.parameters()), []
    for rows in torch.arange(300).split(128) * 2:
        optimizer.zero_grad()
        logits = net(torch.from_numpy(pixels)[rows].flatten(1) / 255)
        loss = torch.nn.functional.cross_entropy(logits, torch.from_numpy(labels)[rows].long())
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    options = ["--data", folder, "--init", start, "--no-shuffle", "--out", model]
    ours = gradus(build, "train", *options, "--epochs", 2)["losses"]
    gap = float(np.abs(np.array(ours) - losses).max())
    print(f"{len(ours)} losses are within {gap:.1e} of PyTorch's")
    gradus(build, "train", *options, "--epochs", 10, "--resume")
    net.load_state_dict(load_file(model))
    return check_exports(build, model, folder, pixels.reshape(300, -1).astype(float)) and gap < 1e-5


def main() -> int:
    build = Path(sys.argv[1])
    if not (build / "bin/gradus").exists():
        print("skipped: this build has no gradus program")
        return 77
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        passed = [check(build, Path(scratch), random) for check in (check_csv, check_idx)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
