"""python -m anydnn.onnxruntime"""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import support

NEGATE = support.serialized("g (float[N] x) => (float[N] y) { y = Neg(x) }")

START = """
import sys
import numpy as np
import onnxruntime
from onnxruntime import InferenceSession, SessionOptions

def show(session):
    print(session.get_providers()[0], session.run(None, {"x": np.ones(1, "f")})[0])
"""
ON_ANYDNN = "AnydnnExecutionProvider [-1.]\n"


class Launcher(unittest.TestCase):
    def launch(self, program, *arguments):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model.onnx").write_bytes(NEGATE)
            Path(folder, "app").mkdir()
            Path(folder, "app/main.py").write_text(START + program)
            Path(folder, "app/sibling.py").write_text("name = 'sibling'")
            command = [sys.executable, "-m", "anydnn.onnxruntime", *arguments]
            return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    def assert_prints(self, result, output):
        self.assertEqual((result.stderr, result.stdout, result.returncode), ("", output, 0))

    def test_every_way_to_make_a_session_gives_anydnn(self):
        program = """
class Wrapped(InferenceSession):
    pass

options = SessionOptions()
show(InferenceSession("model.onnx"))
show(onnxruntime.InferenceSession("model.onnx", options, ["CPUExecutionProvider"], [{}]))
show(Wrapped(path_or_bytes="model.onnx", sess_options=options, providers=["CUDAExecutionProvider"]))
session = InferenceSession(open("model.onnx", "rb").read())
session.set_providers(["CPUExecutionProvider"])
show(session)
"""
        self.assert_prints(self.launch(program, "--device=cpu", "app/main.py"), 4 * ON_ANYDNN)

    def test_the_program_has_its_arguments_and_its_folder(self):
        program = "import sibling; print(__name__, __file__[0], sibling.name, sys.argv[1:])"
        arguments = ["--", "--device", "a b", "-m", "--help"]
        result = self.launch(program, "app/main.py", *arguments)
        self.assert_prints(result, f"__main__ / sibling {arguments}\n")

    def test_a_module_runs(self):
        program = "show(InferenceSession('model.onnx')); print(sys.argv[1:])"
        self.assert_prints(self.launch(program, "-m", "app.main", "-x"), ON_ANYDNN + "['-x']\n")

    def test_the_exit_status_is_the_programs(self):
        self.assertEqual(self.launch("sys.exit(7)", "app/main.py").returncode, 7)

    def test_a_bad_device_stops_the_program(self):
        result = self.launch("show(InferenceSession('model.onnx'))", "--device=tpu", "app/main.py")
        self.assertEqual((result.stdout, result.returncode), ("", 1))
        self.assertIn('device is "tpu"', result.stderr)

    def test_a_missing_program_is_named(self):
        self.assertIn("there is no file absent.py", self.launch("", "absent.py").stderr)

    def test_a_session_that_saves_its_model_is_left_alone(self):
        program = """
options = SessionOptions()
options.optimized_model_filepath = "saved.onnx"
show(InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"]))
show(InferenceSession("saved.onnx"))
"""
        result = self.launch(program, "--device=cpu", "app/main.py")
        self.assertEqual(result.stdout, "CPUExecutionProvider [-1.]\n" + ON_ANYDNN)
        self.assertIn("is not on anydnn", result.stderr)
