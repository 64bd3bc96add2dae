"""Times a QDQ file, as ONNX Runtime's quantiser writes it, through the plug-in.
docs/performance.md has the method."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnxruntime
import torch
from architectures import prepare
from numpy.typing import NDArray
from onnx_models import bind, fetch, open_session, place, race, start
from onnxruntime import quantization
from torch import Tensor, nn

SAMPLE_IMAGES = 4


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, x: Tensor) -> None:
        self.feeds = iter([{"x": x.numpy()}])

    def get_next(self) -> dict[str, NDArray] | None:
        return next(self.feeds, None)


def quantize(model: nn.Module, sample: Tensor, folder: str) -> Path:
    reals, integers = Path(folder, "f32.onnx"), Path(folder, "int8.onnx")
    torch.onnx.export(
        model,
        (sample,),
        reals,
        input_names=["x"],
        output_names=["y"],
        dynamic_shapes=[{0: "images"}],
        verbose=False,
    )
    quantization.quantize_static(reals, integers, Calibration(sample), per_channel=True)
    return integers


def measure(options: argparse.Namespace) -> Callable[[], str]:
    """Quantises, checks and compiles the model. The function that it gives times it."""
    model, x = prepare(options.model, "cpu", torch.float32, options.batch)
    sample = x[:SAMPLE_IMAGES]
    exact = model(sample)
    like = exact.new_zeros(len(x), *exact.shape[1:])
    result = place(like, options.device != "cpu")
    with tempfile.TemporaryDirectory() as folder:
        path = quantize(model, sample, folder)
        reference = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        expected = torch.from_numpy(reference.run(None, {"x": sample.numpy()})[0])
        run = bind(open_session(path, options.device), x.to(options.device), result)
    run()
    # Ties that fall the other way spread, so the two need only be as near to the unquantised.
    ours, theirs = ((y - exact).norm() for y in (fetch(result, like)[:SAMPLE_IMAGES], expected))
    if not ours < 1.25 * theirs:
        raise SystemExit(f"the error is {ours / theirs:.2g} times that of the CPU provider")

    def report() -> str:
        [time] = race([run])
        rate = f"{len(x) / time * 1e6:.0f} images a second"
        error = f"error {ours / exact.norm():.2g}, the CPU provider's {theirs / exact.norm():.2g}"
        return f"{options.model} in int8, batch {len(x)}: {time:.0f} us, {rate}; {error}"

    return report


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", nargs="?", default="resnet50", choices=["resnet50", "efficientnet_b0"])
    add("--device", default="cuda", choices=["cuda", "cpu"])
    add("--build", default=Path(__file__).parents[1] / "build", type=Path, metavar="FOLDER")
    add("--batch", default=256, type=int, metavar="N")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    start(options)
    print(measure(options)())


if __name__ == "__main__":
    main()
