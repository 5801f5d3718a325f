"""A small ctypes binding of the CUDA driver API, for running other compilers' PTX on gpusim."""

import ctypes
import sys
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Argument = Array | int | float | None  # device memory, an i32, an f32, a null pointer

JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE = 5, 6
MAX_DYNAMIC_SHARED_SIZE = 8


class DriverError(Exception):
    """A call that failed."""


class Driver:
    """The first device of a build folder's gpusim."""

    def __init__(self, build: str | Path) -> None:
        path = Path(build, "lib", "libgpusim.so")
        if not path.exists():
            print(f"skipped: {path} is missing; it is built where there is nvcc")
            sys.exit(77)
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

    def pass_in(self, argument: Argument) -> c_uint64 | c_int | c_float:
        if argument is None:
            return c_uint64(0)
        if isinstance(argument, int):
            return c_int(argument)
        if isinstance(argument, float):
            return c_float(argument)
        address, size = c_uint64(), c_size_t(argument.nbytes)
        self.call("cuMemAlloc_v2", byref(address), size)
        self.call("cuMemcpyHtoD_v2", address, c_void_p(argument.ctypes.data), size)
        return address

    def run(
        self,
        function: c_void_p,
        grid: tuple[int, int],
        threads: int,
        shared_bytes: int,
        arguments: Sequence[Argument],
    ) -> None:
        """Runs a kernel on copies of the arrays, which must be contiguous, and copies them back."""
        values = [self.pass_in(argument) for argument in arguments]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        self.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_SIZE, shared_bytes)
        shape = (*grid, 1, threads, 1, 1)
        self.call("cuLaunchKernel", function, *shape, shared_bytes, None, pointers, None)
        self.call("cuStreamSynchronize", None)
        for argument, value in zip(arguments, values, strict=True):
            if isinstance(argument, np.ndarray):
                host = c_void_p(argument.ctypes.data)
                self.call("cuMemcpyDtoH_v2", host, value, c_size_t(argument.nbytes))
                self.call("cuMemFree_v2", value)
