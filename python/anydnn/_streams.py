"""The library's streams. Each has scratch memory, and runs one call at a time."""

import functools
import sys
import threading
from ctypes import c_void_p
from typing import Any

from ._library import Card, Error, Handle, create, engine

IN_ORDER = 1
PER_THREAD = 2  # CUDA's and HIP's name for a stream that is another one in each thread


def _create(card: Card | None, native_stream: int) -> Handle:
    if card is None:
        return create("dnnl_stream_create", "stream", engine(card), IN_ORDER)
    function = f"anydnn_{card.driver}_stream_create"
    return create(function, "stream", engine(card), c_void_p(native_stream))


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.find = functools.cache(_create)


_of_thread = _OfThread()
_shared: dict[tuple[Card, int], Handle] = {}

# A captured graph uses the kernels and scratch memory of these, and nothing tells when it is gone.
captured: dict[int, object] = {}


def stream(card: Card | None, native_stream: int) -> Handle:
    if card is None or native_stream == PER_THREAD:
        return _of_thread.find(card, native_stream)
    key = card, native_stream
    return _shared.get(key) or _shared.setdefault(key, _create(*key))


def keep_for_graph(*objects: object) -> None:
    captured.update((id(kept), kept) for kept in objects)


@functools.cache
def torch_card(device: Any) -> Card | None:
    if device.type == "cpu":
        return None
    if device.type != "cuda":  # PyTorch keeps CUDA's names on ROCm
        raise Error(f"it is on {device}, not the CPU, CUDA or ROCm")
    return Card("hip" if sys.modules["torch"].version.hip else "cuda", device.index)


def torch_stream(number: int) -> tuple[int, bool]:
    """PyTorch's current stream on a card, and whether it is being captured."""
    torch = sys.modules["torch"]
    native_stream: int = torch._C._cuda_getCurrentRawStream(number)
    if not native_stream:
        return 0, False
    if torch.cuda.current_device() == number:
        return native_stream, torch.cuda.is_current_stream_capturing()
    with torch.cuda.device(number):
        return native_stream, torch.cuda.is_current_stream_capturing()
