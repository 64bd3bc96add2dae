#!/usr/bin/env python3
"""Runs ONNX's node tests on anydnn, with the CPU fallback off.

It fails if a test that anydnn claims is wrong, gives an error, crashes or hangs. BUILD names the
build folder. Exits with 77 if the device is absent.
"""

import argparse
import collections
import multiprocessing
import multiprocessing.connection
import re
import signal
import sys
import time
import warnings

import onnx
import package  # noqa: F401
from onnx.backend.test.loader import load_model_tests

FAILURES = ("wrong", "failed", "crashed")
SKIPPED = 77

# ONNX 1.24 corrected what these expect, to what ONNX Runtime and anydnn give.
CORRECTED = re.compile("test_resize_downsample_scales_(cubic|linear)_align_corners")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", help="regular expressions, one of which a test's name must contain")
    add("--device", default="cpu", help="cpu or gpu:N")
    add("--constants", action="store_true", help="make initializers of all inputs but the first")
    add("--every", type=int, default=1, metavar="N", help="run only each Nth test")
    add("--at-least", type=int, default=1, metavar="N", help="fail unless this many pass")
    add("--jobs", type=int, default=1, help="processes; 0 runs the tests in this one, for gdb")
    add("--timeout", type=float, default=120, help="seconds for each test")
    add("--verbose", action="store_true", help="also print the tests that did not run, and why")
    return parser.parse_args()


def select_cases(arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = sorted(load_model_tests(kind="node"), key=lambda case: case.name)
    if tuple(map(int, onnx.__version__.split(".")[:2])) < (1, 24):
        cases = [case for case in cases if not CORRECTED.fullmatch(case.name)]
    wanted = re.compile("|".join(arguments.patterns))
    return [case for case in cases if wanted.search(case.name)][:: arguments.every]


# Imports are late: a child cannot use threads and drivers that were started before the fork.
def run_case(case, arguments):
    import node_case

    return node_case.run(case, arguments.device, arguments.constants)


def exit_if_absent(device):
    import support

    if device != "cpu" and support.gpu_count() <= int(device.removeprefix("gpu:")):
        print(f"Skipped: there is no {device}")
        sys.exit(SKIPPED)


def serve(pipe, cases, arguments):
    while True:
        pipe.send(run_case(cases[pipe.recv()], arguments))


class Worker:
    """A process that runs one test at a time, so that a crash names its test."""

    def __init__(self, cases, arguments):
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.Process(
            target=serve, args=(theirs, cases, arguments), daemon=True
        )
        self.process.start()
        theirs.close()

    def begin(self, index, timeout):
        self.index, self.deadline = index, time.monotonic() + timeout
        self.pipe.send(index)

    def result(self):
        if not self.pipe.poll():
            return "crashed", "it ran out of time"
        try:
            return self.pipe.recv()
        except EOFError:
            self.process.join()
            code = self.process.exitcode
            return "crashed", signal.Signals(-code).name if code < 0 else f"exit status {code}"

    def stop(self):
        self.process.kill()
        self.process.join()


def run_in_workers(cases, arguments):
    waiting, idle, busy = collections.deque(range(len(cases))), [], []
    while waiting or busy:
        while waiting and len(busy) < arguments.jobs:
            busy.append(idle.pop() if idle else Worker(cases, arguments))
            busy[-1].begin(waiting.popleft(), arguments.timeout)
        multiprocessing.connection.wait([worker.pipe for worker in busy], timeout=1)
        for worker in [w for w in busy if w.pipe.poll() or time.monotonic() > w.deadline]:
            busy.remove(worker)
            verdict, reason = worker.result()
            if verdict in ("crashed", "failed"):  # a fault may have spoilt the device's context
                worker.stop()
            else:
                idle.append(worker)
            yield cases[worker.index], (verdict, reason)
    for worker in idle:
        worker.stop()


def main():
    arguments = parse_arguments()
    multiprocessing.set_start_method("fork")
    probe = multiprocessing.Process(target=exit_if_absent, args=(arguments.device,))
    probe.start()
    probe.join()
    if probe.exitcode:
        sys.exit(probe.exitcode)

    cases = select_cases(arguments)
    if arguments.jobs:
        results = run_in_workers(cases, arguments)
    else:
        results = ((case, run_case(case, arguments)) for case in cases)
    counts = collections.Counter()
    for case, (verdict, reason) in results:
        counts[verdict] += 1
        if verdict in FAILURES or (arguments.verbose and reason):
            print(f"{verdict} {case.name}: {reason}", flush=True)
    verdicts = ("passed", *FAILURES, "left", "unloadable")
    print(f"On {arguments.device}:", ", ".join(f"{counts[v]} {v}" for v in verdicts))
    if counts["passed"] < arguments.at_least:
        sys.exit(f"Fewer than {arguments.at_least} passed")
    sys.exit(any(counts[verdict] for verdict in FAILURES))


if __name__ == "__main__":
    main()
