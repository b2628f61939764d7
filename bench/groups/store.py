"""What many stored models cost, beside the same daemon with one."""

import time
from functools import partial

from bench.client import Daemon, predict_request, request
from bench.harness import Harness
from bench.workload import Work

MODELS = 10_000
WORK = Work(20, 2)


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


def run(harness: Harness) -> None:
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
