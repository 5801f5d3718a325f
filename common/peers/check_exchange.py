#!/usr/bin/env python3
"""Share memory with numpy, PyTorch and pyarrow, comparing addresses and counting releases.

Usage: check_exchange.py BUILD_FOLDER
"""

import ctypes
import sys
import weakref
from ctypes import c_char_p, c_int, c_void_p, py_object, pythonapi
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import torch
from torch.utils import dlpack

from gradus import Array, Gradus, GradusError

Source: TypeAlias = "Array | torch.Tensor | pa.Array | pa.RecordBatch"
Release = ctypes.CFUNCTYPE(None, c_void_p)
DLPACK_CAPSULE = b"dltensor_versioned"
USED_CAPSULE = b"used_dltensor_versioned"
DELETER_OFFSET = 16  # in a DLManagedTensorVersioned
RELEASE_OFFSET = 64  # in an ArrowArray


capsule_new = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", pythonapi)
)
capsule_rename = ctypes.PYFUNCTYPE(c_int, py_object, c_char_p)(("PyCapsule_SetName", pythonapi))


class Counter:
    """Counts the calls of the release function whose pointer is stored at an address."""

    def __init__(self, address: int) -> None:
        slot = c_void_p.from_address(address)
        self.calls = 0
        self.original = Release(slot.value or 0)
        self.callback = Release(self.count)
        slot.value = ctypes.cast(self.callback, c_void_p).value

    def count(self, owner: int) -> None:
        self.calls += 1
        self.original(owner)


class Export:
    """A DLManagedTensorVersioned, as from_dlpack wants to be handed one."""

    def __init__(self, managed: int) -> None:
        self.managed = managed

    def __dlpack__(self, **_: object) -> Any:  # noqa: ANN401 (a capsule has no public type)
        return capsule_new(self.managed, DLPACK_CAPSULE, None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)


class Context(Gradus):
    """An open device, which remembers a counter for everything that it imported."""

    def __init__(self, build: str) -> None:
        super().__init__(build)
        self.counters: list[Counter] = []

    def call(self, name: str, result: type, *pointers: int) -> int:
        return int(self.function(name, result, *[c_void_p] * len(pointers))(*pointers))

    def take(self, source: Source) -> int:
        if hasattr(source, "__arrow_c_array__"):
            capsules = source.__arrow_c_array__()
            schema, array = map(capsule_pointer, capsules, (b"arrow_schema", b"arrow_array"))
            self.counters.append(Counter(array + RELEASE_OFFSET))
            return self.call("gr_from_arrow", c_void_p, self.context, schema, array)
        capsule = source.__dlpack__(max_version=(1, 0))
        managed = capsule_pointer(capsule, DLPACK_CAPSULE)
        capsule_rename(capsule, USED_CAPSULE)
        self.counters.append(Counter(managed + DELETER_OFFSET))
        return self.call("gr_from_dlpack", c_void_p, self.context, managed)

    def lend(self, tensor: int) -> Export:
        return Export(self.call("gr_to_dlpack", c_void_p, tensor))

    def through(self, source: Source) -> Array:
        """What numpy sees of `source` after it has been a tensor."""
        return np.from_dlpack(self.lend(self.take(source)))

    def refuses(self, source: Source, cause: str) -> None:
        try:
            tensor = self.take(source)
            self.call("gr_add_to", c_int, tensor, tensor)
        except GradusError as error:
            expect(cause in str(error), f"'{error}' to say '{cause}'")
        else:
            expect(False, f"a failure that says '{cause}'")


def expect(holds: object, what: str) -> None:
    if not holds:
        sys.exit(f"expected {what}")


def expect_shared(got: Array, values: Array, address: int) -> None:
    np.testing.assert_array_equal(got, values, strict=True)
    expect(got.ctypes.data == address, f"{got!r} at {address:#x}, not {got.ctypes.data:#x}")


