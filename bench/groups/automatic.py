"""The default as users meet it: automatic fits beside plain ones, their predictions in every format, and a
small model's latency while a search runs."""

import json
import threading
import time

import numpy as np

from bench.client import CSV, Array, Connection, fit_request, from_npy, json_request, predict_request, request
from bench.groups.formats import FORMATS, to_csv
from bench.harness import Harness, check
from bench.report import Row
from bench.workload import Work

GPU_GOAL, PLAIN_FITS, LARGE = 100, 4, 4096
GROUPS, MONTHS = 2000, 90
BUSY_SECONDS = 3


def series(n: int, seed: int = 0) -> tuple[Array, Array]:
    """A wandering level and a season of 12 steps, which multiply."""
    random, t = np.random.default_rng(seed), np.arange(n, dtype=float)
    level = np.cumsum(random.normal(0, 0.2 / n**0.5, n))
    return t[:, None], 100 * np.exp(level + 0.1 * np.sin(np.pi * t / 6) + random.normal(0, 0.03, n))


def table(n: int) -> tuple[Array, Array]:
    work = Work(n, 7)
    return work.x, np.exp(work.y / 2)


DATA = {"series": series, "table": table}


def fit(harness: Harness, row: Row, kind: str, n: int) -> None:
    x, y = DATA[kind](n)
    plain = fit_request("plain", x, y)
    plain_ms = harness.timed(lambda: harness.daemon.call(plain))[0]
    members = json.loads(harness.time_call(row, fit_request("bench", x, y, kernel="auto")))["members"]
    row.goal = PLAIN_FITS * plain_ms if n >= LARGE else GPU_GOAL if harness.gpu else None
    row.note = f"{len(members)} members; the plain fit takes {plain_ms:.3g}"


def predict(harness: Harness, row: Row, kind: str, n: int, m: int) -> None:
    """The row's time is by .npy; its note has the other formats'."""
    daemon, (x, y) = harness.daemon, DATA[kind](n)
    daemon.call(fit_request("bench", x, y, kernel="auto"))
    points = np.random.default_rng(1).uniform(x.min(axis=0), x.max(axis=0), (m, x.shape[1]))
    expected, notes = from_npy(harness.time_call(row, predict_request("bench", points))), []
    for name, encode in FORMATS.items():
        other, (prebuilt, read) = Row(name), encode(daemon, points)
        check(row, read(harness.time_call(other, prebuilt)), expected, 1e-12)
        notes.append(f"{name} {other.value:.3g}")
    with_interval = Row("")
    harness.time_call(with_interval, predict_request("bench", points, interval=0.95))
    row.note = ", ".join([*notes, f"with an interval {with_interval.value:.3g}"])


def explain(harness: Harness, row: Row) -> None:
    harness.daemon.call(fit_request("bench", *table(1000), kernel="auto"))
    harness.time_call(row, request("/models/bench/explain"))
    row.goal = 1000


def long_search() -> bytes:
    return fit_request("long", *table(3000), kernel="auto")


def grouped_fit() -> bytes:
    rows = np.vstack([np.column_stack([np.full(MONTHS, g), *series(MONTHS, g)]) for g in range(GROUPS)])
    return request(
        "/fit", b"shop,t,y\n" + to_csv(rows), CSV, {"model": "long", "persist": False, "group": "shop"}
    )


def suggestion() -> bytes:
    work = Work(600, 12)
    names = [f"x{j}" for j in range(work.d)]
    trials = [
        dict(zip([*names, "y"], values, strict=True)) for values in np.column_stack([work.x, work.y]).tolist()
    ]
    space = {name: {"min": 0, "max": 1} for name in names}
    return json_request("/suggest", space=space, trials=trials, minimize="y", count=8)


def beside(harness: Harness, row: Row, long: bytes) -> None:
    """The long request is sent once to compile its kernels, and then over and over while points are timed."""
    daemon, small = harness.daemon, Work(256)
    one, other = predict_request("small", small.points(1)), Connection(daemon.port)
    daemon.call(small.fit("small"))
    other.call(long)
    deadline = time.perf_counter() + BUSY_SECONDS

    def keep_busy() -> None:
        while time.perf_counter() < deadline:
            other.call(long)

    busy = threading.Thread(target=keep_busy)
    busy.start()
    pauses, times = np.random.default_rng(0), []
    while busy.is_alive():
        time.sleep(pauses.uniform(0, 0.01))
        start = time.perf_counter()
        daemon.call(one)
        times.append(1e3 * (time.perf_counter() - start))
    other.close()
    row.value, row.goal = float(np.percentile(times, 99)), 50
    row.note = f"{len(times)} requests; median {np.median(times):.3g}, longest {max(times):.3g}"


def run(harness: Harness) -> None:
    for kind, sizes in (("series", (130, 2500, 50_000)), ("table", (90, 900, 5000))):
        for n in sizes:
            harness.case(f"automatic fit, {kind}, n={n}", fit, kind, n)
        for n in sizes[:2]:
            for m in (1, 3000):
                harness.case(f"automatic predict {m}, {kind}, n={n}", predict, kind, n, m)
    harness.case("explain, table, n=1000", explain)
    for name, make in (
        ("a search", long_search),
        ("a grouped fit", grouped_fit),
        ("a suggestion", suggestion),
    ):
        if harness.wants(case := f"p99 of predict 1 beside {name}"):
            harness.case(case, beside, make())
