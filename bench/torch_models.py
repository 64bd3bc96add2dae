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
from dataclasses import dataclass
from functools import partial

import torch
from architectures import prepare
from decoder import Decoder, Sizes
from onnx_models import Run, check, race
from torch import Tensor, nn

Problem = tuple[nn.Module, tuple[Tensor, ...]]

FROZEN = {"anydnn": {"freeze": True, "fallback": False}, "inductor": {"freezing": True}}


@dataclass
class Side:
    run: Run
    first_seconds: float
    peak_bytes: int


def network(name: str, dtype: torch.dtype, device: str) -> Problem:
    model, x = prepare(name, device, dtype, None)
    if x.ndim == 4:
        model.to(memory_format=torch.channels_last)
        x = x.to(memory_format=torch.channels_last)
    return model, (x,)


def decoding_step(batch: int, device: str) -> Problem:
    torch.manual_seed(1)
    model = Decoder(Sizes(), batch, torch.empty(0, dtype=torch.float16, device=device))
    tokens = torch.randint(model.sizes.vocabulary, (batch, 1), device=device)
    return model, (tokens, torch.tensor([model.sizes.cache - 1], device=device))


NETWORKS = "resnet50 efficientnet_b0 convnext_tiny vit_base bert whisper_encoder llama_1b"
INFERENCE: dict[str, Callable[[str], Problem]] = {
    **{name: partial(network, name, torch.float16) for name in NETWORKS.split()},
    **{f"decode_{batch}": partial(decoding_step, batch) for batch in (1, 16)},
}
TRAINING: dict[str, Callable[[str], Problem]] = {
    f"{name}_training": partial(network, name, torch.float32) for name in ("resnet50", "bert")
}


def bytes_outside_allocator() -> int:
    free, total = torch.cuda.mem_get_info()
    return total - free - torch.cuda.memory_reserved()


def start(call: Run) -> Side:
    """The first call compiles. The second shows the memory in use, beyond the model's own."""
    before = torch.cuda.memory_allocated() + bytes_outside_allocator()
    began = time.perf_counter()
    call()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - began
    torch.cuda.reset_peak_memory_stats()
    call()
    peak = torch.cuda.max_memory_allocated() + bytes_outside_allocator() - before

    def run() -> None:
        call()
        torch.cuda.synchronize()

    return Side(run, seconds, peak)


@torch.no_grad()
def infer(name: str, model: nn.Module, inputs: tuple[Tensor, ...], backend: str) -> Side:
    expected = model(*inputs)
    compiled = torch.compile(model, backend=backend, dynamic=False, options=FROZEN[backend])
    side = start(lambda: compiled(*inputs))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        result = compiled(*inputs)

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    replay.__dict__["keeps"] = compiled, inputs
    replay()
    check(name, result.cpu(), expected)
    side.run = replay
    return side


def train(name: str, model: nn.Module, inputs: tuple[Tensor, ...], backend: str) -> Side:
    """A step is both passes in bf16 under autocast, and SGD on weights of f32."""
    compiled = torch.compile(model.train(), backend=backend, dynamic=False)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)

    def step(forward: Callable[..., Tensor]) -> Tensor:
        torch.manual_seed(1)
        with torch.autocast("cuda", torch.bfloat16):
            loss = forward(*inputs).float().square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    expected = step(model)
    side = start(lambda: step(compiled))
    check(name, step(compiled).cpu(), expected.half())
    return side


def compile_sides(name: str, backends: list[str]) -> list[Side]:
    # The default stream cannot be captured.
    torch.cuda.set_stream(torch.cuda.Stream())
    torch.backends.cudnn.benchmark = True
    model, inputs = (INFERENCE | TRAINING)[name]("cuda")
    # Neither side pays for importing the tracer that both use.
    torch.compile(torch.neg, backend="aot_eager")(inputs[0])
    prepare_side = train if name in TRAINING else infer
    return [prepare_side(name, model, inputs, backend) for backend in backends]


def report(name: str, sides: list[Side]) -> float:
    """Prints each figure as ours, then the peer's. Gives the peer's time over ours."""
    times = race([side.run for side in sides])
    columns = (
        " / ".join(f"{t:.0f}" for t in times) + f" us, ratio {times[-1] / times[0]:.2f}",
        "first call " + " / ".join(f"{side.first_seconds:.1f}" for side in sides) + " s",
        "peak " + " / ".join(f"{side.peak_bytes / 2**20:.0f}" for side in sides) + " MiB",
    )
    print(f"{name}:", "; ".join(columns), flush=True)
    return times[-1] / times[0]


def measure(name: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for cache in "ANYDNN_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR":
            os.environ[cache] = os.path.join(folder, cache)
        return report(name, compile_sides(name, list(FROZEN)))


def main() -> None:
    known = [*INFERENCE, *TRAINING]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"of {', '.join(known)}; default: all these")
    names = parser.parse_args().models or known
    for name in set(names) - set(known):
        parser.error(f"{name} is no model")
    # Each model has a process of its own, so that no cache serves two.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        ratios = dict(zip(names, pool.map(measure, names), strict=True))
    if found := [ratios[name] for name in names if name in INFERENCE]:
        print(f"inference: mean {statistics.geometric_mean(found):.2f}, worst {min(found):.2f}")


if __name__ == "__main__":
    main()
