#!/usr/bin/env python3
"""Exchange files with numpy, safetensors and gguf, and require equal values on both sides."""

import ctypes
import itertools
import sys
import tempfile
from collections.abc import Iterator
from ctypes import byref, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import gguf
import numpy as np
import safetensors
import safetensors.torch
import torch
from gguf import GGMLQuantizationType as Stored

from gradus import DTYPES, Array, CType, Gradus, GradusError, Shape
from make_samples import METADATA, Tensors, write_gguf
from make_weight_samples import ENCODED, FORMATS, hard_inputs, random_blocks

# The last three are moved in several pieces, cut along different axes.
SHAPES = [(), (0, 3), (5,), (2, 3, 4), (2, 1, 2, 1, 2, 1, 2, 3), (301, 257), (2, 70001), (70001, 2)]
WIDENED = {"bool": "uint8", "int8": "int32", "int16": "int32", "uint16": "int32", "uint32": "int64"}
NUMPY_TYPES = [*(name for name in DTYPES if name != "bfloat16"), *WIDENED]
TEXTS = {"format": "pt", 'naïve "key"': "two\nlines, 日本語", "empty": ""}

random = np.random.default_rng(0)


class NamedTensor(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", c_void_p))


class NamedText(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("text", c_char_p))


class File:
    """A file that Gradus has open."""

    def __init__(self, gradus: Gradus, path: Path) -> None:
        self.gradus = gradus
        open_file = gradus.function("gr_file_open", c_void_p, c_void_p, c_char_p)
        self.handle = open_file(gradus.context, bytes(path))

    def __enter__(self) -> "File":
        return self

    def __exit__(self, *_: object) -> None:
        self.gradus.function("gr_file_close", None, c_void_p)(self.handle)

    def load(self, name: str) -> Array:
        load = self.gradus.function("gr_file_load", c_void_p, c_void_p, c_char_p)
        return self.gradus.array(load(self.handle, name.encode()))

    def map(self, name: str) -> Array:
        weights = self.gradus.function("gr_file_map", c_void_p, c_void_p, c_char_p)
        return self.gradus.array(weights(self.handle, name.encode()))

    def listing(self) -> dict[str, tuple[str, tuple[int, ...]]]:
        name = self.gradus.function("gr_file_name", c_char_p, c_void_p, c_int64)
        stored = self.gradus.function("gr_file_stored_type", c_char_p, c_void_p, c_int64)
        shape = self.gradus.function("gr_file_shape", Shape, c_void_p, c_int64)
        return {
            name(self.handle, index).decode(): (
                stored(self.handle, index).decode(),
                shape(self.handle, index).as_tuple(),
            )
            for index in range(
                self.gradus.function("gr_file_count", c_int64, c_void_p)(self.handle)
            )
        }

    def metadata(self, key: str) -> object:
        find = self.gradus.function("gr_file_metadata", c_void_p, c_void_p, c_char_p)
        return self.unpack(find(self.handle, key.encode()))

    def unpack(self, value: int) -> object:
        count = self.gradus.function("gr_metadata_count", c_int64, c_void_p)(value)
        items = [self.item(value, index) for index in range(count)]
        is_array = self.gradus.function("gr_metadata_is_array", c_bool, c_void_p)(value)
        return items if is_array else items[0]

    def item(self, value: int, index: int) -> object:
        def ask(kind: str, result: CType, out: c_size_t | c_int64 | c_double) -> int:
            get = self.gradus.function(f"gr_metadata_{kind}", result, c_void_p, c_int64, c_void_p)
            return int(get(value, index, byref(out)) or 0)

        length, integer, real = c_size_t(), c_int64(), c_double()
        if text := ask("string", c_void_p, length):
            return ctypes.string_at(text, length.value).decode()
        if ask("integer", c_bool, integer):
            return integer.value
        if ask("real", c_bool, real):
            return real.value
        inner = self.gradus.function("gr_metadata_array", c_void_p, c_void_p, c_int64)
        return self.unpack(inner(value, index))


def sample(dtype: str, shape: tuple[int, ...]) -> Array:
    """Random bits: the whole range of the type, with its subnormals and infinities."""
    bits = random.bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize)
    if dtype == "bool":
        return np.array(np.frombuffer(bits, np.uint8).reshape(shape) > 127)
    return np.frombuffer(bits, dtype).reshape(shape).copy()


