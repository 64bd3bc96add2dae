"""Holds build/classify against Hugging Face transformers on real photographs.

Each photograph must get the same top label from its file, and in f32 the same logits within 1e-3
from the same input tensor. It needs PyTorch and transformers, so `make test` leaves it out.
"""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, ResNetForImageClassification

MODEL = "microsoft/resnet-50"
F32_TOLERANCE = 1e-3
# Pillow and stb_image decode JPEG a little differently. One level of 255 is 0.017.
MEAN_INPUT_TOLERANCE = 0.01


def bundled_photographs():
    package = importlib.util.find_spec("skimage")
    if package is None:
        sys.exit("name some photographs, or install scikit-image for its three")
    data = Path(package.origin).parent / "data"
    return [data / name for name in ("chelsea.png", "coffee.png", "rocket.jpg")]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", nargs="*", type=Path, help="default: three of scikit-image")
    parser.add_argument("--classify", default=Path(__file__).parents[2] / "build/classify")
    parser.add_argument("--device", default="best")
    parser.add_argument("--type", default="f32", choices=["f32", "f16", "bf16"])
    return parser.parse_args()


def classify(arguments, folder, *words):
    """Returns the input tensor and the logits of one run, with the model saved in `folder`."""
    command = [arguments.classify, "--device", arguments.device, "--type", arguments.type]
    command += ["--model", folder, "--save-input", folder / "in", "--save-logits", folder / "out"]
    run = subprocess.run([*command, *words], stdout=subprocess.PIPE, text=True, check=True)
    print(run.stdout.splitlines()[0])
    return (
        np.fromfile(folder / "in", np.float32).reshape(-1, 3, 224, 224),
        np.fromfile(folder / "out", np.float32).reshape(-1, 1000),
    )


def main():
    arguments = parse_arguments()
    paths = arguments.photographs or bundled_photographs()
    model = ResNetForImageClassification.from_pretrained(MODEL).eval()
    pictures = [Image.open(path).convert("RGB") for path in paths]
    pixels = AutoImageProcessor.from_pretrained(MODEL)(pictures, return_tensors="pt").pixel_values
    with torch.inference_mode():
        expected = model(pixels).logits.numpy()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.save_pretrained(folder)
        raw_paths = [folder / f"{i}.f32" for i in range(len(paths))]
        for tensor, path in zip(pixels.numpy(), raw_paths, strict=True):
            tensor.tofile(path)
        our_pixels, from_files = classify(arguments, folder, "--", *paths)
        _, from_tensors = classify(arguments, folder, "--raw", *raw_paths)

    failures = 0
    for i, path in enumerate(paths):
        ours, theirs = (model.config.id2label[int(x[i].argmax())] for x in (from_files, expected))
        input_error = np.abs(our_pixels[i] - pixels[i].numpy()).mean()
        logit_error = np.abs(from_tensors[i] - expected[i]).max()
        passed = (
            ours == theirs
            and input_error < MEAN_INPUT_TOLERANCE
            and logit_error < (F32_TOLERANCE if arguments.type == "f32" else np.inf)
        )
        failures += not passed
        print(
            f"{'pass' if passed else 'FAIL'}  {path.name}: {ours!r}, transformers {theirs!r}; "
            f"mean input error {input_error:.1e}, largest logit error {logit_error:.1e}"
        )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
