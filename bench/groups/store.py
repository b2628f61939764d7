"""What many stored models cost, beside the same daemon with one; and what storing adds to an append."""

import time
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import count

import numpy as np

from bench.client import NPY, Array, Daemon, predict_request, request, to_npy
from bench.harness import Harness
from bench.report import Row
from bench.workload import Work

MODELS = 10_000
WORK = Work(20, 2)
SERIES_ROWS = 500_000


class InOrder(Work):
    @cached_property
    def x(self) -> Array:
        return np.sort(Work(self.n, self.d).x, axis=0)


def start_up(daemon: Daemon) -> float:
    daemon.stop()
    start = time.perf_counter()
    daemon.start()
    return 1e3 * (time.perf_counter() - start)


def measure(harness: Harness, daemon: Daemon) -> dict[str, float]:
    times = {"start-up": sorted(start_up(daemon) for _ in range(5))[2]}
    for name, prebuilt in {
        "predict 1": predict_request("m0", WORK.points(1)),
        "fit with persist": WORK.fit("m0", persist=True),
        "list": request("/models"),
    }.items():
        times[name] = harness.timed(partial(daemon.call, prebuilt))[0]
    return times


def append(harness: Harness, row: Row, work: Work) -> None:
    """Each row comes after all the others, as in a series."""
    times = {}
    for persist in (False, True):
        harness.daemon.call(work.fit("grown", method="auto", persist=persist))
        later = count(1, 1 / work.n)

        def add_row(inputs: Iterator[float] = later) -> bytes:
            one = to_npy(np.full((1, work.d), next(inputs)), work.y[:1])
            return harness.daemon.call(request("/models/grown/append", one, NPY))

        times[persist] = harness.timed(add_row)[0]
    harness.daemon.call(request("/models/grown", method="DELETE"))
    row.value, row.goal, row.note = times[True], 5, f"{times[False]:.3g} ms with persist=false"


def run(harness: Harness) -> None:
    for name, kind in (("sorted", InOrder), ("unsorted", Work)):
        harness.case(f"append 1 row, stored, {name}, n={SERIES_ROWS}", append, kind(SERIES_ROWS, 1))
    if not harness.wants(f"{MODELS:,} stored models"):
        return
    with harness.fresh_daemon() as daemon:
        daemon.call(WORK.fit("m0", persist=True))
        few = measure(harness, daemon)
        for i in range(1, MODELS):
            daemon.call(WORK.fit(f"m{i}", persist=True))
        for name, value in measure(harness, daemon).items():
            with harness.row(f"{MODELS:,} stored models: {name}") as row:
                row.value, row.note = value, f"{few[name]:.3g} ms with one"
                row.goal = None if name == "list" else 1.25 * few[name]
