"""Runs workers, so that a kernel that faults or hangs costs one case and not the run."""

import multiprocessing
import time
from argparse import Namespace
from multiprocessing.connection import Connection

from comparison import Result
from network import NETWORKS
from report import Report, case_line
from worker import Job, case_key, work

# Compiling, by the library or by torch.compile, may take this long.
PATIENT_SECONDS = 600
# The first cases of a kind load the peers' libraries.
PEER_SECONDS = 120


class Supervisor:
    def __init__(self, options: Namespace, report: Report) -> None:
        self.options, self.report = options, report
        self.start = time.monotonic()
        self.case: Result = {}
        self.case_start = self.start
        self.implementation = ""

    def say(self, text: str) -> None:
        if not self.options.quiet:
            print(f"[{time.monotonic() - self.start:5.1f} s] {text}", flush=True)

    def end_case(self, job: Job, result: Result) -> None:
        case = self.case | result | {"wall_seconds": time.monotonic() - self.case_start}
        job.done.add(case_key(case))
        self.report.add(case)
        self.say(f"{case['suite']} {case_line(case)}")
        self.case, self.implementation = {}, ""

    def patience(self) -> float:
        if self.implementation:
            return self.options.hang_seconds
        return PEER_SECONDS if self.case and self.case["suite"] not in NETWORKS else PATIENT_SECONDS

    def listen(self, job: Job, worker: Connection) -> str:
        """Returns why the worker stopped, or "" if it finished."""
        while worker.poll(self.patience()):
            try:
                kind, content = worker.recv()
            except EOFError:
                return "the process died"
            match kind:
                case "note":
                    self.say(content)
                case "device":
                    self.report.devices[job.device] = content
                case "begin":
                    self.case, self.case_start = content, time.monotonic()
                case "implementation":
                    self.implementation = content
                case "end":
                    self.end_case(job, content)
                case _:
                    return str(content or "")
        return f"no answer in {self.patience():g} s"

    def run_worker(self, job: Job) -> str:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=work, args=(self.options, job, theirs))
        process.start()
        theirs.close()
        try:
            return self.listen(job, ours)
        finally:
            process.kill()
            process.join()

    def run(self, job: Job) -> None:
        for _ in range(self.options.restarts + 1):
            cause = self.run_worker(job)
            if not cause:
                return
            if not self.case:
                break
            if self.implementation and self.case["suite"] not in NETWORKS:
                job.fatal.add(self.implementation)
            self.end_case(job, {"implementation": self.implementation, "error": cause})
        self.report.stop(f"the run on {job.device} stopped early: {cause}")
