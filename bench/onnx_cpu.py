#!/usr/bin/env python3
"""Runs ONNX files on the CPU engine and on ONNX Runtime's CPU provider, and compares time and
memory."""

import argparse
import multiprocessing
import os
import resource
import statistics
import time
from pathlib import Path

import numpy as np
import onnxruntime

PROVIDER = "AnydnnExecutionProvider"
WARM_RUNS = 3
SECONDS = 0.5


def open_session(path: Path, plugin: Path | None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    if plugin is None:
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    onnxruntime.register_execution_provider_library(PROVIDER, str(plugin))
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    providers = [(PROVIDER, {"device": "cpu"})]
    return onnxruntime.InferenceSession(path, options, providers, enable_fallback=False)


def measure(path: Path, shape: list[int], plugin: Path | None) -> tuple[float, float]:
    """Gives the milliseconds of a run, and the most megabytes that the process held."""
    session = open_session(path, plugin)
    reals = np.random.default_rng(1).uniform(-1, 1, shape).astype(np.float32)
    feed = {
        port.name: np.ones(shape, np.int64) if port.type == "tensor(int64)" else reals
        for port in session.get_inputs()
    }
    for _ in range(WARM_RUNS):
        session.run(None, feed)
    times: list[float] = []
    while sum(times) < SECONDS:
        start = time.perf_counter()
        session.run(None, feed)
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return statistics.median(times) * 1e3, peak * 1024 / 1e6


def parse_case(text: str) -> tuple[Path, list[int]]:
    path, _, shape = text.rpartition(":")
    if not Path(path).is_file():
        raise argparse.ArgumentTypeError(f"{text} does not start with a file and a colon")
    return Path(path), [int(size) for size in shape.split("x")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="+", type=parse_case, help="a file and its inputs' shape: model.onnx:1x128"
    )
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--rounds", type=int, default=5, help="how often the two take turns")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error(f"--rounds is {options.rounds}, and must be at least 1")
    plugins = options.build.resolve() / "libanydnn_ort.so", None
    # A process for each, since the threads of either go on spinning after a run.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for path, shape in options.cases:
            rounds = [
                [pool.apply(measure, (path, shape, plugin)) for plugin in plugins]
                for _ in range(options.rounds)
            ]
            (ms, mb), (their_ms, their_mb) = (
                [statistics.median(figures) for figures in zip(*side, strict=True)]
                for side in zip(*rounds, strict=True)
            )
            print(
                f"{path.name:36} {'x'.join(map(str, shape)):12} {ms:7.1f} ms {mb:5.0f} MB"
                f"   CPU provider {their_ms:7.1f} ms {their_mb:5.0f} MB   {their_ms / ms:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
