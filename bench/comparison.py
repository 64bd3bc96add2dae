"""One case: the library's implementations and their rivals are checked, then timed together."""

from collections.abc import Callable
from typing import Any

from library import Failure, Measurement, Run
from timing import REPLAY_MICROSECONDS, Clock, race, time_once

Result = dict[str, Any]

# An implementation this much slower than the best so far is timed by a single call.
HOPELESS_FACTOR, HOPELESS_MICROSECONDS = 3, 100


def explain(error: Exception) -> str:
    text = str(error).strip().partition("\n")[0]
    return text if isinstance(error, Failure) else f"{type(error).__name__}: {text}"


class Comparison:
    """`announce` hears of each implementation before it runs, and may refuse it by raising."""

    def __init__(self, clock: Clock, announce: Callable[[str], None]) -> None:
        self.clock = clock
        self.announce = announce
        self.ours: list[Result] = []
        self.peers: list[Result] = []
        self.racing: list[tuple[Result, Run]] = []
        self.best = float("inf")

    def enter(self, measurement: Measurement, checked_run: Callable[[Measurement], Run]) -> None:
        """`checked_run` runs the implementation once, and raises if its result is wrong."""
        entry = {"name": measurement["implementation"], "rank": measurement["rank"]}
        self.ours.append(entry)
        try:
            if measurement["error"]:
                raise Failure(measurement["error"])
            self.announce(entry["name"])
            run = checked_run(measurement)
            once = time_once(self.clock, run)
        except Exception as error:
            entry["error"] = explain(error)
            self.clock.wait()  # After a fault this raises, and the blame falls on this one.
        else:
            if once > HOPELESS_FACTOR * self.best + HOPELESS_MICROSECONDS:
                entry |= {"us": once, "single_call": True}
            else:
                self.racing.append((entry, run))
            self.best = min(self.best, once)
        self.announce("")

    def enter_peer(self, name: str, run: Run) -> None:
        entry: Result = {"name": name}
        self.peers.append(entry)
        try:
            run(0)  # compiles or autotunes
            self.clock.wait()
        except Exception as error:
            entry["error"] = explain(error)
        else:
            self.racing.append((entry, run))

    def finish(self, replay_microseconds: float = REPLAY_MICROSECONDS) -> Result:
        """The case's figures are those of the library's first choice and of the fastest peer."""
        if self.racing:
            self.announce(", ".join(entry["name"] for entry, _ in self.racing if "rank" in entry))
            times = race(self.clock, [run for _, run in self.racing], replay_microseconds)
            for (entry, _), microseconds in zip(self.racing, times, strict=True):
                entry["us"] = microseconds
        first = self.ours[0]
        result = {
            "implementation": first["name"],
            "implementations": self.ours,
            "peers": self.peers,
        }
        result |= {key: first[key] for key in ("us", "error") if key in first}
        if timed := [peer for peer in self.peers if "us" in peer]:
            fastest = min(timed, key=lambda peer: peer["us"])
            result |= {"peer": fastest["name"], "peer_us": fastest["us"]}
        return result
