"""I/O binding, and tensors that stay on a device."""

import os
import subprocess
import sys
import unittest

import numpy as np
import onnxruntime
import package
import support
from numpy.testing import assert_array_equal
from onnxruntime import OrtValue
from support import anydnn, floats

STEP = support.serialized("g (float[N] x, float[N] s) => (float[N] y) { y = Add(x, s) }")


def run_bound(session, inputs, output):
    binding = session.io_binding()
    for name, value in inputs.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_ortvalue_output("y", output)
    with support.provider_log():
        session.run_with_iobinding(binding)


class Binding:
    def test_results_go_to_the_bound_tensor(self):
        session = support.whole_session(STEP, self.device)
        inputs = {"x": self.place(floats(1, 2)), "s": self.place(floats(10, 20))}
        for y in (self.place(floats(0, 0)), OrtValue.ortvalue_from_numpy(floats(0, 0))):
            run_bound(session, inputs, y)
            assert_array_equal(self.fetch(y), [11, 22])

    def test_state_is_both_an_input_and_an_output(self):
        session = support.whole_session(STEP, self.device)
        state = self.place(floats(0, 100))
        for step in range(5):
            run_bound(session, {"x": self.place(floats(step, 1)), "s": state}, state)
        assert_array_equal(self.fetch(state), [10, 105])

    def test_a_bound_output_of_another_shape_is_refused(self):
        session = support.whole_session(STEP, self.device)
        x, y = self.place(floats(1, 2, 3)), self.place(floats(7, 7))
        with self.assertRaisesRegex(Exception, "[Ss]hape|size mismatch|12 bytes"):
            run_bound(session, {"x": x, "s": x}, y)
        assert_array_equal(self.fetch(y), [7, 7])


class OnCpu(Binding, support.OnCpu):
    place = staticmethod(OrtValue.ortvalue_from_numpy)
    fetch = staticmethod(OrtValue.numpy)


class OnGpu(Binding, support.OnGpu):
    def empty(self, shape, index=0):
        vendor = anydnn.onnxruntime.register()[index].device.vendor_id
        return OrtValue.ortvalue_from_shape_and_type(shape, np.float32, "gpu", index, vendor)

    def place(self, array, index=0):
        value = self.empty(array.shape, index)
        onnxruntime.copy_tensors([OrtValue.ortvalue_from_numpy(array)], [value])
        return value

    def fetch(self, value):
        if value.device_name() == "cpu":
            return value.numpy()
        copy = OrtValue.ortvalue_from_shape_and_type(value.shape(), np.float32)
        onnxruntime.copy_tensors([value], [copy])
        return copy.numpy()

    def test_a_sessions_tensors_are_on_its_device(self):
        session = support.whole_session(STEP, self.device)
        [memory, _] = session.get_input_memory_infos()
        self.assertEqual((memory.name, memory.device_id), ("anydnn", 0))

    @unittest.skipIf(support.VERSION < (1, 27), "this ONNX Runtime does not ask the provider")
    def test_a_session_on_the_cpu_keeps_its_tensors_there(self):
        session = support.whole_session(STEP, "cpu")
        [memory, _] = session.get_input_memory_infos()
        self.assertEqual(memory.name, "Cpu")

    def test_outputs_are_allocated_on_the_device_and_outlive_the_session(self):
        session = support.whole_session(STEP, self.device)
        x = self.place(floats(1, 2))
        binding = session.io_binding()
        binding.bind_ortvalue_input("x", x)
        binding.bind_cpu_input("s", floats(10, 20))
        vendor = anydnn.onnxruntime.register()[0].device.vendor_id
        device = onnxruntime.OrtDevice.make("gpu", 0, vendor)
        binding._iobinding.bind_output("y", device._get_c_device())  # the wrapper takes no vendor
        session.run_with_iobinding(binding)
        [y] = binding.get_outputs()
        del binding, session
        self.assertNotEqual(y.device_name(), "cpu")
        assert_array_equal(self.fetch(y), [11, 22])

    def test_tensors_are_copied_on_the_device(self):
        array = np.arange(1001, dtype=np.float32)
        copy = self.empty(array.shape)
        onnxruntime.copy_tensors([self.place(array)], [copy])
        assert_array_equal(self.fetch(copy), array)

    def test_freed_memory_is_used_again(self):
        address = self.empty([1000]).data_ptr()
        kept = self.empty([1001])
        self.assertEqual(kept.data_ptr(), address)
        self.assertNotEqual(self.empty([1000]).data_ptr(), address)

    def test_many_tensors_keep_their_values(self):
        arrays = [np.full(1 + i % 3 * 100, i, np.float32) for i in range(600)]
        values = [self.place(array) for array in arrays]
        values[::2] = [self.place(array) for array in arrays[::2]]
        for value, array in zip(values, arrays, strict=True):
            assert_array_equal(self.fetch(value), array)

    def test_a_second_gpu_takes_tensors_from_the_first(self):
        if support.gpu_count() < 2:
            self.skipTest("there is one GPU engine")
        session = support.whole_session(STEP, "gpu:1")
        [memory, _] = session.get_input_memory_infos()
        self.assertEqual((memory.name, memory.device_id), ("anydnn", 1))
        y = self.empty([2], 1)
        run_bound(session, {"x": self.place(floats(1, 2)), "s": self.place(floats(10, 20), 1)}, y)
        assert_array_equal(self.fetch(y), [11, 22])


class OnCudaMock(unittest.TestCase):
    """The mock runs no kernel, but it copies, and checks addresses."""

    PROGRAM = f"""
import anydnn.onnxruntime, numpy as np
from onnxruntime import OrtValue

if len(anydnn.devices()) == 1:
    raise SystemExit(77)
session = anydnn.onnxruntime.session({STEP!r})
x = OrtValue.ortvalue_from_numpy(np.arange(8, dtype="f"), "cuda", 0)
binding = session.io_binding()
for name, offset in (("x", 0), ("s", 16)):
    binding.bind_input(name, "cuda", 0, np.float32, [4], x.data_ptr() + offset)
binding.bind_output("y", "cuda")
session.run_with_iobinding(binding)
[y] = binding.get_outputs()
print(y.device_name(), y.shape(), x.numpy().sum())
"""

    @unittest.skipIf(support.VERSION < (1, 30), "this ONNX Runtime keeps the name for its own CUDA")
    def test_tensors_go_by_the_name_cuda(self):
        path = f"{package.BUILD}/tests/mock:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
        variables = os.environ | {"ANYDNN_DEVICES": "cuda", "LD_LIBRARY_PATH": path}
        command = [sys.executable, "-c", self.PROGRAM]
        result = subprocess.run(command, env=variables, capture_output=True, text=True)
        if result.returncode == 77:
            self.skipTest("the mock is not built, or there is no NVRTC")
        self.assertEqual(result.stdout, "cuda [4] 28.0\n", result.stderr)
