"""Cuts a graph into partitions for the library, and nodes that PyTorch runs between them.

A view belongs to neither side. Each side that needs it makes it again from its base, so only
whole tensors cross, and results alias as they do in eager mode.
"""

import logging
import operator
from collections.abc import Container
from dataclasses import dataclass, field

import torch
from torch.fx import Graph, Node

from .._library import Error
from ._builder import Builder, Unsupported
from ._sizes import Symbols, size_of
from ._translate import translate

aten = torch.ops.aten
log = logging.getLogger("anydnn.torch")

ALLOCATIONS = aten.empty, aten.empty_strided, aten.empty_permuted


@dataclass(eq=False)
class Partition:
    nodes: dict[Node, None] = field(default_factory=dict)  # an ordered set, with its views
    inputs: dict[Node, None] = field(default_factory=dict)
    outputs: dict[Node, None] = field(default_factory=dict)
    updates: dict[Node, Node] = field(default_factory=dict)  # outputs, and inputs that they replace


def _is_view(node: Node) -> bool:
    return getattr(node.target, "is_view", False) or node.target is aten._unsafe_view.default


def _is_fallback(node: Node) -> bool:
    """Whether PyTorch computes something here that the library could be expected to."""
    if isinstance(node.target, torch._ops.HigherOrderOperator):
        return True
    return (
        isinstance(node.target, torch._ops.OpOverload)
        and isinstance(node.meta.get("val"), torch.Tensor | tuple | list)
        and not _is_view(node)
        and node.target is not aten.copy_.default
        and node.target.overloadpacket not in ALLOCATIONS
        and torch.Tag.nondeterministic_seeded not in node.target.tags
    ) or "attention" in str(node.target)


def _device_of(graph: Graph) -> torch.device:
    examples = (node.meta.get("val") for node in graph.nodes)
    devices = (x.device for x in examples if isinstance(x, torch.Tensor))
    return next((device for device in devices if device.type != "cpu"), torch.device("cpu"))


class Schedule:
    """PyTorch's nodes keep their order. Each goes before the open partition if it can."""

    def __init__(self, graph: Graph, may_fall_back: bool, cuts: Container[Node]) -> None:
        """A new partition starts at each of `cuts`."""
        self.device = _device_of(graph)
        self.symbols = Symbols(graph.find_nodes(op="placeholder"))
        self.steps: list[Node | Partition] = []
        self.translations: dict[Node, Builder] = {}
        self.views: set[Node] = set()
        self.sizes: set[Node] = set()  # those that follow from the inputs' shapes
        self._may_fall_back = may_fall_back
        self._reported: set[str] = set()
        self._owners: dict[Node, Partition] = {}
        self._open = Partition()
        for node in graph.nodes:
            if node in cuts:
                self._close()
            self._place(node)

    def _place(self, node: Node) -> None:
        example = node.meta.get("val")
        if node in self._owners or node in self.views:
            return
        if node.op != "call_function":
            self._leave_to_pytorch(node)
        elif isinstance(example, torch.SymInt) and self.symbols.determine(size_of(example)):
            self.sizes.add(node)
        elif node.target is not aten._assert_tensor_metadata.default:
            try:
                self.translations[node] = translate(node, self.device, self.symbols)
            except Unsupported as reason:
                self._report(node, str(reason))
                self._leave_to_pytorch(node)
            else:
                self._take(node)

    def _report(self, node: Node, reason: str) -> None:
        message = f"{node.target} runs in PyTorch: {reason}"
        if not _is_fallback(node) or message in self._reported:
            return
        if not self._may_fall_back:
            raise Error(f"fallback is off, and {node.target} needs PyTorch: {reason}")
        self._reported.add(message)
        log.info(message)

    def _take(self, node: Node) -> None:
        picks = [user for user in node.users if user.target is operator.getitem]
        if _is_view(node):
            self.views.update([node, *picks])
            return
        self._add(node)
        for own in node, *picks:
            self._owners[own] = self._open
        if node.target is aten.copy_.default:
            self._open.outputs[node] = None
            self._open.updates[node] = node.args[0]

    def _add(self, node: Node) -> None:
        for source in node.all_input_nodes:
            if not isinstance(source.meta.get("val"), torch.Tensor | tuple | list):
                continue
            if source in self.views:
                if source not in self._open.nodes:
                    self._add(source)
            elif self._owners.get(source) is not self._open:
                self._export(source)
                self._open.inputs[source] = None
        self._open.nodes[node] = None

    def _export(self, node: Node) -> Partition | None:
        """Makes the base of a tensor an output of the partition that computes it, if one does."""
        while node in self.views:
            node = node.args[0]
        if owner := self._owners.get(node):
            owner.outputs[node] = None
        return owner

    def _leave_to_pytorch(self, node: Node) -> None:
        owners = [self._export(source) for source in node.all_input_nodes]
        schema = getattr(node.target, "_schema", None)
        if self._open in owners or self._open.updates or (schema and schema.is_mutable):
            self._close()
        self.steps.append(node)

    def _close(self) -> None:
        if self._open.nodes:
            self.steps.append(self._open)
            self._open = Partition()
