"""Takes a call to its plan. Each thread has plans of its own, so no call waits for another."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from ._arrays import Library, Reading, library_of
from ._dlpack import DEFAULT_STREAMS
from ._layout import Layout
from ._library import Card, Error, api, check
from ._problem import Convert, Plan, Problem
from ._streams import keep_for_graph, stream

KEPT_PLANS = 1024
REFUSALS = TypeError, ValueError, BufferError, RuntimeError, ArithmeticError


class _Entry(NamedTuple):
    plan: Plan
    writes_out: bool  # `out` has the layout of the plan's result
    sizes: list[int]  # how many bytes each array spans


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.entries: dict[Hashable, _Entry | Convert] = {}


_of_thread = _OfThread()


def _about(name: str, refusal: Exception) -> Exception:
    return (TypeError if isinstance(refusal, TypeError) else Error)(f"{name}: {refusal}")


def _size(layout: Layout) -> int:
    bits = int("".join(filter(str.isdigit, layout.type)) or 8)
    return layout.reach * bits // 8


def _plan(
    planner: Callable[..., Plan],
    settings: tuple[Hashable, ...],
    card: Card | None,
    arrays: dict[str, Any],
    readings: list[Reading],
) -> _Entry | Convert:
    layouts = {}
    for (name, array), reading in zip(arrays.items(), readings, strict=True):
        library = library_of(array.__class__)
        try:
            if (own := library.card(array)) != card:
                raise Error(f"it is on {own or 'the CPU'}, and the first on {card or 'the CPU'}")
            layouts[name] = library.layout(array, reading[0])
        except REFUSALS as refusal:
            raise _about(name, refusal) from None
    has_views = library_of(next(iter(arrays.values())).__class__).is_known
    try:
        plan = planner(Problem(card, layouts, has_views), *settings)
    except Convert as convert:
        convert.__traceback__ = None  # which would keep the arrays alive
        return convert
    return _Entry(plan, plan.result is layouts.get("out"), list(map(_size, layouts.values())))


def _allocate(library: Library, like: Any, layout: Layout) -> Any:
    shape = layout.shape
    if layout.strides is None:
        return library.empty(like, shape)
    channels_last = library.empty(like, (shape[0], *shape[2:], shape[1]))
    return library.namespace(like).moveaxis(channels_last, -1, 1)


def _overlaps(addresses: list[int], sizes: list[int]) -> bool:
    """Whether the last array may share memory with another."""
    start, end = addresses[-1], addresses[-1] + sizes[-1]
    for index in range(len(addresses) - 1):
        if addresses[index] < end and start < addresses[index] + sizes[index]:
            return True
    return False


def dispatch(
    planner: Callable[..., Plan],
    settings: tuple[Hashable, ...],
    out: Any,
    first_name: str,
    first: Any,
    others: dict[str, Any],
) -> Any:
    """Runs on the device and the current stream of the first array. Others may be None."""
    arrays = {first_name: first}
    for name, array in others.items():
        if array is not None:
            arrays[name] = array
    library, name = library_of(first.__class__), first_name
    key, addresses, readings = [planner, settings], [], []
    native_stream, is_capturing, ours = 0, False, None
    try:
        if card := library.card(first):
            native_stream, is_capturing = library.stream(first, card)
            ours = native_stream or DEFAULT_STREAMS[card.driver]
        if out is not None:
            arrays[name := "out"] = out
            library_of(out.__class__).will_write(out)
        for name, array in arrays.items():
            own = library_of(array.__class__)
            reading = own.read(array, None if own is library and own.is_known else ours)
            key += name, own, reading[0]
            addresses.append(reading[1])
            readings.append(reading)
    except REFUSALS as refusal:
        raise _about(name, refusal) from None

    entries = _of_thread.entries
    entry = entries.get(found := tuple(key))
    if entry is None:
        entry = _plan(planner, settings, card, arrays, readings)
        if len(entries) >= KEPT_PLANS:
            del entries[next(iter(entries))]
        entries[found] = entry
    if isinstance(entry, Convert):
        arrays.pop("out", None)
        array = arrays[entry.name]
        arrays[entry.name] = entry.conversion(library_of(array.__class__), array)
        return dispatch(planner, settings, out, first_name, arrays.pop(first_name), arrays)

    plan, writes_out, sizes = entry
    if out is None:
        result = _allocate(library, first, plan.result)
        readings.append(library.read(result, None if library.is_known else ours))
        addresses.append(readings[-1][1])
    elif writes_out and not _overlaps(addresses, sizes):
        result = out
    else:
        out[...] = dispatch(planner, settings, None, first_name, first, others)
        return out
    queue = stream(card, native_stream)
    if is_capturing:
        keep_for_graph(plan, queue)
    plan.run(queue, addresses)
    # A library with no current stream cannot order its later work after ours.
    if card and not (library.is_known and library_of(result.__class__) is library):
        check(api.dnnl_stream_wait(queue))
    return result
