"""Runs build/anydnn on GPUs that are not there.

ANYDNN_TEST_TOOLS is the folder that ci.sh fills. Without it, most of these tests are skipped.
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("ANYDNN_BUILD", Path(__file__).parents[2] / "build")).resolve()
TOOLS = Path(os.environ.get("ANYDNN_TEST_TOOLS", "/nonexistent")).resolve()
needs_tools = unittest.skipUnless(TOOLS.is_dir(), "ANYDNN_TEST_TOOLS is not set")

Settings = dict[str, str]

INTEL_RUNTIME = {
    "ANYDNN_DEVICES": "opencl-cpu",
    "OCL_ICD_VENDORS": f"{TOOLS}/intel/etc/OpenCL/vendors",
    "LD_LIBRARY_PATH": f"{TOOLS}/intel/lib",
}


def passed_off_as(chip: str, fault: str = "") -> Settings:
    """Whichever OpenCL device there is, under chip_layer.c."""
    return {
        "ANYDNN_DEVICES": "opencl",
        "OPENCL_LAYERS": f"{BUILD}/tests/libchip_layer.so",
        "ANYDNN_MOCK_CHIP": chip,
        "ANYDNN_MOCK_FAULT": fault,
    }


def emulated(chip: str, fault: str = "") -> Settings:
    return INTEL_RUNTIME | passed_off_as(chip, fault)


class ChipTest(unittest.TestCase):
    """Each test has a working folder and a disk cache of its own."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def execute(self, command: list[Any], settings: Settings, code: int = 0) -> str:
        own = {"ANYDNN_CACHE_DIR": f"{self.folder}/cache", "OMP_WAIT_POLICY": "passive"}
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | own | settings,
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        return done.stdout

    def tool(self, words: str, settings: Settings, code: int = 0) -> str:
        return self.execute([BUILD / "anydnn", *words.split()], settings, code)

    def implementations(self, words: str, settings: Settings) -> list[str]:
        """Those that the command ran. Under `check`, each gave the right result."""
        measurements = json.loads(self.tool(f"{words} --format=json", settings))["trials"]
        return [measurement["implementation"] for measurement in measurements]


def main() -> None:
    result = unittest.main(exit=False, verbosity=2).result
    mostly_skipped = 2 * len(result.skipped) >= result.testsRun
    sys.exit(1 if not result.wasSuccessful() else 77 if mostly_skipped else 0)
