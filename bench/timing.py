"""The method: all sides take turns, and each gets the median of its replays."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from library import INPUT_SETS, Run

Replay = Callable[[], object]

REPLAYS = 15
# A replay lasts this long, which hides its launch and keeps the host ahead of the device.
REPLAY_MICROSECONDS = 400
MOST_CALLS = 128
# Work that takes this long has one call to a replay, and successive replays rotate the inputs.
LONG_MICROSECONDS = 1000


class Clock(Protocol):
    def wait(self) -> None:
        """Returns when the device is idle."""

    def record(self, run: Run, sets: range) -> Replay:
        """Prepares to make one call of `run` for each number in `sets`."""

    def measure(self, replays: Sequence[Replay]) -> list[float]:
        """Runs them in order, and returns the microseconds of each."""


class WallClock:
    """For devices without graphs. `wait` must cover every side."""

    def __init__(self, wait: Callable[[], None]) -> None:
        self.waiter = wait

    def wait(self) -> None:
        self.waiter()

    def record(self, run: Run, sets: range) -> Replay:
        def replay() -> None:
            for number in sets:
                run(number % INPUT_SETS)

        return replay

    def measure(self, replays: Sequence[Replay]) -> list[float]:
        self.wait()
        times = []
        for replay in replays:
            start = time.perf_counter()
            replay()
            self.wait()
            times.append((time.perf_counter() - start) * 1e6)
        return times


def time_once(clock: Clock, run: Run) -> float:
    """The microseconds of one call, with the overhead of launching it."""
    return clock.measure([lambda: run(1)])[0]


def plan_replays(clock: Clock, run: Run, replay_microseconds: float) -> list[range]:
    """The input sets that each distinct replay goes through."""
    if time_once(clock, run) > LONG_MICROSECONDS:
        return [range(number, number + 1) for number in range(INPUT_SETS)]
    one_round = min(clock.measure([clock.record(run, range(INPUT_SETS))] * 3))
    return [range(min(INPUT_SETS * math.ceil(replay_microseconds / one_round), MOST_CALLS))]


def race(
    clock: Clock, sides: Sequence[Run], replay_microseconds: float = REPLAY_MICROSECONDS
) -> list[float]:
    """The microseconds of one call of each side. Each must have run before."""
    plan = plan_replays(clock, sides[0], replay_microseconds)
    recorded = [[clock.record(run, sets) for sets in plan] for run in sides]
    # The first replay of each recording uploads it, and does not count.
    rounds = range(len(plan) + REPLAYS)
    times = clock.measure([side[number % len(plan)] for number in rounds for side in recorded])
    counted = times[len(plan) * len(sides) :]
    return [statistics.median(counted[i :: len(sides)]) / len(plan[0]) for i in range(len(sides))]
