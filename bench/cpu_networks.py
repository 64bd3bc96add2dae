#!/usr/bin/env python3
"""Runs the examples' networks on the CPU engine and on oneDNN, and compares time and memory."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOKENS = 128
BERT_BASE = {
    "model_type": "bert",
    "hidden_act": "gelu",
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "hidden_size": 768,
    "max_position_embeddings": 512,
    "vocab_size": 30522,
    "layer_norm_eps": 1e-12,
}


@dataclass
class Network:
    name: str
    command: list[str]
    text: str = ""


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("onednn", type=Path, help="the prefix of oneDNN, with include and lib")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=7, help="how often the two take turns")
    options = parser.parse_args()
    options.libraries = [options.build / "dropin/libdnnl.so.3", options.onednn / "lib/libdnnl.so.3"]
    for path in options.libraries:
        if not path.is_file():
            parser.error(f"there is no file {path}")
    if options.rounds < 1:
        parser.error(f"--rounds is {options.rounds}, and must be at least 1")
    return options


def build_on_onednn(prefix: Path, folder: Path) -> list[Network]:
    settings = [f"-DONEDNN_ROOT={prefix.resolve()}", "-DCMAKE_BUILD_TYPE=Release"]
    for arguments in (
        ["-S", str(ROOT / "examples"), "-B", str(folder), *settings],
        ["--build", str(folder), "--target", "classify", "embed_composed"],
    ):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    (folder / "config.json").write_text(json.dumps(BERT_BASE))
    common = ["--device=cpu", "--seed=1", "--time"]
    classify = [f"{folder}/classify", *common, f"{ROOT}/examples/classify/espresso.jpg"]
    embed = [f"{folder}/embed_composed", *common, str(folder)]
    sentence = " ".join(map(str, range(TOKENS))) + "\n"
    return [
        *(Network(f"ResNet-50, batch {n}", [*classify, f"--batch={n}"]) for n in (1, 8)),
        *(Network(f"BERT-base, {n} x {TOKENS}", embed, n * sentence) for n in (1, 8)),
    ]


def measure(network: Network, library: Path) -> tuple[float, float]:
    """Gives the milliseconds of a pass, and the most megabytes that the process held."""
    with tempfile.TemporaryFile("w+") as text, tempfile.TemporaryFile("w+") as log:
        text.write(network.text)
        text.seek(0)
        environment = os.environ | {"LD_PRELOAD": str(library.resolve())}
        child = subprocess.Popen(
            network.command, env=environment, stdin=text, stdout=log, stderr=log
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        log.seek(0)
        printed = log.read()
    timing = re.search(r"([\d.]+) ms a batch", printed)
    if child.returncode or not timing:
        sys.exit(f"{network.name} failed on {library}:\n{printed}")
    return float(timing[1]), usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        for network in build_on_onednn(options.onednn, Path(folder)):
            rounds = [
                [measure(network, library) for library in options.libraries]
                for _ in range(options.rounds)
            ]
            (ms, mb), (their_ms, their_mb) = (
                [statistics.median(figures) for figures in zip(*side, strict=True)]
                for side in zip(*rounds, strict=True)
            )
            print(f"{network.name:20} {ms:7.1f} ms {mb:5.0f} MB", end="")
            print(
                f"   oneDNN {their_ms:7.1f} ms {their_mb:5.0f} MB   {their_ms / ms:.2f}", flush=True
            )


if __name__ == "__main__":
    main()
