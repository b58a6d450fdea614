"""The method of src/suite/bench/measure.cpp, for peers that are called from Python."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Call = Callable[[], object]
# Takes the calls of one batch. What it returns runs them n times and gives the seconds of each run.
Batcher = Callable[[Sequence[Call]], Callable[[int], list[float]]]

BATCH_SECONDS = 5e-3
MOST_CALLS = 256
FEWEST_BATCHES = 5


@dataclass(frozen=True)
class Window:
    warm_up_seconds: float
    timed_seconds: float
    most_batches: int
    average: Callable[[list[float]], float]


BRIEF = Window(0.02, 0.05, 31, statistics.median)
SUSTAINED = Window(0.25, 1.0, 1000, statistics.mean)


def times_in(total: float, each: float, fewest: int, most: int) -> int:
    return min(max(math.ceil(total / each), fewest), most)


def host_batch(calls: Sequence[Call]) -> Callable[[int], list[float]]:
    def run_once() -> float:
        start = time.perf_counter()
        for call in calls:
            call()
        return time.perf_counter() - start

    return lambda runs: [run_once() for _ in range(runs)]


def call_seconds(sets: list[Call], timing: str, batcher: Batcher = host_batch) -> float:
    """The time of one call, where `sets` has a call for each copy of the arrays."""
    window = SUSTAINED if timing == "sustained" else BRIEF
    run = batcher(sets)
    estimate = run(2)[-1]
    rounds = times_in(BATCH_SECONDS, estimate, 1, MOST_CALLS // len(sets))
    if rounds > 1:
        run = batcher(sets * rounds)
        estimate = run(2)[-1]
    warm_ups = times_in(window.warm_up_seconds, estimate, 1, 1000) - 1
    batches = times_in(window.timed_seconds, estimate, FEWEST_BATCHES, window.most_batches)
    return window.average(run(warm_ups + batches)[warm_ups:]) / (rounds * len(sets))
