"""The process that uses the device. It reports each step to its parent beforehand."""

import os
import re
import time
from argparse import Namespace
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import Any

from comparison import Comparison, Result, explain
from library import QUERY_DRIVER_VERSION, QUERY_NAME, Failure, Library, Measurement
from network import NETWORKS, SharedNetwork, network_type

SUITES = Path(__file__).parent / "suites"

Problems = dict[str, list[list[Measurement]]]


@dataclass
class Job:
    device: str
    suites: list[str]
    done: set[str] = field(default_factory=set)  # the keys of cases
    fatal: set[str] = field(default_factory=set)  # implementations that ended a process


def case_key(case: Result) -> str:
    return f"{case['suite']} {case['setup']} {case['case']}"


def suite_file(name: str) -> Path:
    if name in NETWORKS:
        return SUITES / NETWORKS[name].layers
    return SUITES / name if (SUITES / name).is_file() else Path(name)


def our_side(suite: str) -> ModuleType:
    return import_module(f"{NETWORKS[suite].model}_ours")


class Worker:
    def __init__(self, options: Namespace, job: Job, parent: Connection) -> None:
        self.options, self.job, self.parent = options, job, parent
        os.environ["ANYDNN_DEVICES"] = "none" if job.device == "cpu" else job.device
        self.library = Library(options.build, job.device)
        self.networks: dict[str, Future[SharedNetwork]] = {}

    def compile(self) -> Problems:
        start, suites = time.monotonic(), self.job.suites
        wanted, skipped = self.options.impl, self.options.skip_impl
        chosen = f"--global-impl={wanted}" if wanted else f"--global-skip-impl={skipped}"
        words = [f"--impls={self.options.impls}", chosen]
        problems = self.library.compile(words, [suite_file(name) for name in suites])
        with ThreadPoolExecutor() as pool:
            for name in NETWORKS.keys() & suites:
                described = self.job.device, NETWORKS[name].batch
                self.networks[name] = pool.submit(our_side(name).Network, self.library, *described)
        self.parent.send(("note", f"compiled in {time.monotonic() - start:.1f} s"))
        return dict(zip(suites, problems, strict=True))

    def open_device(self) -> Any:
        """The peers' modules are imported here, because each device needs only its own."""
        if self.job.device.startswith("opencl"):
            from clblast import OpenCLDevice

            return OpenCLDevice(self.library)
        from torch_device import TorchDevice

        return TorchDevice(self.library, self.job.device, autotune=self.options.peers)

    def announce(self, implementation: str) -> None:
        if implementation in self.job.fatal:
            raise Failure("not run, because it ended the process in an earlier case")
        self.parent.send(("implementation", implementation))

    def measure(
        self, device: Any, comparison: Comparison, suite: str, measurements: list[Measurement]
    ) -> Result:
        with_peers = self.options.peers
        if suite in NETWORKS:
            model = import_module(NETWORKS[suite].model)
            network = self.networks[suite].result()
            return model.compare(device, comparison, network, with_peers, self.options.compile)
        if not measurements[0]["implementation"]:
            raise Failure(measurements[0]["error"])
        if self.job.device.startswith("opencl"):
            import clblast

            return clblast.compare(device, comparison, measurements, with_peers)
        import primitives

        return primitives.compare(device, comparison, measurements, suite, self.options)

    def run_case(self, device: Any, case: Result, measurements: list[Measurement]) -> None:
        if case_key(case) in self.job.done or not re.search(self.options.match, case_key(case)):
            return
        self.parent.send(("begin", case))
        try:
            comparison = Comparison(device.clock, self.announce)
            result = self.measure(device, comparison, case["suite"], measurements)
        except Exception as error:
            result = {"error": explain(error)}
        device.tidy()
        self.parent.send(("end", result))

    def run(self) -> None:
        # Loading PyTorch takes about as long as compiling, so the two overlap.
        with ThreadPoolExecutor() as pool:
            compiling = pool.submit(self.compile)
            device = self.open_device()
            problems = compiling.result()
        name, version = self.library.fact(QUERY_NAME), self.library.fact(QUERY_DRIVER_VERSION)
        self.parent.send(("device", {"name": name, "driver": version} | device.versions))
        for suite in self.job.suites:
            if suite in NETWORKS:
                case = {"suite": suite, "setup": network_type(self.job.device)}
                case["case"] = our_side(suite).describe(self.job.device, NETWORKS[suite].batch)
                self.run_case(device, case, [])
                continue
            for measurements in problems[suite]:
                first = measurements[0]
                case = {"suite": suite, "setup": first["setup"], "case": first["descriptor"]}
                self.run_case(device, case | {"problem": describe(first)}, measurements)


def describe(measurement: Measurement) -> Result:
    """What a cost model needs to know."""
    kept = "flops", "bytes", "kernel", "strides", "padding_before", "groups"
    dims = {operand["role"]: operand["dims"] for operand in measurement["operands"]}
    return {key: measurement[key] for key in kept} | dims


def work(options: Namespace, job: Job, parent: Connection) -> None:
    try:
        Worker(options, job, parent).run()
    except Exception as error:
        parent.send(("fault", explain(error)))
    else:
        parent.send(("finished", None))
