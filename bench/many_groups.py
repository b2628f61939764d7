"""Many small tables in one request, under `group`: how many are learned in a second.

Run as python3 -m bench.many_groups. The time is that of the whole request, with reading the CSV.
"""

import argparse
import io
import os
import time
from pathlib import Path

import numpy as np

from bench.client import CSV, Daemon, request

REPEATS = 3


def table(groups: int, rows: int, inputs: int) -> bytes:
    """Each group has a wave of its own frequency and phase, with noise of its own size."""
    rng = np.random.default_rng(1)
    group = np.repeat(np.arange(groups), rows)
    x = rng.random((len(group), inputs))
    frequency, phase, noise = rng.uniform([2, 0, 0.02], [10, 6, 0.4], (groups, 3))[group].T
    y = np.sin(frequency * x[:, 0] + phase) + x[:, -1] ** 2 + noise * rng.normal(size=len(group))
    out = io.BytesIO()
    header = ",".join(["site", *(f"x{j}" for j in range(inputs)), "y"])
    formats = ["s%d", *["%.5f"] * (inputs + 1)]
    np.savetxt(out, np.column_stack([group, x, y]), formats, ",", header=header, comments="")
    return out.getvalue()


def groups_per_second(daemon: Daemon, kernel: str, groups: int, rows: int, inputs: int) -> float:
    fields = {"model": "groups", "persist": False, "group": "site", "kernel": kernel}
    fit = request("/fit", table(groups, rows, inputs), CSV, fields)
    times = []
    for _ in range(1 + REPEATS):  # The first compiles.
        start = time.perf_counter()
        daemon.call(fit)
        times.append(time.perf_counter() - start)
    return groups / float(np.median(times[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path(os.environ.get("GPRD_BINARY", "build/gprd")))
    parser.add_argument("--groups", type=int, default=2000, help="a tenth as many get the automatic model")
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--inputs", type=int, default=2)
    options = parser.parse_args()
    with Daemon(options.binary) as daemon:
        for kernel, groups in ("matern32", options.groups), ("auto", options.groups // 10):
            rate = groups_per_second(daemon, kernel, groups, options.rows, options.inputs)
            print(f"{kernel}: {groups} groups of {options.rows} rows, {rate:,.0f} a second", flush=True)


if __name__ == "__main__":
    main()
