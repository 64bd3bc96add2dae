"""The table of translations.

One takes a Builder and then each argument of the operator's schema. It returns a Value, or a list
of the first few results. They are cast to the types that eager mode gives.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

Translation = TypeVar("Translation", bound=Callable[..., Any])

TRANSLATIONS: dict[Any, Callable[..., Any]] = {}


def translates(names: str) -> Callable[[Translation], Translation]:
    """A name is as "relu", "add.Tensor" or "prims::iota". One that PyTorch lacks is skipped."""

    def register(translation: Translation) -> Translation:
        for name in names.split():
            namespace, _, name = name.rpartition("::")
            name, _, overload = name.partition(".")
            packet = getattr(getattr(torch.ops, namespace or "aten"), name, None)
            if operator := getattr(packet, overload or "default", None):
                TRANSLATIONS[operator] = translation
        return translation

    return register
