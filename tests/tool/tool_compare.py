"""bench/compare.py from end to end on the CPU. It is skipped without PyTorch."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
SKIPPED = 77


class Compare(unittest.TestCase):
    def test_every_small_problem_agrees_with_pytorch_and_is_timed(self):
        build = os.environ.get("ANYDNN_BUILD", ROOT / "build")
        command = [sys.executable, ROOT / "bench/compare.py", ROOT / "tests/tool/small.batch"]
        command += ["bert_1", "--no-compile"]
        with tempfile.TemporaryDirectory() as out:
            subprocess.run([*command, "--device=cpu", "--build", build, "--out", out], check=True)
            cases = json.loads((Path(out) / "bench.json").read_text())["cases"]
        self.assertEqual(len(cases), 18)
        self.assertTrue(all(case["us"] > 0 and case["peer_us"] > 0 for case in cases))


if __name__ == "__main__":
    if not all(map(importlib.util.find_spec, ("torch", "numpy"))):
        sys.exit(SKIPPED)
    unittest.main()
