"""Times whole models through torch.compile, with our back end beside the default one.
docs/performance.md has the method."""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import torch
from architectures import prepare
from decoder import Decoder, Sizes, Weights
from onnx_models import Run, check
from torch import Tensor, nn

Problem = tuple[nn.Module, tuple[Tensor, ...]]

TURNS, RUNS_PER_TURN = 15, 4
FROZEN = {"anydnn": {"freeze": True, "fallback": False}, "inductor": {"freezing": True}}


class Start(NamedTuple):
    seconds: float
    peak_bytes: int


class Side(NamedTuple):
    start: Start
    run: Run
    kept: object  # what a captured graph reads


prepared: list[Side] = []


def network(name: str, dtype: torch.dtype, device: str) -> Problem:
    model, x = prepare(name, device, dtype, None)
    if x.ndim == 4:
        model.to(memory_format=torch.channels_last)
        x = x.to(memory_format=torch.channels_last)
    return model, (x,)


def decoding_step(batch: int, device: str, has_4_bits: bool = False) -> Problem:
    torch.manual_seed(1)
    model = Decoder(Sizes(), batch, torch.empty(0, dtype=torch.float16, device=device))
    for layer in model.modules():
        if isinstance(layer, Weights):
            layer.has_4_bits = has_4_bits
    tokens = torch.randint(model.sizes.vocabulary, (batch, 1), device=device)
    return model, (tokens, torch.tensor([model.sizes.cache - 1], device=device))


NETWORKS = "resnet50 efficientnet_b0 convnext_tiny vit_base bert whisper_encoder llama_1b"
INFERENCE: dict[str, Callable[[str], Problem]] = {
    **{name: partial(network, name, torch.float16) for name in NETWORKS.split()},
    **{f"decode_{batch}": partial(decoding_step, batch) for batch in (1, 16)},
}
# These do not count in the mean.
VARIANTS: dict[str, Callable[[str], Problem]] = {
    **{name: partial(network, name, torch.float16) for name in ("resnet50_1", "bert_1")},
    "decode_4_bits": partial(decoding_step, 1, has_4_bits=True),
}
TRAINING: dict[str, Callable[[str], Problem]] = {
    f"{name}_training": partial(network, name, torch.float32) for name in ("resnet50", "bert")
}


def bytes_outside_allocator() -> int:
    free, total = torch.cuda.mem_get_info()
    return total - free - torch.cuda.memory_reserved()


def start(call: Run) -> Start:
    """The first call compiles. The second shows the memory in use, beyond the model's own."""
    before = torch.cuda.memory_allocated() + bytes_outside_allocator()
    began = time.perf_counter()
    call()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - began
    torch.cuda.reset_peak_memory_stats()
    call()
    return Start(seconds, torch.cuda.max_memory_allocated() + bytes_outside_allocator() - before)


@torch.no_grad()
def infer(name: str, model: nn.Module, inputs: tuple[Tensor, ...], backend: str) -> Side:
    compiled = torch.compile(model, backend=backend, dynamic=False, options=FROZEN[backend])
    started = start(lambda: compiled(*inputs))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        result = compiled(*inputs)
    graph.replay()
    check(name, result.cpu(), model(*inputs))
    return Side(started, graph.replay, (compiled, inputs))


def train(name: str, model: nn.Module, inputs: tuple[Tensor, ...], backend: str) -> Side:
    """A step is both passes in bf16 under autocast, and SGD on weights of f32."""
    compiled = torch.compile(model.train(), backend=backend, dynamic=False)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)

    def step(forward: Callable[..., Tensor] = compiled) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16):
            loss = forward(*inputs).float().square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    started = start(step)
    check(name, step().cpu(), step(model).half())
    return Side(started, step, compiled)


def prepare_side(name: str, backend: str, folder: str) -> Start:
    """This and the next run in a process of the side's own, whose caches are empty."""
    for cache in "ANYDNN_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR":
        os.environ[cache] = os.path.join(folder, cache)
    # The default stream cannot be captured.
    torch.cuda.set_stream(torch.cuda.Stream())
    torch.backends.cudnn.benchmark = True
    model, inputs = (INFERENCE | VARIANTS | TRAINING)[name]("cuda")
    # Neither side pays for importing the tracer that both use.
    torch.compile(torch.neg, backend="aot_eager")(inputs[0])
    prepared.append((train if name in TRAINING else infer)(name, model, inputs, backend))
    return prepared[0].start


def take_turn() -> float:
    """The microseconds of one of several runs in a row."""
    prepared[0].run()
    torch.cuda.synchronize()
    began = time.perf_counter()
    for _ in range(RUNS_PER_TURN):
        prepared[0].run()
    torch.cuda.synchronize()
    return (time.perf_counter() - began) * 1e6 / RUNS_PER_TURN


def measure(name: str) -> float:
    """Prints each figure as ours, and then the peer's. Gives the peer's time over ours."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        spawn = multiprocessing.get_context("spawn")
        sides = {key: stack.enter_context(ProcessPoolExecutor(1, spawn)) for key in FROZEN}
        starts = [
            side.submit(prepare_side, name, key, folder).result() for key, side in sides.items()
        ]
        turns = [[side.submit(take_turn).result() for side in sides.values()] for _ in range(TURNS)]
    ours, peer = map(statistics.median, zip(*turns, strict=True))
    seconds = " / ".join(f"{each.seconds:.1f}" for each in starts)
    sizes = " / ".join(f"{each.peak_bytes / 2**20:.0f}" for each in starts)
    print(
        f"{name}: {ours:.0f} / {peer:.0f} us, ratio {peer / ours:.2f};",
        f"first call {seconds} s; peak {sizes} MiB",
        flush=True,
    )
    return peer / ours


def main() -> None:
    known = [*INFERENCE, *VARIANTS, *TRAINING]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"of {', '.join(known)}; default: all these")
    names = parser.parse_args().models or known
    for name in set(names) - set(known):
        parser.error(f"{name} is no model")
    ratios = {name: measure(name) for name in names}
    if found := [ratios[name] for name in names if name in INFERENCE]:
        print(f"inference: mean {statistics.geometric_mean(found):.2f}, worst {min(found):.2f}")


if __name__ == "__main__":
    main()