def same(got: Array, wanted: Array) -> bool:
    dtype = WIDENED.get(wanted.dtype.name, wanted.dtype.name)
    return got.dtype.name == dtype and np.array_equal(got, wanted, equal_nan=True)


def as_array(tensor: torch.Tensor) -> Array:
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()


# Each check yields what it compared, and whether the two sides agreed.
Verdicts = Iterator[tuple[str, bool]]


def from_numpy(gradus: Gradus, path: Path) -> Verdicts:
    versions = itertools.cycle([(1, 0), (2, 0), (3, 0)])
    for dtype, shape, order, end in itertools.product(NUMPY_TYPES, SHAPES, "CF", "<>"):
        array = sample(dtype, shape)
        stored = array.astype(array.dtype.newbyteorder("<" if end == "<" else ">"))
        with path.open("wb") as out:
            laid_out = np.asarray(stored, order="C" if order == "C" else "F")
            np.lib.format.write_array(out, laid_out, version=next(versions))
        with File(gradus, path) as file:
            yield f"{end}{dtype} {shape} in order {order}", same(file.load("array"), array)


def from_safetensors(gradus: Gradus, path: Path) -> Verdicts:
    tensors = {
        f"{dtype} é {shape}": torch.from_numpy(sample(dtype, shape))
        for dtype, shape in itertools.product(NUMPY_TYPES, SHAPES)
    }
    tensors["bfloat16"] = torch.from_numpy(sample("float32", (301, 257))).bfloat16()
    safetensors.torch.save_file(tensors, path, TEXTS)
    with File(gradus, path) as file:
        yield "names", file.listing().keys() == tensors.keys()
        yield "metadata", {key: file.metadata(key) for key in TEXTS} == TEXTS
        for name, tensor in tensors.items():
            yield name, same(file.load(name), as_array(tensor))


def from_gguf(gradus: Gradus, path: Path) -> Verdicts:
    loadable = [Stored.F32, *FORMATS]
    integers = {"I8": "int8", "I16": "int16", "I32": "int32", "I64": "int64", "F64": "float64"}
    tensors: Tensors = {}
    wanted: dict[str, Array] = {}
    shapes = [(32,), (3, 2, 64), (777, 96), (2, 65600)]
    for stored, shape in itertools.product([Stored.F32, *ENCODED], shapes):
        name = f"{stored.name} {shape}"
        tensors[name] = gguf.quantize(random.standard_normal(shape, np.float32), stored), stored
        expanded = gguf.dequantize(*tensors[name])
        wanted[name] = expanded.astype(np.float16) if stored == Stored.F16 else expanded
    for name, dtype in integers.items():
        wanted[name] = sample(dtype, (3, 5))
        tensors[name] = wanted[name], Stored[name]
    others = [stored for stored in Stored if stored not in loadable and stored.name not in integers]
    for stored in others:
        tensors[stored.name] = sample("uint8", (3, gguf.GGML_QUANT_SIZES[stored][1])), stored

    for alignment in (None, 8, 4096):
        write_gguf(path, tensors, alignment)
        listing = {
            entry.name: (entry.tensor_type.name.lower(), tuple(entry.shape[::-1]))
            for entry in gguf.GGUFReader(path).tensors
        }
        with File(gradus, path) as file:
            yield f"the listing, aligned to {alignment}", file.listing() == listing
            for key, (value, _) in METADATA.items():
                yield f"key {key}", file.metadata(key) == value
            for name, array in wanted.items():
                yield f"{name}, aligned to {alignment}", same(file.load(name), array)
            for stored in others:
                try:
                    file.load(stored.name)
                    message = ""
                except GradusError as error:
                    message = str(error)
                yield f"refusing {stored.name}", f"{stored.name.lower()}, is not supp" in message


