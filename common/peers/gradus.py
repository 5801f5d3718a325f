"""A small ctypes binding of libgradus, for the peer checks."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
CType = type[Any]

# In the order of gr_dtype. NumPy has no bf16, so such a tensor is read as f32.
DTYPES = ("float32", "float64", "float16", "bfloat16", "int32", "int64", "uint8")
MAX_RANK = 8


class GradusError(Exception):
    """The context's failure, which has been cleared."""


class Shape(ctypes.Structure):
    _fields_ = (("rank", c_int), ("sizes", c_int64 * MAX_RANK))

    @classmethod
    def of(cls, sizes: tuple[int, ...]) -> "Shape":
        return cls(len(sizes), sizes)

    def as_tuple(self) -> tuple[int, ...]:
        return tuple(self.sizes[: self.rank])


class Gradus:
    """One context in the library of a build folder. A tensor is its address."""

    def __init__(self, build: str | Path, device: str = "ref") -> None:
        path = Path(build, "lib", "libgradus.so")
        library = ctypes.CDLL(str(path.resolve())) if path.exists() else None
        if library is None or not hasattr(library, "gr_open"):
            print(f"skipped: {path} is missing, or does not hold chapter 03")
            sys.exit(77)
        self.library = library
        self.context: int = self.unchecked("gr_open", c_void_p, c_char_p)(device.encode())
        self.check()

    def unchecked(self, name: str, result: CType | None, *arguments: CType) -> Callable[..., Any]:
        return ctypes.CFUNCTYPE(result, *arguments)((name, self.library))

    def function(self, name: str, result: CType | None, *arguments: CType) -> Callable[..., Any]:
        """The C function with these types. A failure in it raises GradusError."""
        unchecked = self.unchecked(name, result, *arguments)

        def call(*values: object) -> object:
            returned = unchecked(*values)
            self.check()
            return returned

        return call

    def check(self) -> None:
        message = self.unchecked("gr_error_message", c_char_p, c_void_p)(self.context)
        if message:
            self.unchecked("gr_clear_error", None, c_void_p)(self.context)
            raise GradusError(message.decode(errors="replace"))

    def close(self) -> None:
        self.unchecked("gr_close", None, c_void_p)(self.context)

    def tensor(self, array: Array) -> int:
        """A copy of the array."""
        dense = np.asarray(array, order="C")
        make = self.function("gr_from", c_void_p, c_void_p, c_int, Shape, c_void_p)
        dtype = DTYPES.index(dense.dtype.name)
        return int(make(self.context, dtype, Shape.of(dense.shape), dense.ctypes.data))

    def cast(self, tensor: int, dtype: str) -> int:
        return int(self.function("gr_cast", c_void_p, c_void_p, c_int)(tensor, DTYPES.index(dtype)))

    def dtype(self, tensor: int) -> str:
        return DTYPES[int(self.function("gr_dtype_of", c_int, c_void_p)(tensor))]

    def array(self, tensor: int) -> Array:
        """A copy of the tensor."""
        if self.dtype(tensor) == "bfloat16":
            tensor = self.cast(tensor, "float32")
        shape = self.function("gr_shape_of", Shape, c_void_p)(tensor).as_tuple()
        array = np.empty(shape, self.dtype(tensor))
        read = self.function("gr_read", c_int, c_void_p, c_void_p, c_size_t)
        read(tensor, array.ctypes.data, array.nbytes)
        return array
