"""Which oneDNN this process has loaded."""

from pathlib import Path


def assert_only_anydnn():
    lines = Path("/proc/self/maps").read_text().splitlines()
    loaded = {line.split()[-1] for line in lines if "/libdnnl.so" in line}
    assert loaded and all("/dropin/" in path for path in loaded), loaded
