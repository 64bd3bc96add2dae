"""PyTorch's side of a device: its stream, graphs and events."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from comparison import Comparison
from library import INPUT_SETS, Library, Run
from timing import Clock, Replay, WallClock


class GraphClock:
    """Replays CUDA graphs back to back, with an event between each two."""

    def wait(self) -> None:
        torch.cuda.synchronize()

    def record(self, run: Run, sets: range) -> Replay:
        # torch.cuda.graph would also empty the allocator's cache, which takes longer than a case.
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(capture_error_mode="relaxed")
        try:
            for number in sets:
                run(number % INPUT_SETS)
        finally:
            graph.capture_end()
        replay: Replay = graph.replay
        return replay

    def measure(self, replays: Sequence[Replay]) -> list[float]:
        stream = torch.cuda.current_stream()
        events = [torch.cuda.Event(enable_timing=True) for _ in range(len(replays) + 1)]
        events[0].record(stream)
        for replay, event in zip(replays, events[1:], strict=True):
            replay()
            event.record(stream)
        self.wait()
        return [1e3 * start.elapsed_time(end) for start, end in pairwise(events)]


class TorchDevice:
    """Puts PyTorch and the library on one stream."""

    def __init__(self, library: Library, name: str, autotune: bool) -> None:
        self.library = library
        self.name = name
        self.is_cuda = name == "cuda"
        self.clock: Clock = GraphClock() if self.is_cuda else WallClock(library.wait)
        self.versions = {"PyTorch": str(torch.__version__)}
        torch.set_grad_enabled(False)
        if self.is_cuda:
            # The default stream cannot be captured.
            self.stream = torch.cuda.Stream()
            torch.cuda.set_stream(self.stream)
            library.use_cuda_stream(self.stream.cuda_stream)
            torch.backends.cudnn.benchmark = autotune
            self.versions["CUDA"] = str(torch.version.cuda)
            self.versions["cuDNN"] = str(torch.backends.cudnn.version())
        # A failed capture can leave the default generator unusable.
        self.generator = torch.Generator(name).manual_seed(1)
        self.load_libraries()

    def load_libraries(self) -> None:
        """Their first calls take seconds, which pass here while anydnn compiles."""
        x = self.normal([8, 8, 8, 8]).half().contiguous(memory_format=torch.channels_last)
        y = torch.conv2d(x, x).flatten(1)
        float((y @ y).float().abs().square().mean().sqrt().max())

    def normal(self, dims: Sequence[int]) -> torch.Tensor:
        return torch.randn(tuple(dims), device=self.name, generator=self.generator)

    def tidy(self) -> None:
        """Frees the memory of dead graphs once it piles up. Raises if a kernel has faulted."""
        self.clock.wait()
        if self.is_cuda:
            capacity = torch.cuda.get_device_properties(0).total_memory
            if torch.cuda.memory_reserved() > capacity / 4:
                torch.cuda.empty_cache()


def enter_model(
    comparison: Comparison, model: torch.nn.Module, x: torch.Tensor, with_compile: bool
) -> None:
    """A whole network's peers, unless ours has failed."""
    if not comparison.racing:
        return
    comparison.enter_peer("eager", lambda _: model(x))
    if with_compile:
        compiled = torch.compile(model, dynamic=False)
        comparison.enter_peer("torch.compile", lambda _: compiled(x))
