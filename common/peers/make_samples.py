#!/usr/bin/env python3
"""Write the small files of chapter 03's tests, each with the library that defines its format."""

from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors.torch
import torch
from gguf import GGMLQuantizationType as Stored
from gguf import GGUFValueType as Value

from gradus import Array

Tensors = dict[str, tuple[Array, Stored]]

SAMPLES = Path(__file__).resolve().parents[2] / "03-tensors/tests/samples"
MATRIX = np.array([[1, -2, 3], [0.5, 5, -6]], np.float32)

METADATA: dict[str, tuple[Any, Value]] = {
    "u8": (200, Value.UINT8),
    "i8": (-100, Value.INT8),
    "u16": (60000, Value.UINT16),
    "i16": (-30000, Value.INT16),
    "u32": (4_000_000_000, Value.UINT32),
    "i32": (-2_000_000_000, Value.INT32),
    "u64": (2**63 + 2048, Value.UINT64),
    "i64": (-(2**62) - 1, Value.INT64),
    "f32": (0.25, Value.FLOAT32),
    "f64": (0.1, Value.FLOAT64),
    "bool": (True, Value.BOOL),
    "string": ("naïve", Value.STRING),
    "tokens": (["a", "", "Ġthe", "x\0y"], Value.ARRAY),
    "scores": ([1.5, -2.5], Value.ARRAY),
    "nested": ([[1, 2], [3]], Value.ARRAY),
}


def write_gguf(
    path: Path,
    tensors: Tensors,
    alignment: int | None = None,
    order: gguf.GGUFEndian = gguf.GGUFEndian.LITTLE,
) -> None:
    """Each array is in its stored form: plain numbers, or the bytes of its blocks."""
    writer = gguf.GGUFWriter(path, "gpt2", endianess=order)
    if alignment:
        writer.add_custom_alignment(alignment)
    for key, (value, kind) in METADATA.items():
        writer.add_key_value(key, value, kind)
    for name, (array, stored) in tensors.items():
        writer.add_tensor(name, array, raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    SAMPLES.mkdir(exist_ok=True)
    for major, array in enumerate([MATRIX, np.asfortranarray(MATRIX), MATRIX.astype(">f8")], 1):
        with (SAMPLES / f"version{major}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(major, 0))

    matrix = torch.from_numpy(MATRIX)
    tensors = {"f32": matrix, "f16": matrix.half(), "bf16": matrix.bfloat16()}
    tensors |= {"scalar": torch.tensor(7), "empty": torch.zeros(0, 3), "mask": matrix > 0}
    safetensors.torch.save_file(tensors, SAMPLES / "sample.safetensors", {"format": "pt"})

    # Whole steps of a power of two survive quantizing. Q4_0's second scale is negative.
    steps = np.arange(32, dtype=np.float32)
    eight, four = 127 - 8 * steps, steps // 2 - 8
    plain: Tensors = {"f32": (MATRIX, Stored.F32), "f16": (MATRIX.astype(np.float16), Stored.F16)}
    blocks: Tensors = {
        "bf16": (gguf.quantize(MATRIX, Stored.BF16), Stored.BF16),
        "q8_0": (gguf.quantize(np.stack([eight, eight / 4]), Stored.Q8_0), Stored.Q8_0),
        "q4_0": (gguf.quantize(np.stack([four, four / -2]), Stored.Q4_0), Stored.Q4_0),
        "q4_k": (np.zeros((1, 144), np.uint8), Stored.Q4_K),
        "last": (np.arange(16, dtype=np.int32), Stored.I32),  # fills its 64 bytes: no padding
    }
    write_gguf(SAMPLES / "sample.gguf", plain | blocks, alignment=64)
    write_gguf(SAMPLES / "big-endian.gguf", plain, order=gguf.GGUFEndian.BIG)


if __name__ == "__main__":
    main()
