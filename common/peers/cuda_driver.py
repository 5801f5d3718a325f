"""A small ctypes binding of the CUDA driver API, for running other compilers' PTX on gpusim."""

import ctypes
import os
import sys
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class TensorMap:
    """A matrix for Hopper's copy engine, which moves a box of it at a time."""

    array: Array
    box: tuple[int, int]  # rows and columns
    swizzle: int  # a CUtensorMapSwizzle


# Device memory, a map, an i32, an i64, an f32, a null pointer.
Argument = Array | TensorMap | int | c_uint64 | float | None
Value = c_uint64 | c_int | c_float | ctypes.Array[ctypes.c_char]

JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE = 5, 6
MAX_DYNAMIC_SHARED_SIZE = 8
UNSIGNED_TYPES = {2: 1, 4: 2}  # the CUtensorMapDataType for each size of element


class DriverError(Exception):
    """A call that failed."""


class Driver:
    """The first device of a build folder's gpusim, as an H100 and with its default settings."""

    def __init__(self, build: str | Path) -> None:
        path = Path(build, "lib", "libgpusim.so")
        if not path.exists():
            print(f"skipped: {path} is missing; it is built where there is nvcc")
            sys.exit(77)
        for name in [name for name in os.environ if name.startswith("GPUSIM_")]:
            del os.environ[name]
        self.library = ctypes.CDLL(str(path.resolve()))
        context = c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name: str, *arguments: object) -> None:
        if result := self.library[name](*arguments):
            text = c_char_p(b"an unknown error")
            self.library.cuGetErrorName(result, byref(text))
            raise DriverError(f"{name} gave {(text.value or b'').decode()}")

    def load(self, ptx: str, name: str) -> c_void_p:
        """The kernel of that name."""
        module, function, log = c_void_p(), c_void_p(), ctypes.create_string_buffer(1024)
        options = (c_int * 2)(JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE)
        values = (c_void_p * 2)(ctypes.addressof(log), len(log))
        try:
            self.call("cuModuleLoadDataEx", byref(module), ptx.encode(), 2, options, values)
        except DriverError as error:
            raise DriverError(f"{error}: {log.value.decode()}") from None
        self.call("cuModuleGetFunction", byref(function), module, name.encode())
        return function

    def upload(self, array: Array) -> c_uint64:
        address, size = c_uint64(), c_size_t(array.nbytes)
        self.call("cuMemAlloc_v2", byref(address), size)
        self.call("cuMemcpyHtoD_v2", address, c_void_p(array.ctypes.data), size)
        return address

    def encode(self, matrix: TensorMap, address: c_uint64) -> Value:
        space = ctypes.create_string_buffer(256)
        encoded = (ctypes.c_char * 128).from_buffer(space, -ctypes.addressof(space) % 64)
        array = matrix.array
        sizes, strides = (c_uint64 * 2)(*array.shape[::-1]), (c_uint64 * 1)(array.strides[0])
        box, steps = (c_int * 2)(*matrix.box[::-1]), (c_int * 2)(1, 1)
        layout = (sizes, strides, box, steps, 0, matrix.swizzle, 0, 0)
        kind = UNSIGNED_TYPES[array.itemsize]
        self.call("cuTensorMapEncodeTiled", encoded, kind, 2, address, *layout)
        return encoded

    def pass_in(self, argument: Argument, uploaded: list[tuple[Array, c_uint64]]) -> Value:
        if argument is None:
            return c_uint64(0)
        if isinstance(argument, c_uint64):
            return argument
        if isinstance(argument, int):
            return c_int(argument)
        if isinstance(argument, float):
            return c_float(argument)
        array = argument.array if isinstance(argument, TensorMap) else argument
        address = self.upload(array)
        uploaded.append((array, address))
        return self.encode(argument, address) if isinstance(argument, TensorMap) else address

    def run(
        self,
        function: c_void_p,
        grid: tuple[int, int],
        threads: int,
        shared_bytes: int,
        arguments: Sequence[Argument],
    ) -> None:
        """Runs a kernel on copies of the arrays, which must be contiguous, and copies them back."""
        uploaded: list[tuple[Array, c_uint64]] = []
        values = [self.pass_in(argument, uploaded) for argument in arguments]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        self.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_SIZE, shared_bytes)
        shape = (*grid, 1, threads, 1, 1)
        self.call("cuLaunchKernel", function, *shape, shared_bytes, None, pointers, None)
        self.call("cuStreamSynchronize", None)
        for array, address in uploaded:
            host = c_void_p(array.ctypes.data)
            self.call("cuMemcpyDtoH_v2", host, address, c_size_t(array.nbytes))
            self.call("cuMemFree_v2", address)


def stored_as(values: Array, kind: str) -> Array:
    """A contiguous copy as "fp32", "fp16" or "bf16". NumPy holds the last as its bits."""
    if kind == "bf16":
        return (np.ascontiguousarray(values, np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return np.ascontiguousarray(values, np.float32 if kind == "fp32" else np.float16)
