"""What the Python client adds to a call, beside prebuilt bytes on a raw socket."""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gprd

from bench.client import Daemon, predict_request
from bench.workload import Work


def median_ms(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def main() -> None:
    work = Work(256)
    with Daemon(Path(sys.argv[1] if len(sys.argv) > 1 else "build/gprd")) as daemon:
        daemon.call(work.fit())
        client = gprd.Client(f"http://127.0.0.1:{daemon.port}")
        for m, repeats in ((1, 2000), (100, 1000), (100_000, 10)):
            x = work.points(m)
            raw = median_ms(partial(daemon.call, predict_request("bench", x)), repeats)
            own = median_ms(partial(client.predict, "bench", x), repeats)
            print(f"{m:,} points: {raw:.3f} ms raw, {own:.3f} ms by the client, {own - raw:.3f} ms more")


if __name__ == "__main__":
    main()
