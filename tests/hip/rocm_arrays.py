"""The Python package on arrays that say they are ROCm's, with the fake of the HIP runtime.

Usage: rocm_arrays.py LIBANYDNN DOUBLE...
"""

import ctypes
import importlib
import math
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

HOST, ROCM, ROCM_PINNED = 1, 10, 11

library, *fakes = sys.argv[1:]
runtime = [ctypes.CDLL(double) for double in fakes][-1]
folder = tempfile.TemporaryDirectory()
package = shutil.copytree(Path(__file__).parents[2] / "python/anydnn", Path(folder.name, "anydnn"))
Path(package, "libanydnn.so").symlink_to(library)
sys.path.insert(0, folder.name)
anydnn = importlib.import_module("anydnn")

new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


class Array:
    """Row-major f32 in the host's memory, which is also the mock's."""

    dtype = "float32"

    def __init__(self, shape: tuple[int, ...], device: tuple[int, int], *values: float) -> None:
        self.device = device
        self.streams: list[int | None] = []
        self.values = (ctypes.c_float * math.prod(shape))(*values)
        extents = (ctypes.c_int64 * len(shape))(*shape)
        address = ctypes.addressof(self.values)
        self.tensor = anydnn._dlpack._DLTensor(address, *device, len(shape), 2, 32, 1, extents)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, stream: int | None) -> object:
        self.streams.append(stream)
        return new_capsule(ctypes.addressof(self.tensor), b"dltensor", None)

    def __array_namespace__(self) -> "Array":
        return self

    def empty(self, shape: tuple[int, ...], device: tuple[int, int], **_: Any) -> "Array":
        return Array(shape, device)


def count(name: str) -> int:
    return ctypes.c_long.in_dll(runtime, name).value


class RocmArrays(unittest.TestCase):
    def test_a_product_runs_on_the_arrays_device(self) -> None:
        a, b = Array((1, 2), (ROCM, 1), 1, 2), Array((2, 2), (ROCM, 1), 3, 4, 5, 6)
        result = anydnn.matmul(a, b)
        self.assertEqual(list(result.values), [13, 16])
        self.assertEqual(result.device, (ROCM, 1))
        self.assertEqual(a.streams, [0])  # CUDA's default stream, 1, is an error on ROCm
        self.assertGreater(count("fake_objects"), 0)
        self.assertEqual(count("fake_refusals"), 0)

    def test_pinned_memory_is_the_hosts(self) -> None:
        a, b = Array((1, 1), (ROCM_PINNED, 0), 2), Array((1, 1), (HOST, 0), 3)
        self.assertEqual(list(anydnn.matmul(a, b).values), [6])
        self.assertEqual(a.streams, [None])

    def test_mistakes_are_named(self) -> None:
        first, second, absent = (Array((1, 1), (ROCM, number)) for number in range(3))
        self.assertRaisesRegex(anydnn.Error, "b: .* hip:1, .* hip:0", anydnn.matmul, first, second)
        self.assertRaisesRegex(anydnn.Error, "none has the number 2", anydnn.softmax, absent)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
