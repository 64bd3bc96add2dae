"""Registering the provider, and its options."""

import os
import subprocess
import sys
import unittest

import numpy as np
import onnxruntime
import support
from numpy.testing import assert_allclose, assert_array_equal
from support import anydnn, floats

PROVIDER = anydnn.onnxruntime.PROVIDER
NEGATE = support.serialized("g (float[N] x) => (float[N] y) { y = Neg(x) }")


def session_with(settings):
    options = support.whole_options()
    options.add_provider_for_devices(anydnn.onnxruntime.register()[:1], settings)
    return onnxruntime.InferenceSession(NEGATE, options, enable_fallback=False)


def python(code, **variables):
    command = [sys.executable, "-c", code]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    return result.stdout + result.stderr


class Options(unittest.TestCase):
    def assert_negates(self, session):
        self.assertEqual(session.get_providers()[0], PROVIDER)
        assert_array_equal(session.run(None, {"x": floats(1, -2)})[0], [-1, 2])

    def test_the_default_is_the_first_gpu_or_else_the_cpu(self):
        session, log = support.logged_session(NEGATE, None)
        self.assert_negates(session)
        best = anydnn.devices()[min(1, support.gpu_count())]
        self.assertIn(f"anydnn runs on {best.name}", log)

    def test_without_a_gpu_the_cpu_is_offered_and_nothing_is_printed(self):
        code = (
            "import anydnn.onnxruntime as a, numpy\n"
            "print([device.ep_metadata['device'] for device in a.register()])\n"
            f"print(a.session({NEGATE!r}).run(None, {{'x': numpy.ones(1, 'f')}})[0])"
        )
        self.assertEqual(python(code, ANYDNN_DEVICES="none"), "['cpu']\n[-1.]\n")

    def test_the_option_overrides_the_sessions_device(self):
        self.assert_negates(session_with({"device": "cpu"}))

    @unittest.skipIf(support.VERSION < (1, 25, 1), "this ONNX Runtime cannot name a plug-in")
    def test_the_provider_can_be_named(self):
        anydnn.onnxruntime.register()
        self.assert_negates(
            onnxruntime.InferenceSession(NEGATE, support.whole_options(), providers=[PROVIDER])
        )

    def test_bad_options_name_the_cause(self):
        absent = support.gpu_count()
        for settings, message in [
            ({"colour": "red"}, 'no option "colour"'),
            ({"precision": "f8"}, 'precision is "f8", not model, tf32, f16 or bf16'),
            ({"device": f"gpu:{absent}"}, f"none has the index {absent}"),
            *(
                ({"device": text}, f'device is "{text}", not cpu or gpu:N')
                for text in ("gpu", "gpu:", "gpu:-1", "gpu:0x", "gpu:99999999999", "%s%n", "größe")
            ),
        ]:
            with self.subTest(settings), self.assertRaisesRegex(Exception, message):
                session_with(settings)

    def test_a_bad_option_does_not_fall_back(self):
        with self.assertRaisesRegex(Exception, 'device is "tpu"'):
            anydnn.onnxruntime.session(NEGATE, device="tpu")

    def test_session_options_serve_several_sessions(self):
        options = support.whole_options()
        for _ in range(2):
            self.assert_negates(anydnn.onnxruntime.session(NEGATE, options, device="cpu"))

    def test_bound_session_options_refuse_other_settings(self):
        options = support.whole_options()
        options.log_severity_level = 1
        with support.provider_log():
            anydnn.onnxruntime.session(NEGATE, options, device="cpu")
        with self.assertRaisesRegex(anydnn.Error, "make new ones"):
            anydnn.onnxruntime.session(NEGATE, options, device="cpu", precision="f16")

    def test_the_library_can_be_registered_again(self):
        code = (
            "import anydnn.onnxruntime as a, numpy, onnxruntime\n"
            "for _ in range(2):\n"
            f"    print(a.session({NEGATE!r}).run(None, {{'x': numpy.ones(1, 'f')}})[0])\n"
            "    onnxruntime.unregister_execution_provider_library(a.PROVIDER)"
        )
        self.assertEqual(python(code), "[-1.]\n[-1.]\n")


class Precisions:
    def test_precision_rounds_the_inside_and_keeps_the_types(self):
        generator = np.random.default_rng(1)
        x, w = generator.standard_normal((2, 64, 64), np.float32)
        model = support.parse(
            "g (float[64, 64] x) => (float[64, 64] y) { h = MatMul(x, w) y = MatMul(h, w) }"
        )
        model.graph.initializer.append(support.onnx.numpy_helper.from_array(w, "w"))
        expected = x.astype(np.float64) @ w @ w
        errors = {}
        for precision, bound in {"model": 1e-5, "tf32": 3e-3, "f16": 3e-3, "bf16": 3e-2}.items():
            session = support.whole_session(
                model.SerializeToString(), self.device, precision=precision
            )
            [y] = session.run(None, {"x": x})
            self.assertEqual(y.dtype, np.float32)
            assert_allclose(y, expected, atol=bound * abs(expected).max())
            errors[precision] = abs(y - expected).max()
        self.assertLess(10 * errors["model"], errors["f16"])
        self.assertLess(2 * errors["f16"], errors["bf16"])


class PrecisionsOnCpu(Precisions, support.OnCpu):
    pass


class PrecisionsOnGpu(Precisions, support.OnGpu):
    pass
