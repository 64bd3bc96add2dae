"""NVRTC from NVIDIA's wheels, which lie outside the loader's search path."""

import contextlib
import ctypes
import functools
import sys
from pathlib import Path

# Those of nvidia-cuda-nvrtc and nvidia-cuda-nvrtc-cu12.
FILES = ("nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")


@functools.cache
def preload() -> None:
    """The library looks among the loaded ones first, for the newest that the driver can use."""
    for file in FILES:
        paths = (Path(folder, file).absolute() for folder in sys.path)
        with contextlib.suppress(OSError):  # the library then looks elsewhere
            if found := next((path for path in paths if path.is_file()), None):
                ctypes.CDLL(str(found))
