"""Times whole ONNX files through ONNX Runtime's plug-in, beside torch.compile.
docs/performance.md has the method."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import onnxruntime
import torch
from architectures import ARCHITECTURES, export, prepare
from onnxruntime import OrtValue
from torch import Tensor, nn

PROVIDER = "AnydnnExecutionProvider"
RUNS = 31
TOLERANCES = {torch.float16: 3e-2, torch.float32: 1e-3}

Run = Callable[[], object]


def open_session(path: Path, device: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    options.log_severity_level = 3
    providers = [(PROVIDER, {"device": "cpu" if device == "cpu" else "gpu:0"})]
    return onnxruntime.InferenceSession(path, options, providers, enable_fallback=False)


def place(x: Tensor, on_gpu: bool) -> OrtValue:
    """A copy, on the GPU or else on the host."""
    hosted = OrtValue.ortvalue_from_numpy(x.cpu().numpy().copy())
    if not on_gpu:
        return hosted
    vendor = next(d for d in onnxruntime.get_ep_devices() if d.ep_name == PROVIDER).device.vendor_id
    dtype = hosted.numpy().dtype.type
    value = OrtValue.ortvalue_from_shape_and_type(hosted.shape(), dtype, "gpu", 0, vendor)
    onnxruntime.copy_tensors([hosted], [value])
    return value


def fetch(value: OrtValue, like: Tensor) -> Tensor:
    if value.device_name() != "cpu":
        on_gpu, value = value, place(like, on_gpu=False)
        onnxruntime.copy_tensors([on_gpu], [value])
    return torch.from_numpy(value.numpy().copy())


def check(name: str, found: Tensor, expected: Tensor) -> float:
    error = float((found.float() - expected.cpu()).norm() / expected.float().norm().cpu())
    if not error < TOLERANCES[expected.dtype]:
        raise SystemExit(f"{name}: the result differs from PyTorch's by {error:.2g} of its norm")
    return error


def bind(session: onnxruntime.InferenceSession, x: Tensor, y: OrtValue) -> Run:
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", place(x, x.is_cuda))
    binding.bind_ortvalue_output("y", y)
    return lambda: session.run_with_iobinding(binding)


def compiled_run(model: nn.Module, x: Tensor, *others: Tensor) -> Run:
    """With frozen weights, channels last, and on a GPU, as one CUDA graph."""
    if x.ndim == 4:
        model, x = (
            model.to(memory_format=torch.channels_last),
            x.to(memory_format=torch.channels_last),
        )
    compiled = torch.compile(model, dynamic=False, options={"freezing": True})
    compiled(x, *others)
    if not x.is_cuda:
        return lambda: compiled(x, *others)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        compiled(x, *others)

    def run() -> None:
        graph.replay()
        torch.cuda.synchronize()

    run.__dict__["keeps"] = compiled, x, others
    return run


def race(sides: list[Run]) -> list[float]:
    """The median microseconds of each side, from its call until its result is there."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(RUNS):
        for run, own in zip(sides, times, strict=True):
            start = time.perf_counter()
            run()
            own.append((time.perf_counter() - start) * 1e6)
    return [statistics.median(own) for own in times]


def measure(name: str, options: argparse.Namespace) -> Callable[[], str]:
    """Exports, checks and compiles a model. The function that it gives times it."""
    dtype = torch.float32 if options.device == "cpu" else torch.float16
    model, x = prepare(name, options.device, dtype, options.batch)
    expected = model(x)
    result = place(torch.zeros_like(expected), x.is_cuda)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        export(model, x, path)
        start = time.perf_counter()
        run = bind(open_session(path, options.device), x, result)
        loaded = time.perf_counter()
        run()
        first = time.perf_counter() - loaded
    error = check(name, fetch(result, expected), expected)
    sides = [run, compiled_run(model, x)] if options.compile else [run]
    start_up = f"session {loaded - start:.2f} s, first run {first:.2f} s, error {error:.1g}"

    def report() -> str:
        ours, *peers = race(sides)
        peer = "".join(f", torch.compile {t:.0f} us, ratio {t / ours:.2f}" for t in peers)
        return f"{name}, batch {len(x)}: {ours:.0f} us{peer}; {start_up}"

    return report


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", help=f"of {', '.join(ARCHITECTURES)}; default: all these")
    add("--device", default="cuda", choices=["cuda", "cpu"], help="f16 on a GPU, and else f32")
    add("--build", default=Path(__file__).parents[1] / "build", type=Path, metavar="FOLDER")
    add("--batch", type=int, metavar="N", help="default: each model's own")
    add("--compile", action=argparse.BooleanOptionalAction, default=True, help="time the peer")
    options = parser.parse_args()
    for name in set(options.models) - set(ARCHITECTURES):
        parser.error(f"{name} is no model")
    return options


def start(options: argparse.Namespace) -> None:
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    plugin = options.build.resolve() / "libanydnn_ort.so"
    onnxruntime.register_execution_provider_library(PROVIDER, str(plugin))


def main() -> None:
    options = parse_options()
    start(options)
    for name in options.models or ARCHITECTURES:
        print(measure(name, options)(), flush=True)


if __name__ == "__main__":
    main()
