"""Puts the checkout's Python package on the path, with the libraries of a build folder in it."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", ROOT / "build")).resolve()


def assemble():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    shutil.copytree(ROOT / "python/anydnn", folder / "anydnn")
    for library in ("libanydnn.so", "libanydnn_ort.so"):
        if not (BUILD / library).exists():
            sys.exit(f"There is no {BUILD / library}: run make, or set BUILD")
        (folder / "anydnn" / library).symlink_to(BUILD / library)
    sys.path.insert(0, str(folder))
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, (str(folder), os.environ.get("PYTHONPATH")))
    )


assemble()
os.environ.setdefault("ANYDNN_DEVICES", "cuda,hip,opencl,opencl-cpu")
os.environ["ANYDNN_KERNEL_FALLBACK"] = "off"
