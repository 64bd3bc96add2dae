"""The table of translations.

One takes a Builder and then each argument of the operator's schema. It returns a Value, or a list
of the first few results. They are cast to the types that eager mode gives.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import torch

Translation = TypeVar("Translation", bound=Callable[..., Any])

TRANSLATIONS: dict[Any, Callable[..., Any]] = {}


def _winning_taps(x: torch.Tensor, shape: list[int], kernel: list[int], *_: object) -> torch.Tensor:
    """With its channels last, as the library's windows have them."""
    dtype = torch.uint8 if math.prod(kernel) < 256 else torch.int32
    return x.new_empty([*shape[:-3], *shape[-2:], shape[-3]], dtype=dtype).movedim(-1, -3)


# Gradients that take only what the library needs, so that nothing else is saved for them.
_own = torch.library.Library("anydnn", "DEF")  # type: ignore[no-untyped-call]
WINDOW = "int[] kernel, int[] stride, int[] padding, int[] dilation"
_own.define(f"winning_taps(Tensor x, SymInt[] shape, {WINDOW}) -> Tensor")
_own.define(f"pool_gradient(Tensor grad, Tensor? taps, SymInt[] shape, {WINDOW}) -> Tensor")
_own.define(
    "attention_gradients(Tensor q, Tensor k, Tensor v, Tensor? mask, Tensor result,"
    " Tensor logsumexp, Tensor grad, bool is_causal, float? scale) -> (Tensor, Tensor, Tensor)"
)
_own.impl("winning_taps", _winning_taps, "Meta")
_own.impl("pool_gradient", lambda grad, _, shape, *__: grad.new_empty(shape), "Meta")
_own.impl("attention_gradients", lambda *inputs: tuple(map(torch.empty_like, inputs[:3])), "Meta")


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