def check_numpy(context: Context) -> None:
    for dtype in ("f2", "f4", "f8", "i4", "i8", "u1"):
        whole = np.arange(24).astype(dtype).reshape(4, 6)
        for view in (whole, whole.T, whole[1:, 1::2], whole[2, 3, ...]):
            expect_shared(context.through(view), view, view.ctypes.data)
            expect(context.counters[-1].calls == 0, "no release while the tensor lives")
        np.testing.assert_array_equal(context.through(whole[::-1]), whole[::-1])

    array = np.ones(3, np.float32)
    tensor = context.take(array)
    context.call("gr_add_to", c_int, tensor, tensor)
    expect(array.tolist() == [2, 2, 2], "numpy to see a write to the tensor")

    ours = context.call("gr_add", c_void_p, tensor, tensor)
    np.from_dlpack(context.lend(ours))[:] = 5
    context.call("gr_assign", c_int, tensor, ours)
    expect(array.tolist() == [5, 5, 5], "the tensor to see a write by numpy")

    array.flags.writeable = False
    context.refuses(array, "read-only")
    expect(not context.through(array).flags.writeable, "a read-only export")
    context.refuses(np.ones(2, np.complex64), "complex64")


def check_torch(context: Context) -> None:
    for dtype in (torch.float32, torch.bfloat16, torch.int64):
        view = torch.arange(24).to(dtype).reshape(4, 6)[1:, ::2].T
        back = dlpack.from_dlpack(context.lend(context.take(view)))
        expect(back.dtype == dtype and torch.equal(back, view), f"{view}, not {back}")
        expect(back.data_ptr() == view.data_ptr(), "PyTorch's own address")


def check_arrow(context: Context) -> None:
    for dtype in ("f2", "f4", "f8", "i4", "i8", "u1"):
        values = np.arange(12).astype(dtype)
        column = pa.array(values, mask=values == 0)  # the null lies before each slice
        start = column.buffers()[1].address
        expect_shared(context.through(column[3:8]), values[3:8], start + 3 * values.itemsize)
        expect(context.counters[-1].calls == 0, "no release while the tensor lives")

        lists = pa.FixedSizeListArray.from_arrays(column[2:], 2)[1:4]
        expect_shared(
            context.through(lists), values[4:10].reshape(3, 2), start + 4 * values.itemsize
        )

    batch = pa.record_batch({"x": [1.0, 2.0, 3.0, 4.0], "y": [None, 6.0, 7.0, None]})
    for table in (batch, batch.to_struct_array()):
        expect(context.through(table[1:3]).tolist() == [[2, 6], [3, 7]], "the table's rows")
        context.refuses(table[1:], 'column "y": row 2 has a null')
    context.refuses(batch["x"], "read-only")
    context.refuses(batch["x"].dictionary_encode(), "dictionary")
    context.refuses(pa.array(["one"]), "string")


def check_lifetimes(context: Context) -> None:
    """Closes the context, under two exports."""
    array = np.full(4, 3, np.float32)
    original = weakref.ref(array)
    tensor = context.take(array)
    borrowed = np.from_dlpack(context.lend(tensor))
    export = context.lend(context.call("gr_mul", c_void_p, tensor, tensor))
    deletions = Counter(export.managed + DELETER_OFFSET)
    squares = np.from_dlpack(export)
    del array
    context.close()

    expect(borrowed.tolist() == [3] * 4 and squares.tolist() == [9] * 4, "exports to stay valid")
    expect(original() is not None and deletions.calls == 0, "no release while an export lives")
    del borrowed, squares
    expect(original() is None and deletions.calls == 1, "a release after the last export")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    context = Context(sys.argv[1])
    for check in (check_numpy, check_torch, check_arrow, check_lifetimes):
        check(context)
    calls = [counter.calls for counter in context.counters]
    expect(set(calls) == {1}, f"one release of each import, not {calls}")
    print(
        f"{len(calls)} imports from numpy {np.__version__}, PyTorch {torch.__version__} "
        f"and pyarrow {pa.__version__} were each released once"
    )


if __name__ == "__main__":
    main()