def decoded_weights(gradus: Gradus, path: Path) -> Verdicts:
    tensors = {stored.name: (random_blocks(random, stored, 301, 768), stored) for stored in FORMATS}
    write_gguf(path, tensors)
    with File(gradus, path) as file:
        for name, (blocks, stored) in tensors.items():
            bits = gguf.dequantize(blocks, stored).tobytes()
            yield f"{name}, mapped", file.map(name).tobytes() == bits
            yield f"{name}, loaded", file.load(name).astype(np.float32).tobytes() == bits


def encoded_weights(gradus: Gradus, _: Path) -> Verdicts:
    inputs = hard_inputs(random, 10_000)
    quantize = gradus.function("gr_quantize", c_void_p, c_void_p, c_char_p)
    for stored in ENCODED:
        ours = gradus.array(quantize(gradus.tensor(inputs), stored.name.lower().encode()))
        theirs = gguf.dequantize(gguf.quantize(inputs, stored), stored)
        yield stored.name, ours.tobytes() == theirs.tobytes()


def our_tensors(gradus: Gradus) -> Iterator[tuple[str, int, Array]]:
    """A tensor of each type and shape, and a transposed view of each matrix."""
    transpose = gradus.function("gr_transpose", c_void_p, c_void_p, c_int, c_int)
    for dtype, shape in itertools.product(DTYPES, SHAPES):
        array = sample("float32" if dtype == "bfloat16" else dtype, shape)
        tensor = gradus.cast(gradus.tensor(array), dtype)
        if dtype == "bfloat16":
            array = as_array(torch.from_numpy(array).bfloat16())
        yield f"{dtype} {shape}", tensor, array
        if len(shape) == 2:
            yield f"{dtype} {shape}ᵀ", transpose(tensor, 0, 1), array.T


def to_numpy(gradus: Gradus, path: Path) -> Verdicts:
    for name, tensor, array in our_tensors(gradus):
        gradus.function("gr_save_npy", c_int, c_void_p, c_char_p)(tensor, bytes(path))
        yield name, same(np.load(path), array)


def to_safetensors(gradus: Gradus, path: Path) -> Verdicts:
    ours = list(our_tensors(gradus))
    tensors = (NamedTensor * len(ours))(
        *(NamedTensor(name.encode(), tensor) for name, tensor, _ in ours)
    )
    texts = (NamedText * len(TEXTS))(
        *(NamedText(key.encode(), TEXTS[key].encode()) for key in TEXTS)
    )
    arguments = (c_void_p, c_char_p, c_void_p, c_size_t, c_void_p, c_size_t)
    save = gradus.function("gr_save_safetensors", c_int, *arguments)
    save(gradus.context, bytes(path), tensors, len(tensors), texts, len(texts))
    with safetensors.safe_open(path, "pt") as file:
        yield "names", sorted(file.keys()) == sorted(name for name, _, _ in ours)
        yield "metadata", file.metadata() == TEXTS
        for name, _, array in ours:
            theirs = file.get_tensor(name)
            yield f"the type of {name}", str(theirs.dtype) == f"torch.{name.split()[0]}"
            yield name, same(as_array(theirs), array)


def main() -> None:
    gradus = Gradus(sys.argv[1])
    faults = []
    with tempfile.TemporaryDirectory() as folder:
        reading = (from_numpy, from_safetensors, from_gguf, decoded_weights)
        for check in (*reading, encoded_weights, to_numpy, to_safetensors):
            verdicts = list(check(gradus, Path(folder, check.__name__)))
            wrong = [f"{check.__name__}: {what} differs" for what, equal in verdicts if not equal]
            print(f"{check.__name__}: {len(verdicts) - len(wrong)} of {len(verdicts)} agree")
            faults += wrong
    gradus.close()
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
