"""A partition's models, one for each set of frozen weights."""

import weakref
from collections.abc import Callable, Sequence

from torch import Tensor

from .._model import BorrowingModel


class FrozenModels:
    """Dynamo gives one graph to all modules of a class, so the weights must tell them apart."""

    def __init__(self) -> None:
        self._entries: dict[tuple[int, ...], tuple[object, BorrowingModel, object]] = {}

    def find(
        self, weights: Sequence[Tensor], build: Callable[[Sequence[Tensor]], BorrowingModel]
    ) -> BorrowingModel:
        key = tuple(map(id, weights))
        state = [(w.data_ptr(), w.is_inference() or w._version) for w in weights]
        entries = self._entries
        entry = entries.get(key)
        if entry is None or entry[0] != state:
            watchers = [weakref.ref(w, lambda _: entries.pop(key, None)) for w in weights]
            entry = entries[key] = state, build(weights), watchers
        return entry[1]
