#!/usr/bin/env python3
"""Write the samples of every weight format, with the values that the gguf package finds in them.

weights.gguf holds, for each format F, random blocks as "F" and their values as "F values". It also
holds "input" and, for each format that can be encoded, the blocks of that as "input as F".
weights-big-endian.gguf has the random blocks of the formats that gguf can turn around. Its
converter asks before it does so: answer YES.
"""

import argparse
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Stored
from gguf.scripts.gguf_convert_endian import convert_byteorder

from gradus import Array

SAMPLES = Path(__file__).resolve().parents[2] / "03-tensors/tests/samples"
ENCODED = [Stored.F16, Stored.BF16, Stored.Q8_0, Stored.Q4_0, Stored.Q5_0, Stored.Q4_1, Stored.Q5_1]
FORMATS = [*ENCODED, Stored.Q4_K, Stored.Q5_K, Stored.Q6_K]
BIG_ENDIAN = [Stored.F16, Stored.BF16, Stored.Q8_0, Stored.Q4_0, Stored.Q4_K, Stored.Q6_K]


def random_blocks(random: np.random.Generator, stored: Stored, rows: int, width: int) -> Array:
    """Any bits that stand for finite values, so scales of every sign and size."""
    elements, size = gguf.GGML_QUANT_SIZES[stored]
    blocks = random.integers(0, 256, (2 * rows * width // elements + 8, size), np.uint8)
    with np.errstate(invalid="ignore"):
        finite = np.isfinite(gguf.dequantize(blocks, stored)).all(axis=1)
    return np.array(blocks[finite][: rows * width // elements].reshape(rows, -1))


def hard_inputs(random: np.random.Generator, rows: int) -> Array:
    """Rows of 32, of sizes from 1e-9 to 1e3. The first few hold ties of every kind."""
    sizes = 10 ** random.uniform(-9, 3, (rows, 1))
    values = (random.standard_normal((rows, 32)) * sizes).astype(np.float32)
    values[0] = 0
    values[1] = -0.0
    values[2] = [127, *np.arange(-15.5, 15)]  # halfway between steps of q8_0
    values[3] = [-16, *np.arange(-15.5, 15)]  # of q5_0
    values[4] = [8, *np.arange(-15, 16) / 2]  # and of q4_0
    values[5] = np.resize([3, -3, 1], 32)  # two extremes
    values[6] = -values[5]
    values[7] = 1 + np.arange(32) * 2.0**-11  # halfway between neighbours in f16 and bf16
    values[8] = [15, *np.arange(31) / 2]  # between steps of q4_1
    values[9] = [-16, 15, *np.arange(-15.5, 14)]  # and of q5_1
    return values


def write(path: Path, tensors: dict[str, tuple[Array, Stored]]) -> None:
    writer = gguf.GGUFWriter(path, "sample")
    writer.add_array("tokens", ["a", "", "Ġthe"])
    writer.add_array("types", [1, -2, 3])
    writer.add_uint32("u32", 4_000_000_000)
    writer.add_float32("f32", 0.1)
    writer.add_bool("bool", val=True)
    writer.add_int16("i16", -300)
    for name, (array, stored) in tensors.items():
        writer.add_tensor(name, array, raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    random = np.random.default_rng(0)
    inputs = hard_inputs(random, 23)
    tensors = {"input": (inputs, Stored.F32)}
    for stored in FORMATS:
        name, blocks = stored.name.lower(), random_blocks(random, stored, 2, 256)
        tensors[name] = blocks, stored
        tensors[f"{name} values"] = gguf.dequantize(blocks, stored), Stored.F32
        if stored in ENCODED:
            tensors[f"input as {name}"] = gguf.quantize(inputs, stored), stored
    write(SAMPLES / "weights.gguf", tensors)

    turned = SAMPLES / "weights-big-endian.gguf"
    write(turned, {stored.name.lower(): tensors[stored.name.lower()] for stored in BIG_ENDIAN})
    convert_byteorder(gguf.GGUFReader(turned, "r+"), argparse.Namespace(order="big", dry_run=False))


if __name__ == "__main__":
    main()
