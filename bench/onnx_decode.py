"""Times one decoding step of a Llama through ONNX Runtime's plug-in, beside torch.compile.
docs/performance.md has the method."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from decoder import Decoder, Sizes, export
from onnx_models import Run, check, compiled_run, fetch, open_session, place, race, start
from torch import Tensor


def bind(
    model: Decoder, path: Path, tokens: Tensor, logits: Tensor
) -> tuple[Run, Callable[[], Tensor]]:
    """A step that fills the caches, which stay on the device and are updated in place."""
    on_gpu, length = tokens.is_cuda, model.sizes.cache
    session = open_session(path, tokens.device.type)
    binding = session.io_binding()
    binding.bind_ortvalue_input("tokens", place(tokens, on_gpu))
    positions = torch.full([len(tokens)], length - 1, dtype=torch.int32)
    binding.bind_ortvalue_input("positions", place(positions, on_gpu))
    binding.bind_ortvalue_input("length", place(positions[0] + 1, on_gpu=False))
    result = place(logits, on_gpu)
    binding.bind_ortvalue_output("logits", result)
    for number, layer in enumerate(model.layers):
        for name in "keys", "values":
            cache = place(getattr(layer, name), on_gpu)
            binding.bind_ortvalue_input(f"past_{name}{number}", cache)
            binding.bind_ortvalue_output(f"{name}{number}", cache)
    return lambda: session.run_with_iobinding(binding), lambda: fetch(result, logits)


def measure(options: argparse.Namespace) -> Callable[[], str]:
    """Exports, checks and compiles the model. The function that it gives times it."""
    torch.manual_seed(1)
    dtype = torch.float32 if options.device == "cpu" else torch.float16
    like = torch.empty(0, dtype=dtype, device=options.device)
    model = Decoder(Sizes(options.layers), options.batch, like)
    tokens = torch.randint(model.sizes.vocabulary, (options.batch, 1), device=options.device)
    position = torch.tensor([model.sizes.cache - 1], device=options.device)
    logits = torch.zeros(options.batch, 1, model.sizes.vocabulary, dtype=dtype)
    sides = {}
    expected = model(tokens, position)
    for name, has_4_bits in ("its own weights", False), ("4-bit weights", True):
        with tempfile.TemporaryDirectory() as folder:
            export(model, has_4_bits, Path(folder, "model.onnx"))
            sides[name], result = bind(model, Path(folder, "model.onnx"), tokens, logits)
            sides[name]()
        check(name, result(), expected)
    if options.compile:
        sides["torch.compile"] = compiled_run(model, tokens, position)

    def report() -> str:
        times = zip(sides, race(list(sides.values())), strict=True)
        return f"a step, batch {options.batch}: " + ", ".join(f"{n} {t:.0f} us" for n, t in times)

    return report


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", default="cuda", choices=["cuda", "cpu"], help="f16 on a GPU, and else f32")
    add("--build", default=Path(__file__).parents[1] / "build", type=Path, metavar="FOLDER")
    add("--batch", default=1, type=int, metavar="N")
    add("--layers", default=Sizes.layers, type=int, metavar="N")
    add("--compile", action=argparse.BooleanOptionalAction, default=True, help="time the peer")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    start(options)
    print(measure(options)())


if __name__ == "__main__":
    main()
