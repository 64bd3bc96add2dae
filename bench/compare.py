"""Times anydnn beside cuBLAS, cuDNN, PyTorch and CLBlast. docs/tool.md has the method."""

import argparse
import multiprocessing
import re
import sys
from importlib import import_module
from pathlib import Path

from network import NETWORKS, NetworkSuite
from report import Report, has_failed
from supervisor import Supervisor
from worker import Job, suite_file

PRIMITIVE_SUITES = [
    *("matmul", "unaligned", "types", "quantised", "conv", "memory", "host"),
    *("fitted_matmul", "fitted_conv", "fitted_epilogues", "layers64", "layers1"),
    *("depthwise", "narrow", "rows", "f32", "fitted_layers", "unseen_layers"),
    *("backward_data", "backward_weights"),
    *("attention", "attention_backward", "fitted_attention"),
]
ALL_SUITES = [*PRIMITIVE_SUITES, *NETWORKS, "opencl"]


def implementation_count(text: str) -> str:
    """Takes all, all:N or N, and returns what the tool takes."""
    if not re.fullmatch(r"all|(all:)?[1-9][0-9]*", text.lower()):
        raise argparse.ArgumentTypeError(f"'{text}' is not all, all:N or N")
    return text.lower().removeprefix("all:")


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}': {error}") from error


def expand(name: str) -> list[str]:
    """A name stands for every suite that starts with it, or else for a file."""
    return [suite for suite in ALL_SUITES if suite.startswith(name.lower())] or [name]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("suites", nargs="*", help=f"batch files, or of {', '.join(ALL_SUITES)}; default: all these")
    add("--device", default="cuda", type=str.lower, choices=["cuda", "cpu", "opencl", "opencl-cpu"])
    add("--build", default=Path(__file__).parents[1] / "build", type=Path, metavar="FOLDER")
    add(
        "--out", type=Path, metavar="FOLDER", help="gets bench.json, .md and .svg; default: --build"
    )
    add("--match", default="", type=pattern, metavar="REGEX", help="only these cases")
    add("--impls", default="1", type=implementation_count, metavar="all[:N]", help="default: 1")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--impl", default="", metavar="TEXT,...", help="only implementations named so")
    either("--skip-impl", default="", metavar="TEXT,...", help="none of those")
    add("--peers", action=switch, default=True, help="autotune and time the peers")
    add("--compile", action=switch, default=True, help="time torch.compile too")
    add("--warm-compile", action="store_true", help="only fill torch.compile's cache")
    add("--hang-seconds", default=20, type=float, metavar="S", help="patience with a kernel")
    add("--restarts", default=3, type=int, metavar="N", help="after a kernel faults or hangs")
    add("--quiet", action="store_true", help="print only the summary")
    options = parser.parse_intermixed_args()

    default = ["opencl"] if options.device.startswith("opencl") else ALL_SUITES
    named = [suite for name in options.suites or default for suite in expand(name)]
    options.suites = list(dict.fromkeys(named))
    for name in options.suites:
        if not suite_file(name).is_file():
            parser.error(f"{name} is no suite and no file")
    if options.restarts < 0 or not options.hang_seconds > 0:
        parser.error("--restarts must be at least 0, and --hang-seconds above 0")
    options.build = options.build.resolve()
    options.out = options.out or options.build
    return options


def plan_jobs(device: str, suites: list[str]) -> list[Job]:
    """The library reads its drivers once, so OpenCL needs a process of its own."""
    if device.startswith("opencl"):
        return [Job(device, suites)]
    jobs = [
        Job(device, [name for name in suites if name != "opencl"]),
        Job("opencl-cpu" if device == "cpu" else "opencl", [n for n in suites if n == "opencl"]),
    ]
    return [job for job in jobs if job.suites]


def warm_one(device: str, suite: NetworkSuite) -> None:
    import_module(suite.model).warm_compile(device, suite.batch)


def warm_compile(options: argparse.Namespace) -> int:
    context = multiprocessing.get_context("spawn")
    processes = [
        context.Process(target=warm_one, args=(options.device, NETWORKS[name]))
        for name in NETWORKS.keys() & options.suites
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return any(process.exitcode for process in processes)


def main() -> int:
    options = parse_options()
    if options.warm_compile:
        return warm_compile(options)
    options.out.mkdir(parents=True, exist_ok=True)
    report = Report(options.out / "bench.json")
    supervisor = Supervisor(options, report)
    for job in plan_jobs(options.device, options.suites):
        supervisor.run(job)
    if not report.cases and not report.stops:
        report.stop("no case matches")
    report.publish()
    print(f"\n{report.summary()}")
    return bool(report.stops) or any(map(has_failed, report.cases))


if __name__ == "__main__":
    sys.exit(main())
