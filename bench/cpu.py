#!/usr/bin/env python3
"""Times the CPU engine beside oneDNN, and prints oneDNN's time over ours."""

import argparse
import os
import signal
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SUITES = ROOT / "bench/suites/cpu"

Case = tuple[str, str]
Round = tuple[Case, str, float]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("onednn", type=Path, help="the path of oneDNN's libdnnl.so.3")
    parser.add_argument("suites", nargs="*", help="names in bench/suites/cpu, or batch files")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=7, help="how often the two take turns")
    parser.add_argument("--ms", type=int, default=50, help="the most time for a case in a round")
    parser.add_argument(
        "--thread-time",
        action="store_true",
        help="use one thread and its processor time: a rough guide on a busy machine",
    )
    options = parser.parse_intermixed_args()
    options.timer = options.build / "cpu_timer"
    options.suites = [
        SUITES / name if (SUITES / name).is_file() else Path(name) for name in options.suites
    ] or sorted(SUITES.iterdir())
    for path in [options.onednn, options.timer, *options.suites]:
        if not path.is_file():
            parser.error(f"there is no file {path}")
    if options.rounds < 1:
        parser.error(f"--rounds is {options.rounds}, and must be at least 1")
    return options


def time_suite(suite: Path, preload: str, options: argparse.Namespace) -> Iterator[Round]:
    """Between rounds the timer is stopped, so that its waiting threads leave the cores alone."""
    environment = os.environ | {"LD_PRELOAD": preload}
    if options.thread_time:
        environment["OMP_NUM_THREADS"] = "1"
    command = [options.timer, str(options.rounds), f"--max-ms-per-prb={options.ms}"]
    timer = subprocess.Popen(
        [*command, f"--batch={suite}"], env=environment, stdout=subprocess.PIPE, text=True
    )
    try:
        for line in timer.stdout or ():
            os.waitid(os.P_PID, timer.pid, os.WSTOPPED)
            setup, descriptor, implementation, wall, processor = line.split("\t")
            if preload and implementation.startswith(("vector_", "plain_")):
                sys.exit(f"{preload} did not load, or is not oneDNN")
            if not preload and not implementation:
                sys.exit(f"anydnn refuses {setup} {descriptor}")
            yield (
                (setup, descriptor),
                implementation,
                float(processor if options.thread_time else wall),
            )
            timer.send_signal(signal.SIGCONT)
        if timer.wait():
            sys.exit(f"{suite.name} failed on {preload or 'anydnn'}")
    finally:
        timer.kill()


def compare(suite: Path, options: argparse.Namespace) -> None:
    ours: dict[Case, list[float]] = defaultdict(list)
    theirs: dict[Case, list[float]] = defaultdict(list)
    timers = [
        time_suite(suite, preload, options) for preload in ("", str(options.onednn.resolve()))
    ]
    peers: dict[Case, str] = {}
    for (case, _, mine), (_, peer, other) in zip(*timers, strict=True):
        if peer:
            peers[case] = peer
            ours[case].append(mine)
            theirs[case].append(other)
    ratios, shown = {}, ""
    for case, peer in peers.items():
        if case[0] != shown:
            print(shown := case[0])
        mine, other = statistics.median(ours[case]), statistics.median(theirs[case])
        ratios[case] = other / mine
        print(f"  {case[1]:40} {mine * 1e6:10.1f} us  oneDNN {other * 1e6:10.1f} us", end="")
        print(f"  {ratios[case]:.2f}  {peer}")
    # Its reference code can be a hundred times slower, which would flatter the mean.
    tuned = [ratio for case, ratio in ratios.items() if "ref" not in peers[case]]
    if tuned:
        print(
            f"{suite.name}: mean {statistics.geometric_mean(tuned):.2f} of the {len(tuned)} cases",
            f"that oneDNN has tuned code for; worst {min(ratios.values()):.2f} of {len(ratios)}\n",
            flush=True,
        )


def main() -> None:
    options = parse_options()
    for suite in options.suites:
        compare(suite, options)


if __name__ == "__main__":
    main()
