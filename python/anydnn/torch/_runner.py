"""Builds a partition's model, and runs it on PyTorch's tensors."""

import functools
import threading
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.fx import Node

from .._model import U8, Arguments, BorrowingModel
from .._streams import keep_for_graph, stream, torch_card, torch_stream
from ._builder import Builder, Value
from ._frozen import FrozenModels
from ._layouts import Layout, Port
from ._partition import Partition, Schedule
from ._sizes import inverse

KEPT_SHAPES = 64
Binding = tuple[list[Layout], list[Layout], Arguments]


class Runner:
    def __init__(
        self, partition: Partition, schedule: Schedule, frozen: set[Node], precision: str
    ) -> None:
        self.inputs = [node for node in partition.inputs if node not in frozen]
        self.weights = [node for node in partition.inputs if node in frozen]
        self._inputs, self._weights, self._outputs = (
            [Port(node) for node in nodes]
            for nodes in (self.inputs, self.weights, partition.outputs)
        )
        # For each output, the position of the input that it is written over, if any.
        self._overwritten = [
            self.inputs.index(partition.updates[node]) if node in partition.updates else None
            for node in partition.outputs
        ]
        self._device, self._card = schedule.device, torch_card(schedule.device)
        self._symbols, self._precision = schedule.symbols, precision
        body = [schedule.translations[n] for n in partition.nodes if n in schedule.translations]
        self._sizes = {name: size for g in body for name, size in g.sizes.items()}
        checks = [check for g in body for check in g.checks]
        self._verdict = Value("indices:valid", torch.bool) if checks else None
        self._builders = [self._prologue(), *body, self._epilogue(checks)]
        self._models = FrozenModels()
        self._of_thread = threading.local()

    def _prologue(self) -> Builder:
        g = Builder("inputs")
        for port in *self._inputs, *self._weights:
            g.define([port.value], "Identity", g.transpose(port.stored, inverse(port.order)))
        return g

    def _epilogue(self, checks: Sequence[Value]) -> Builder:
        g = Builder("outputs")
        for port in self._outputs:
            g.define([port.stored], "Identity", g.transpose(port.value, port.order))
        if self._verdict:
            g.define([self._verdict], "Not", g.cast(g.op("Max", *checks), torch.bool))
        return g

    def _build(self, weights: Sequence[Tensor]) -> BorrowingModel:
        model = BorrowingModel(self._card, self._precision)
        for port in self._inputs:
            model.add_input(*port.stored.port)
        for name in self._sizes:
            model.add_input(name, U8)
        dense = [port.dense(w.detach()) for port, w in zip(self._weights, weights, strict=True)]
        if self._card and weights:
            torch.cuda.current_stream(self._device).synchronize()
        for port, w in zip(self._weights, dense, strict=True):
            model.share_constant(*port.stored.port, w.shape, w.data_ptr(), w.nbytes)
            model.kept.append(w.untyped_storage())
        for g in self._builders:
            for constant in g.constants:
                model.add_constant(*constant)
            for node in g.nodes:
                model.add_node(node)
        for port in self._outputs:
            model.add_output(port.stored.name)
        if self._verdict:
            model.add_output(self._verdict.name)
        return model

    def _bind(self, symbols: tuple[int, ...]) -> Binding:
        evaluate = functools.cache(lambda size: self._symbols.evaluate(size, symbols))
        inputs = [Layout(port, evaluate) for port in self._inputs]
        outputs = [Layout(port, evaluate) for port in self._outputs]
        tensors = [(layout.stored_shape, layout.bytes) for layout in inputs]
        tensors += [([0, max(n, 0), max(-n, 0)], 0) for n in map(evaluate, self._sizes.values())]
        input_count = len(tensors)
        tensors += [(layout.stored_shape, layout.bytes) for layout in outputs]
        tensors += [([], 1)] if self._verdict else []
        return inputs, outputs, Arguments(self._card, tensors, input_count)

    def _binding(self, symbols: tuple[int, ...]) -> Binding:
        bindings: dict[tuple[int, ...], Binding] = vars(self._of_thread).setdefault("bindings", {})
        if symbols not in bindings:
            if len(bindings) == KEPT_SHAPES:
                del bindings[next(iter(bindings))]
            bindings[symbols] = self._bind(symbols)
        return bindings[symbols]

    def precompile(self) -> None:
        """Then the kernels of all partitions compile at once, where their sizes are known."""
        if self._card and not self.weights and not self._symbols.sources:
            self._models.find([], self._build).precompile(self._binding(())[2])

    def run(
        self, symbols: tuple[int, ...], given: list[Tensor], weights: list[Tensor]
    ) -> list[Tensor]:
        model = self._models.find(weights, self._build)
        inputs, outputs, arguments = self._binding(symbols)
        device = self._device
        operands = list(map(Layout.accept, inputs, given))
        results = [
            torch.empty_strided(y.shape, y.strides, dtype=y.dtype, device=device)
            if old is None
            else given[old]
            for y, old in zip(outputs, self._overwritten, strict=True)
        ]
        if self._verdict:
            results.append(torch.empty((), dtype=torch.bool, device=device))
        address = Tensor.data_ptr
        arguments.point_at(
            [*map(address, operands), *[0] * len(self._sizes), *map(address, results)]
        )

        native_stream, is_capturing = torch_stream(self._card.number) if self._card else (0, False)
        queue = stream(self._card, native_stream)
        if is_capturing:
            keep_for_graph(model, queue)
        # PyTorch reuses a freed block only for later work on this stream.
        scratch: list[Tensor] = []

        def allocate(size: int) -> int:
            scratch.append(torch.empty(size, dtype=torch.uint8, device=device))
            return scratch[0].data_ptr()

        model.run_with(allocate, queue, arguments)

        if self._verdict:
            # As in eager mode, this raises on the CPU, and on a card is a device-side assertion.
            torch._assert_async(results.pop(), "index out of range")
        return [y.with_gaps(x) if y.has_gaps else x for x, y in zip(results, outputs, strict=True)]
