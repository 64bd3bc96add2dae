"""Registers the plug-in, and puts sessions on it."""

import os
import re
import threading
import weakref
from pathlib import Path
from typing import Any, Literal

from .. import _nvrtc
from .._library import Error

try:
    import onnxruntime
except ModuleNotFoundError as missing:
    if missing.name != "onnxruntime":
        raise
    raise ModuleNotFoundError(
        "anydnn.onnxruntime needs ONNX Runtime: pip install onnxruntime", name=missing.name
    ) from None

PROVIDER = "AnydnnExecutionProvider"

Precision = Literal["model", "tf32", "f16", "bf16"]

_VERSION = tuple(int(number) for number in re.findall(r"\d+", onnxruntime.__version__)[:3])
if _VERSION < (1, 24):
    raise ImportError(f"anydnn needs ONNX Runtime 1.24 or later, not {onnxruntime.__version__}")

_lock = threading.Lock()
# Session options that have the provider for good, and its settings in them.
_bound: "weakref.WeakKeyDictionary[Any, dict[str, str]]" = weakref.WeakKeyDictionary()


def library_path() -> str:
    """The plug-in's file."""
    return str(Path(__file__).parent.with_name("libanydnn_ort.so"))


def _devices() -> list[onnxruntime.OrtEpDevice]:
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER]


def register() -> list[onnxruntime.OrtEpDevice]:
    """Makes the provider known to ONNX Runtime, unless it is already, and lists its devices."""
    with _lock:
        if not _devices():
            _nvrtc.preload()
            onnxruntime.register_execution_provider_library(PROVIDER, library_path())
        return _devices()


def session_arguments(
    options: onnxruntime.SessionOptions | None, device: str | None, precision: Precision
) -> dict[str, Any]:
    """The keywords that put an InferenceSession on anydnn."""
    devices = register()
    settings: dict[str, str] = {"precision": precision}
    if device is not None:
        settings["device"] = device
    chosen = next((d for d in devices if d.ep_metadata["device"] == device), devices[0])
    options = options or onnxruntime.SessionOptions()
    # With its fallback, ONNX Runtime would answer an error by running on its own CPU provider.
    arguments: dict[str, Any] = {"sess_options": options, "enable_fallback": False}

    # Naming the provider leaves the options as they were. But it gives the provider's first device,
    # and the process's log rather than the session's.
    is_verbose = options.log_severity_level in (0, 1)
    if _VERSION >= (1, 25, 1) and chosen is devices[0] and not is_verbose and options not in _bound:
        return arguments | {"providers": [(PROVIDER, settings)]}

    with _lock:
        if options not in _bound:
            options.add_provider_for_devices([chosen], settings)
            _bound[options] = settings
        if _bound[options] != settings:
            raise Error(f"these session options are bound to {_bound[options]}; make new ones")
    return arguments


def session(
    model: str | bytes | os.PathLike[str],
    sess_options: onnxruntime.SessionOptions | None = None,
    *,
    device: str | None = None,
    precision: Precision = "model",
) -> onnxruntime.InferenceSession:
    """A session of a model's file or bytes. Nodes that anydnn lacks go to the CPU provider.

    `device` is "cpu" or "gpu:N", and by default the first GPU or else the CPU.
    """
    return onnxruntime.InferenceSession(model, **session_arguments(sess_options, device, precision))
