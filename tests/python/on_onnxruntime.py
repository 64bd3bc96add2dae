"""An installed wheel's plug-in, and its search for NVRTC."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import anydnn.onnxruntime

PROGRAM = """
import numpy, onnxruntime, onnxruntime.datasets

options = onnxruntime.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
session = onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"), options)
print(session.run(None, {"x": numpy.zeros((3, 4, 5), "f")})[0].sum())
"""


class Wheel(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def python(self, *arguments):
        variables = os.environ | {"PYTHONPATH": str(self.folder)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=variables, text=True)

    def test_the_launcher_runs_a_model(self):
        (self.folder / "app.py").write_text(PROGRAM)
        self.assertEqual(self.python("-m", "anydnn.onnxruntime", "app.py"), "30.0\n")

    def test_nvrtc_is_loaded_from_nvidias_wheel(self):
        nvrtc = self.folder / "nvidia/cu13/lib/libnvrtc.so.13"
        nvrtc.parent.mkdir(parents=True)
        shutil.copy(anydnn.onnxruntime.library_path(), nvrtc)  # any library will do
        code = "import anydnn; anydnn.devices(); print(open('/proc/self/maps').read())"
        self.assertIn(str(nvrtc), self.python("-c", code))


if __name__ == "__main__":
    unittest.main()
