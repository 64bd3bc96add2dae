"""Takes Dynamo's graphs through AOTAutograd."""

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule

from ._decompositions import decompositions
from ._options import Options, read_options
from ._rewrite import rewrite
from ._transformer import prefer_fused_attention


def _weight_indices() -> set[int]:
    """Which inputs of the graph being compiled are parameters or buffers that it does not write."""
    facts = torch._guards.TracingContext.get().fw_metadata
    return {i for i in facts.static_input_indices if not facts.input_info[i].mutates_data}


def _compile(
    options: Options, stage: str, module: GraphModule, _: Sequence[object]
) -> Callable[[list[Any]], Any]:
    frozen = _weight_indices() if stage == "inference" and options.freeze else set()
    forward = rewrite(module, options, frozen, stage == "backward").forward

    def run(inputs: list[Any]) -> Any:
        return forward(inputs)

    # The graph empties the list, so that each input is freed after its last use.
    run._boxed_call = True  # type: ignore[attr-defined]
    return run


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Tracing makes many objects that live on, so searching them for cycles only wastes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def backend(
    module: GraphModule,
    inputs: Sequence[object],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Any:
    """Compiles one of Dynamo's graphs. `mode` tunes the default back end, and has no effect."""
    chosen = read_options(options or {})
    prefer_fused_attention(module, chosen.fallback)
    return aot_autograd(
        inference_compiler=functools.partial(_compile, chosen, "inference"),
        fw_compiler=functools.partial(_compile, chosen, "forward"),
        bw_compiler=functools.partial(_compile, chosen, "backward"),
        keep_inference_input_mutations=True,
        partition_fn=min_cut_rematerialization_partition,
        decompositions=decompositions(),
    )(module, inputs)
