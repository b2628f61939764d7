"""One input: the state_space solver over HTTP, beside celerite2 in this process if it is installed.

scripts/python-env numpy celerite2
.venv/bin/python -m bench.state_space --largest 1000000
"""

import argparse
import importlib
import importlib.util
import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.client import Array, Daemon, fit_request, predict_request

KERNEL = {"type": "matern32", "variance": 1.0, "length_scale": 30.0}
NOISE = 0.09
POINTS = 1000


def rows(n: int) -> tuple[Array, Array]:
    random = np.random.default_rng(n)
    x = np.cumsum(random.uniform(0.5, 1.5, n))
    return x, np.sin(x / 20) + np.sin(x / 47) + NOISE**0.5 * random.normal(size=n)


def least_ms(work: Callable[[], object], repeats: int) -> float:
    work()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * min(times)


def celerite(x: Array, y: Array, points: Array | None = None) -> Callable[[], object] | None:
    """The likelihood from nothing, or with `points` the variances there from a factor that is ready."""
    if not importlib.util.find_spec("celerite2"):
        return None
    module = importlib.import_module("celerite2")
    gp = module.GaussianProcess(module.terms.Matern32Term(sigma=1.0, rho=KERNEL["length_scale"]))

    def likelihood() -> object:
        gp.compute(x, diag=NOISE)
        return gp.log_likelihood(y)

    likelihood()
    return likelihood if points is None else lambda: gp.predict(y, points, return_var=True)


def report(
    name: str, daemon: Daemon, prebuilt: bytes, repeats: int, peer: Callable[[], object] | None
) -> None:
    ours = least_ms(lambda: daemon.call(prebuilt), repeats)
    theirs = f"  celerite2 {least_ms(peer, min(repeats, 5)):9.2f} ms" if peer else ""
    print(f"{name:44}{ours:9.2f} ms{theirs}", flush=True)


def peak_mib(daemon: Daemon) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())
    return int(found[1]) / 1024 if found else float("nan")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/gprd"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--largest", type=int, default=10**6, help="rows")
    options = parser.parse_args()
    with Daemon(options.binary, ["--device", options.device]) as daemon:
        for n in (n for n in (12_000, 50_000, 10**6, 10**7) if n <= options.largest):
            x, y = rows(n)
            repeats = min(max(2_000_000 // n, 2), 30)
            given = fit_request("m", x, y, kernel=KERNEL, noise_variance=NOISE)
            report(f"{n:,} rows, given", daemon, given, repeats, celerite(x, y))
            points = np.linspace(x[0], x[-1], POINTS)
            peer = celerite(x, y, points) if n <= 12_000 else None
            report(
                "  1,000 points with variances", daemon, predict_request("m", points, variance=True), 20, peer
            )
            report("  learned", daemon, fit_request("m", x, y), min(repeats, 3), None)
            print(f"  the daemon's peak memory so far: {peak_mib(daemon):.0f} MiB")


if __name__ == "__main__":
    main()
