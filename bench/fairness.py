"""How much longer a short fit takes beside long jobs: python -m bench.fairness [DAEMON] [FLAG...]"""

import sys
import time
from pathlib import Path

import numpy as np

from bench.client import Daemon, fit_request, request

SHORT_ROWS = 20_000
LONG_ROWS = 4_096
PATIENCE_SECONDS = 30


def fit(name: str, rows: int, **fields: object) -> bytes:
    random = np.random.default_rng(0)
    x = random.random((rows, 2))
    y = np.sin(6 * x).sum(axis=1) + 0.1 * random.standard_normal(rows)
    return fit_request(name, x, y, kernel="matern32", **fields)


def mean_seconds(daemon: Daemon, prebuilt: bytes) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        daemon.call(prebuilt)
        times.append(time.perf_counter() - start)
    return sum(times) / len(times)


def start_long_job(daemon: Daemon, name: str) -> str:
    search = {"objective": "ml", "restarts": 1000, "max_evaluations": 1_000_000}
    prebuilt = fit(name, LONG_ROWS, method="exact", optimize=search)
    return "/jobs/" + str(daemon.ask(prebuilt.replace(b"\r\n", b"\r\nPrefer: respond-async\r\n", 1))["job"])


def main() -> None:
    binary, *flags = sys.argv[1:] or ["build/gprd"]
    short = fit("short", SHORT_ROWS, method="vecchia")
    with Daemon(Path(binary), ["--drain-timeout", "0.1", *flags]) as daemon:
        daemon.call(short)
        daemon.socket.settimeout(PATIENCE_SECONDS)
        alone = mean_seconds(daemon, short)
        print(f"{SHORT_ROWS} rows alone: {alone:.3g} s")
        jobs: list[str] = []
        for count in (1, 4):
            jobs += [start_long_job(daemon, f"long-{i}") for i in range(len(jobs), count)]
            time.sleep(4)
            try:
                beside = mean_seconds(daemon, short)
            except TimeoutError:
                sys.exit(f"beside {count} long: over {PATIENCE_SECONDS} s")
            print(f"beside {count} long: {beside:.3g} s, {beside / alone:.2g} times as long")
            if any(daemon.ask(request(job))["state"] != "running" for job in jobs):
                sys.exit("a long job ended meanwhile, or never started")


if __name__ == "__main__":
    main()
