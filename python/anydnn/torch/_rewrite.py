"""Writes the graph that PyTorch runs, in which each partition is one call."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import Graph, GraphModule, Node
from torch.fx.graph import _BoxedCodeGen

from ._builder import widened
from ._cuts import find_cuts
from ._options import Options
from ._partition import Partition, Schedule
from ._runner import Runner
from ._sizes import size_of

aten = torch.ops.aten

ARITHMETIC = {getattr(aten, name).Tensor for name in ("add", "sub", "mul", "div", "true_divide")}


def _named(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """FX calls only what has a name."""

    def call(*arguments: Any) -> Any:
        return function(*arguments)

    call.__name__ = call.__qualname__ = name
    return call


def _box_reals(graph: Graph) -> None:
    """A real number that varies from call to call reaches arithmetic as a tensor."""
    for node in graph.nodes:
        if node.target not in ARITHMETIC or not isinstance(number := node.args[1], Node):
            continue
        if isinstance(number.meta.get("val"), torch.SymFloat):
            like = node.meta["val"]
            settings = {"dtype": widened(like.dtype), "device": like.device}
            with graph.inserting_before(node):
                boxed = graph.call_function(torch.full, ((), number), settings)
            boxed.meta["val"] = like.new_empty((), **settings)
            node.update_arg(1, boxed)


def _unbox_constants(module: GraphModule) -> None:
    """The number of `y[0] = 7` is traced as a tensor on the CPU, wherever y lies."""
    for node in module.graph.find_nodes(op="call_function", target=aten.lift_fresh_copy.default):
        source, like = node.args[0], node.meta["val"]
        results = [user.meta.get("val") for user in node.users]
        devices = {x.device if isinstance(x, torch.Tensor) else None for x in results}
        is_number = source.op == "get_attr" and like.ndim == 0 and like.device.type == "cpu"
        if not is_number or len(devices) != 1 or None in devices:
            continue
        with unset_fake_temporarily():
            number = operator.attrgetter(source.target)(module).item()
        node.target, node.args = aten.scalar_tensor.default, (number,)
        node.kwargs = {"dtype": like.dtype, "device": devices.pop()}
        node.meta["val"] = like.new_empty((), **node.kwargs)


def rewrite(
    module: GraphModule, options: Options, frozen_indices: set[int], is_backward: bool
) -> GraphModule:
    """The result takes one list of inputs."""
    _unbox_constants(module)
    module.graph.eliminate_dead_code()
    _box_reals(module.graph)
    schedule = Schedule(
        module.graph, options.fallback, find_cuts(module.graph) if is_backward else ()
    )
    graph = Graph()
    inputs = module.graph.find_nodes(op="placeholder")
    frozen = {inputs[i] for i in frozen_indices}
    copies = {node: graph.node_copy(node) for node in inputs}
    symbols = tuple(
        graph.call_method(method, (copies[node], axis)) if method else copies[node]
        for node, method, axis in schedule.symbols.sources.values()
    )

    def copy_of(node: Node) -> Node:
        """Views and sizes are made where they are first needed."""
        if node in copies:
            return copies[node]
        if node in schedule.sizes:
            evaluate = functools.partial(schedule.symbols.evaluate, size_of(node.meta["val"]))
            remembered = functools.lru_cache(maxsize=1024)(evaluate)
            copies[node] = graph.call_function(_named("size", remembered), (symbols,))
        else:
            copies[node] = graph.node_copy(node, copy_of)
        return copies[node]

    for step in schedule.steps:
        if not isinstance(step, Partition):
            copy_of(step)
            continue
        runner = Runner(step, schedule, frozen, options.precision)
        runner.precompile()
        operands = ([copy_of(node) for node in group] for group in (runner.inputs, runner.weights))
        call = graph.call_function(_named("partition", runner.run), (symbols, *operands))
        for index, node in enumerate(step.outputs):
            copies[node] = graph.call_function(operator.getitem, (call, index))
    graph.set_codegen(_BoxedCodeGen())
    return GraphModule(module, graph)
