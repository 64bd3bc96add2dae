"""Published models, whole on anydnn, against ONNX Runtime's CPU provider."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import support
from huggingface_hub import hf_hub_download
from numpy.testing import assert_allclose
from PIL import Image, ImageDraw, ImageFont
from support import anydnn

LINES = ["Any model on any GPU", "Invoice 20417", "The quick brown fox"]

READER = """
import sys
from rapidocr import RapidOCR

engine = RapidOCR()
print(*engine(sys.argv[1]).txts, sep="\\n")
for part in (engine.text_det, engine.text_cls, engine.text_rec):
    print(part.session.session.get_providers()[0])
"""


def ocr_model(kind):
    folder = Path(importlib.util.find_spec("rapidocr").origin).with_name("models")
    [path] = folder.glob(f"*_{kind}_*.onnx")
    return path


def picture(lines, width, height):
    image = Image.new("RGB", (width, height), "white")
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((8, 6 + 56 * row), line, "black", ImageFont.load_default(28))
    return image


def pixels(*images):
    return {"x": np.stack(images).transpose(0, 3, 1, 2).astype(np.float32, order="C") / 127.5 - 1}


def tokens(batch, length):
    ids = np.random.default_rng(length).integers(1000, 20000, (batch, length))
    mask = np.ones_like(ids)
    mask[1:, length // 2 :] = 0
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def phonemes(length):
    ids = np.zeros((1, length), np.int64)
    ids[0, ::2] = np.random.default_rng(length).integers(14, 60, len(ids[0, ::2]))
    no_noise = support.floats(0, 1, 0)
    return {"input": ids, "input_lengths": np.array([length]), "scales": no_noise}


class Models:
    def results(self, path, *feeds):
        """Pairs of our output and the CPU provider's."""
        session, reference = (
            support.whole_session(path, self.device),
            support.reference_session(path),
        )
        for feed in feeds:
            yield from zip(session.run(None, feed), reference.run(None, feed), strict=True)

    def assert_matches(self, path, tolerance, *feeds):
        for found, expected in self.results(path, *feeds):
            assert_allclose(found, expected, atol=tolerance * abs(expected).max(), strict=True)

    def test_minilm(self):
        path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        self.assert_matches(path, 1e-4, tokens(2, 19), tokens(1, 7))

    def test_minilm_quantised(self):
        path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
        # A last bit can move an activation by a whole step of 8 bits, so only directions agree.
        for found, expected in self.results(path, tokens(2, 19), tokens(1, 7)):
            lengths = np.linalg.norm(found, axis=-1) * np.linalg.norm(expected, axis=-1)
            self.assertGreater(((found * expected).sum(-1) / lengths).min(), 0.98)

    def test_piper(self):
        voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
        path = hf_hub_download("rhasspy/piper-voices", voice)
        self.assert_matches(path, 2e-3, phonemes(21), phonemes(13))

    def test_ocr_detection(self):
        self.assert_matches(ocr_model("det"), 2e-3, pixels(picture(LINES, 320, 192)))

    def test_ocr_orientation(self):
        line = picture(LINES[:1], 192, 48)
        self.assert_matches(ocr_model("cls"), 1e-3, pixels(line, line.rotate(180)))

    def test_ocr_recognition(self):
        lines = [picture([line], 320, 48) for line in LINES]
        self.assert_matches(ocr_model("rec"), 1e-3, pixels(*lines), pixels(picture(["a"], 104, 48)))

    def test_rapidocr_reads_through_the_launcher(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "read.py").write_text(READER)
            picture(LINES, 320, 192).save(Path(folder, "page.png"))
            launcher = [sys.executable, "-m", "anydnn.onnxruntime", "--device", self.device]
            result = subprocess.run(
                [*launcher, "read.py", "page.png"], cwd=folder, capture_output=True, text=True
            )
        expected = LINES + 3 * [anydnn.onnxruntime.PROVIDER]
        self.assertEqual(result.stdout.splitlines(), expected, result.stderr)


class OnCpu(Models, support.OnCpu):
    pass


class OnGpu(Models, support.OnGpu):
    def setUp(self):
        super().setUp()
        is_short = self._testMethodName == "test_minilm" or "ANYDNN_TEST_SCALE" in os.environ
        if anydnn.devices()[1].driver == "opencl-cpu" and not is_short:
            self.skipTest("PoCL compiles it slowly; set ANYDNN_TEST_SCALE")
