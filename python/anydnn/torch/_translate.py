"""Translates one node of an ATen graph, or says why it cannot."""

import operator
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from .._library import Error
from ._builder import TYPES, Builder, Unsupported, Value, require
from ._operators import TRANSLATIONS
from ._sizes import Symbols, is_dense, size_of

MOST_AXES = 8  # the library has 12, and its operators split some


def _value(name: str, tensor: Any, device: torch.device, symbols: Symbols) -> Value:
    require(isinstance(tensor, torch.Tensor), f"it takes a {type(tensor).__name__}")
    require(tensor.dtype in TYPES, f"it has a tensor of {tensor.dtype}")
    require(tensor.device == device, f"it has a tensor on {tensor.device}")
    require(tensor.layout == torch.strided and not tensor.is_nested, "it has a sparse tensor")
    require(not tensor.is_neg(), "it has a negated view")
    require(tensor.ndim <= MOST_AXES, f"it has a tensor of {tensor.ndim} axes")
    sizes = map(size_of, (*tensor.shape, *tensor.stride()))
    require(all(map(symbols.determine, sizes)), "it has a shape that depends on data")
    return Value.like(name, tensor)


def _operand(node: Node, device: torch.device, symbols: Symbols) -> Any:
    example = node.meta.get("val")
    if isinstance(example, torch.SymInt | int):
        require(symbols.determine(size_of(example)), "it takes a number that depends on data")
        return size_of(example)
    return _value(node.name, example, device, symbols)


def _arguments(node: Node) -> list[Any]:
    """All that the operator's schema lists, in its order."""
    later = node.target._schema.arguments[len(node.args) :]
    return [*node.args, *(node.kwargs.get(a.name, a.default_value) for a in later)]


def _define_results(g: Builder, node: Node, results: Any) -> None:
    """The results of a node that has several take the names of the nodes that pick them."""
    if isinstance(results, Value):
        named = [(node, results)]
    else:
        for user in node.users:
            require(user.target is operator.getitem, "its results are used as a list")
            require(user.args[1] < len(results), f"its result {user.args[1]} is used")
        named = [(user, results[user.args[1]]) for user in node.users]
    for target, result in named:
        value = Value.like(target.name, target.meta["val"])
        g.define([value], "Identity", g.cast(result, value.dtype))


def translate(node: Node, device: torch.device, symbols: Symbols) -> Builder:
    """Raises Unsupported for a node that PyTorch must run."""
    require(node.target in TRANSLATIONS, "anydnn lacks it")
    require(device.type in ("cpu", "cuda"), f"it runs on {device}")
    if node.target is torch.ops.aten.copy_.default:
        written = node.args[0]
        require(written.op == "placeholder" and is_dense(written.meta["val"]), "it writes a part")
    example = node.meta.get("val")
    examples = (
        [x for x in example if x is not None] if isinstance(example, list | tuple) else [example]
    )
    results = [_value(node.name, examples[0], device, symbols)]
    results += [Value.like(node.name, x) for x in examples[1:2]]
    arguments = map_arg(_arguments(node), lambda source: _operand(source, device, symbols))
    require(not any(isinstance(a, complex) for a in arguments), "it takes a complex number")
    g = Builder(node.name, results)
    try:
        _define_results(g, node, TRANSLATIONS[node.target](g, *arguments))
    except Error as refusal:
        raise Unsupported(str(refusal)) from None
    return g
